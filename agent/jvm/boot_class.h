/* Giving the boot loader a class that the agent carries. */
#pragma once

#include <jni.h>

/* As JNI's DefineClass(), but the class stays out of any AOT cache or CDS archive that the JVM writes. */
jclass boot_class_define(JNIEnv *jni, const char *name, const jbyte *bytes, jsize size);
