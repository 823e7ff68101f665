/*
 * The loaded classes and their methods. Methods are read from HotSpot's own structures: JVMTI would give each a
 * jmethodID, which is never freed. Context: a Java thread, once classes_start() has succeeded in a JNI job.
 */
#pragma once

#include <jni.h>

#include "agent/jvm/method.h"
#include "agent/sources/probe/java/classfile/verdict.h"

enum {
    METHOD_NAME_SIZE = 512,
};

#define CLASSES_UNKNOWN "this JVM's classes are not laid out as expected; try a newer ringprof"

/* It takes no capability, and may be called again. Return: false for CLASSES_UNKNOWN. */
bool classes_start(JNIEnv *jni);

/* Where in a Thread Unsafe.getLong() finds its id. */
uint64_t classes_thread_id_offset(void);

struct loaded_class {
    jclass class;
    const char *name; /* such as java/util/Map$Entry; a hidden class's, without its number */
    bool is_hidden;
};

typedef void class_visitor(JNIEnv *jni, const struct loaded_class *class, void *context);

/* `wanted` has dots, each of which may also stand for the $ of a nested class. `name` is as in struct loaded_class. */
bool class_is_named(const char *name, const char *wanted);

/* Those named so, or with NULL all but arrays. Return: false if the JVM would not list them. */
bool classes_each(JNIEnv *jni, const char *wanted, class_visitor *visit, void *context);
void classes_visit(JNIEnv *jni, jclass class, class_visitor *visit, void *context);

struct loaded_method {
    const char *name;
    struct symbol descriptor;
    enum verdict verdict;
};

/* Each overload is visited. Names that do not fit METHOD_NAME_SIZE are left out. */
void class_each_method(JNIEnv *jni, const struct loaded_class *class,
                       void (*visit)(const struct loaded_method *method, void *context), void *context);
