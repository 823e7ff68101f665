/* A program that embeds a JVM: host LIBJVM OPTION... It calls Java from main(), from a thread, and back from Java. */
#include <dlfcn.h>
#include <jni.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAME __attribute__((noinline))

enum {
    MOST_OPTIONS = 16,
};

static JavaVM *vm;
static jclass hosted;

static void call(JNIEnv *jni, const char *name)
{
    (*jni)->CallStaticVoidMethod(jni, hosted, (*jni)->GetStaticMethodID(jni, hosted, name, "()V"));
    if ((*jni)->ExceptionCheck(jni)) {
        (*jni)->ExceptionDescribe(jni);
        exit(1);
    }
}

static FRAME void from_main(JNIEnv *jni)
{
    call(jni, "work");
}

static FRAME void JNICALL from_callback(JNIEnv *jni, jclass class)
{
    (void)class;
    call(jni, "work");
}

static FRAME void *from_thread(void *unused)
{
    JNIEnv *jni;

    if ((*vm)->AttachCurrentThread(vm, (void **)&jni, NULL) != JNI_OK)
        exit(1);
    call(jni, "work");
    (*vm)->DetachCurrentThread(vm);
    return unused;
}

/* Keeps samples coming until the test has seen the unwind tables that they bring about. */
static FRAME void warm_up(JNIEnv *jni)
{
    struct pollfd input = {.fd = 0, .events = POLLIN};

    while (poll(&input, 1, 0) == 0)
        call(jni, "warmUp");
}

int main(int argc, char **argv)
{
    const JNINativeMethod callback = {"callBack", "()V", (void *)from_callback};
    jint (*create)(JavaVM **, void **, void *) = dlsym(dlopen(argv[1], RTLD_NOW), "JNI_CreateJavaVM");
    JavaVMOption options[MOST_OPTIONS] = {0};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .options = options};
    pthread_t thread;
    JNIEnv *jni;

    for (int i = 2; i < argc && arguments.nOptions < MOST_OPTIONS; i++)
        options[arguments.nOptions++].optionString = argv[i];
    if (!create || create(&vm, (void **)&jni, &arguments) != JNI_OK)
        return 1;
    hosted = (*jni)->NewGlobalRef(jni, (*jni)->FindClass(jni, "Hosted"));
    if (!hosted || (*jni)->RegisterNatives(jni, hosted, &callback, 1) != JNI_OK)
        return 1;
    warm_up(jni);
    from_main(jni);
    call(jni, "relay");
    if (pthread_create(&thread, NULL, from_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    return (*vm)->DestroyJavaVM(vm);
}
