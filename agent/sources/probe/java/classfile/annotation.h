/* Annotations in a class file (JVMS 4.7.16). */
#pragma once

#include "agent/sources/probe/java/classfile/bytes.h"

/* Reads one to its end. Return: the pool's index of its type. */
uint32_t annotation_read(struct reader *in);
