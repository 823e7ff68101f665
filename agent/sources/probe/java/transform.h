/* The JVM's side of changing classes. It takes its capability only when first turned on. */
#pragma once

#include "agent/sources/probe/java/classes.h"
#include "agent/sources/probe/java/classfile/rewrite.h"

enum transform_cause {
    TRANSFORM_LOADING,
    TRANSFORM_ASKED,   /* by transform_again() */
    TRANSFORM_FOREIGN, /* another agent redefines the class */
};

struct transform_subject {
    const char *name;
    jobject loader;
    enum transform_cause cause;
    struct class_bytes bytes;
};

/* Both run on whichever thread loads a class, several at once. */
struct transformer {
    /* Return: new bytes from malloc(), or none to leave the class as it is. */
    struct class_bytes (*transform)(JNIEnv *jni, const struct transform_subject *subject);

    /* On JDK 8 alone, whose class files do not mark intrinsics, and whose shared classes skip transform(). */
    class_visitor *prepared;
};

/* The rest is for JNI jobs. Return: whether the JVM agreed. */
bool transform_start(const struct transformer *transformer);
void transform_stop(void);

/* Has a loaded class pass through every agent's transformer again, from its original bytes. It needs a safepoint. */
bool transform_again(jclass class);
