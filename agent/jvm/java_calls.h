/*
 * Calling Java by name. While an exception is pending, or given a NULL object, each call does nothing and returns
 * zero, so a run of them needs one check, at its end.
 */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stddef.h>

#define JAVA_OBJECT "Ljava/lang/Object;"
#define JAVA_STRING "Ljava/lang/String;"

/* The result must be void, boolean or an object. */
jvalue java_call(JNIEnv *jni, jobject object, const char *method, const char *signature, ...);

/* The result must be an object. The method "<init>" makes one. */
jobject java_call_class(JNIEnv *jni, const char *class_name, const char *method, const char *signature, ...);

jstring java_string(JNIEnv *jni, const char *text);

/* Copies what a method without arguments returns, a String, cut to fit. */
void java_text(JNIEnv *jni, jobject object, const char *method, char *out, size_t size);

/* Calls `visit` with each element of a collection, in a local frame of its own. */
void java_each(JNIEnv *jni, jobject collection, void (*visit)(JNIEnv *jni, jobject element, void *context),
               void *context);

/* Clears a pending exception and describes it. Return: whether there was one. */
bool java_caught(JNIEnv *jni, char *description, size_t size);

/* Copies a string, or "" for NULL, and deletes the reference. */
void java_copy(JNIEnv *jni, jstring string, char *out, size_t size);
