/* Asking the JVM where objects keep their fields, so that heap/heap.h can read them. It initialises no class. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

struct reflection {
    JNIEnv *jni;
    jobject unsafe;
    jmethodID field_offset, get_long;
    jmethodID declared_field;                     /* only where field_offset takes a Field */
    jclass (*find_class)(JNIEnv *, const char *); /* unlike FindClass, it runs no initialiser */
    uintptr_t klass_offset;
};

/* Close it only if it has opened. That frees the local references made in between. */
bool reflection_open(struct reflection *with, JNIEnv *jni);
void reflection_close(const struct reflection *with);

/* A class of the boot loader, or NULL, which the two below refuse. */
jclass reflection_class(const struct reflection *with, const char *name);
bool reflection_field(const struct reflection *with, jclass class, const char *name, uint32_t *offset);
bool reflection_klass(const struct reflection *with, jclass class, uintptr_t *klass);

/* The offset is within the class's mirror. It runs the JDK's reflection, which may initialise classes of its own. */
bool reflection_static_field(const struct reflection *with, jclass class, const char *name, uint32_t *offset);

/* Of a Klass from reflection_klass(). It needs no JNI and no guard. Not for handlers. */
bool class_is_initialised(uintptr_t klass);
