// The native side of NativeLoading.
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <jni.h>
#include <stdexcept>
#include <string>
#include <thread>

namespace loading
{
__attribute__((noinline)) void throw_from(int depth)
{
    const std::string to_clean_up(100, 'x');

    if (depth == 0)
        throw std::runtime_error(to_clean_up);
    throw_from(depth - 1);
}

__attribute__((noinline)) void allocate()
{
    for (size_t size = 16; size <= 1024 * 1024; size *= 2) {
        char *volatile block = static_cast<char *>(malloc(size));

        memset(block, 1, size);
        free(block);
    }
}
} // namespace loading

extern "C" {

JNIEXPORT jlong JNICALL Java_NativeLoading_runPlugin(JNIEnv *env, jclass, jstring path, jlong nanos)
{
    const char *text = env->GetStringUTFChars(path, nullptr);
    void *library = dlopen(text, RTLD_NOW);
    void *run = library ? dlsym(library, "plugin_run") : nullptr;

    env->ReleaseStringUTFChars(path, text);
    if (!run)
        abort();
    reinterpret_cast<void (*)(int64_t)>(run)(nanos);
    dlclose(library);
    return reinterpret_cast<jlong>(run);
}

JNIEXPORT void JNICALL Java_NativeLoading_throwAndCatch(JNIEnv *, jclass)
{
    try {
        loading::throw_from(10);
    } catch (const std::runtime_error &) {
    }
}

JNIEXPORT void JNICALL Java_NativeLoading_allocate(JNIEnv *, jclass)
{
    std::thread short_lived(loading::allocate);

    loading::allocate();
    short_lived.join();
}
}
