/* The native half of Probed.java: things that happen a known number of times. It keeps no frame pointers. */
#include <dlfcn.h>
#include <errno.h>
#include <jni.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define NATIVE(type, name, ...)                                                    \
    JNIEXPORT type JNICALL Java_Probed_##name(JNIEnv *, jclass, __VA_ARGS__);      \
    JNIEXPORT type JNICALL Java_Probed_##name(__attribute__((unused)) JNIEnv *jni, \
                                              __attribute__((unused)) jclass class, __VA_ARGS__)

long probed_target(long value);

volatile long probed_variable;

/* Its first instruction gives no hint that a function starts here. */
__attribute__((noinline)) long probed_target(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value * 3;
}

static __attribute__((noinline, used)) long probed_local(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

/* `work` steps of arithmetic go between the calls. */
NATIVE(void, call, jint times, jint work)
{
    for (long i = 0; i < times; i++) {
        long value = probed_target(i);

        for (int step = 0; step < work; step++) {
            value = value * 31 + step;
            __asm__ volatile("" : "+r"(value));
        }
    }
}

NATIVE(void, use, jint times)
{
    static char from[64], to[64];

    for (long i = 0; i < times; i++) {
        volatile size_t size = sizeof(from);
        void *volatile block = malloc(size);

        memcpy(to, from, size);
        free(block);
        probed_variable = probed_local(to[0]);
    }
}

NATIVE(void, touch, jint pages)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), size = page * (size_t)pages;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        abort();
    (void)madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    munmap((void *)memory, size);
}

/* Return: how many of the naps were cut short. */
NATIVE(jint, nap, jint times)
{
    const struct timespec nap = {.tv_nsec = 100000};
    jint interrupted = 0;

    for (int i = 0; i < times; i++)
        interrupted += nanosleep(&nap, NULL) != 0 && errno == EINTR;
    return interrupted;
}

NATIVE(jlong, switches, jboolean voluntary)
{
    struct rusage usage;

    return getrusage(RUSAGE_THREAD, &usage) != 0 ? -1 : voluntary ? usage.ru_nvcsw : usage.ru_nivcsw;
}

NATIVE(void, blockSignals, jboolean blocked)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGURG);
    sigaddset(&signals, SIGTRAP);
    pthread_sigmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
}

static void ignore(int number)
{
    (void)number;
}

NATIVE(void, takeSignal, jboolean urgent)
{
    (void)signal(urgent ? SIGURG : SIGWINCH, ignore);
}

NATIVE(jlong, open, jstring path)
{
    const char *text = (*jni)->GetStringUTFChars(jni, path, NULL);
    void *library = dlopen(text, RTLD_NOW);

    (*jni)->ReleaseStringUTFChars(jni, path, text);
    return (jlong)library;
}

NATIVE(void, close, jlong library)
{
    (void)dlclose((void *)library);
}
