// For NativeLeaks.java: native code that leaks, and code that frees all it takes in every way there is.
#include <dlfcn.h>
#include <errno.h>
#include <jni.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <initializer_list>
#include <new>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))
#define METHOD(type, name, ...) extern "C" JNIEXPORT type Java_NativeLeaks_##name(JNIEnv *, jclass, ##__VA_ARGS__)

typedef void free_function(void *);

static void *volatile sink;
static free_function *volatile in_data = free;
static const size_t BIG = 1 << 20;

static void *kept(void *block)
{
    CHECK(block);
    sink = block;
    return sink;
}

METHOD(jlong, leak, jint turn)
{
    const size_t size = 3000 + turn % 7 * 1000;
    void *block = nullptr;

    switch (turn % 6) {
    case 0:
        kept(malloc(size));
        break;
    case 1:
        kept(calloc(size / 8, 8));
        break;
    case 2:
        kept(realloc(kept(malloc(100)), size));
        break;
    case 3:
        kept(new char[size]);
        break;
    case 4:
        kept(memalign(64, size));
        break;
    default:
        CHECK(posix_memalign(&block, 64, size) == 0);
        kept(block);
    }
    return size;
}

METHOD(void, fill, jint size)
{
    kept(memset(kept(malloc(size)), 1, size));
    kept(memset(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size));
}

METHOD(void, churn, jint count)
{
    for (int i = 0; i < count; i++) {
        errno = EDOM;
        void *block = kept(malloc(3000 + i % 7 * 1000));
        CHECK(errno == EDOM);
        kept(memset(block, i, 3000));
        free(block);
    }
}

static void free_by_libc(void *block)
{
    char *line = (char *)block;
    size_t size = 1;
    FILE *stream = fmemopen((void *)"a line\n", 7, "r");

    CHECK(getline(&line, &size, stream) == 7);
    fclose(stream);
    free(line);
}

static void free_at_thread_end(void *block)
{
    static pthread_key_t key;
    static const int made = pthread_key_create(&key, free);
    pthread_t thread;

    CHECK(made == 0);
    CHECK(!pthread_create(
        &thread, nullptr, [](void *b) { return pthread_setspecific(key, b), (void *)0; }, block));
    pthread_join(thread, nullptr);
}

// All are taken before any is freed, so that no address is handed out again.
METHOD(void, freeEveryWay)
{
    free_function *const *early = (free_function *const *)dlsym(RTLD_DEFAULT, "early_free");
    free_function *const ways[] = {
        in_data,
        (free_function *)dlsym(RTLD_DEFAULT, "free"),
        *early,
        free_by_libc,
        free_at_thread_end,
        [](void *block) { free(kept(realloc(block, 3 * BIG))); },
        [](void *block) { free(kept(reallocarray(block, 3, BIG))); },
        [](void *block) { operator delete(block); },
        [](void *block) { operator delete[](block, 8 * BIG); },
    };
    void *blocks[sizeof(ways) / sizeof(*ways)];

    CHECK(in_data == free && ways[1] == free && *early == free);
    for (void *&block : blocks)
        block = kept(malloc(8 * BIG));
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
        ways[i](blocks[i]);
}

static void *take_and_free(void * = nullptr)
{
    for (int i = 0; i < 8; i++)
        free(kept(malloc(64 * BIG)));
    return nullptr;
}

static void *with_signals_blocked(void *)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    return take_and_free();
}

static void on_coroutine()
{
    static struct {
        char below[32768], stack[8192];
    } memory;
    ucontext_t back, there;

    getcontext(&there);
    there.uc_stack = {memory.stack, 0, sizeof(memory.stack)};
    there.uc_link = &back;
    // A timer's signal would need room too.
    sigaddset(&there.uc_sigmask, SIGURG);
    makecontext(
        &there, [] { take_and_free(); }, 0);
    swapcontext(&back, &there);
    for (char byte : memory.below)
        CHECK(!byte);
}

METHOD(void, inOddPlaces)
{
    pthread_attr_t small;
    pthread_t thread;
    int status;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN + 8192);
    for (auto run : {take_and_free, with_signals_blocked}) {
        CHECK(pthread_create(&thread, run == take_and_free ? &small : nullptr, run, nullptr) == 0);
        pthread_join(thread, nullptr);
    }
    on_coroutine();
    signal(SIGUSR1, [](int) { take_and_free(); });
    raise(SIGUSR1);
    if (fork() == 0) {
        for (int i = 0; i < 100; i++)
            kept(malloc(8 * BIG));
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    try {
        kept(operator new((size_t)1 << 60));
        CHECK(false);
    } catch (const std::bad_alloc &) {
    }
}

// A library that frees a block as soon as it is loaded, and is gone again.
extern "C" JNIEXPORT void Java_NativeLeaks_freeInPlugin(JNIEnv *jni, jclass, jstring path, jboolean deep)
{
    const char *text = jni->GetStringUTFChars(path, nullptr);
    void *plugin = dlopen(text, RTLD_LAZY | (deep ? RTLD_DEEPBIND : 0));

    CHECK(plugin);
    ((free_function *)dlsym(plugin, "give_back"))(kept(malloc(8 * BIG)));
    dlclose(plugin);
    jni->ReleaseStringUTFChars(path, text);
}
