/* Lets the program Steps call a library's functions by name. */
#pragma once

#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>

#define STEP(name)   \
    void name(void); \
    void name(void)

static inline void require(int condition)
{
    if (!condition)
        abort();
}

static inline void print_fact(const char *name, long value)
{
    require(dprintf(1, "%s=%ld\n", name, value) > 0);
}

JNIEXPORT void JNICALL Java_Steps_call(JNIEnv *env, jclass class, jstring library, jstring function)
{
    void *self = dlopen((*env)->GetStringUTFChars(env, library, NULL), RTLD_NOW);
    void *step = dlsym(self, (*env)->GetStringUTFChars(env, function, NULL));

    (void)class;
    require(step != NULL);
    ((void (*)(void))step)();
}
