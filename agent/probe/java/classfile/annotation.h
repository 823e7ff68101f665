/* Annotations in a class file (JVMS 4.7.16). */
#ifndef AGENT_PROBE_JAVA_CLASSFILE_ANNOTATION_H
#define AGENT_PROBE_JAVA_CLASSFILE_ANNOTATION_H

#include "agent/probe/java/classfile/bytes.h"

/* Reads one to its end. Return: the pool's index of its type. */
uint32_t annotation_read(struct reader *in);

#endif
