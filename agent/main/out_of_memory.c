#include "agent/main/out_of_memory.h"

#include <string.h>
#include <unistd.h>

#include "agent/base/own_code.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/imports.h"
#include "agent/main/run.h"
#include "agent/walk/scratch.h"

enum {
    /* The cause is in a report's first lines. Further on, it quotes the application. */
    REPORT_HEAD_LINES = 12,
};

typedef void exit_function(int);
typedef ssize_t write_function(int, const void *, size_t);

static void *real_exit, *real_exit_at_once, *real_write;

/* System.exit() and Runtime.halt() have closed the run before they get here. */
static RELAY void watched_exit(int status)
{
    if (status == RING_OUT_OF_MEMORY_STATUS)
        run_close_out_of_memory();
    ((exit_function *)real_exit)(status);
}

static RELAY void watched_exit_at_once(int status)
{
    if (status == RING_OUT_OF_MEMORY_STATUS)
        run_close_out_of_memory();
    ((exit_function *)real_exit_at_once)(status);
}

/* The first is of -XX:+CrashOnOutOfMemoryError, the second of a failed malloc() or mmap(). */
static bool blames_memory(const void *text, size_t size)
{
    static const char *const signs[] = {"OutOfMemory encountered", "There is insufficient memory for the Java"};

    for (size_t i = 0; i < sizeof(signs) / sizeof(*signs); i++)
        if (memmem(text, size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

/* Context: any, since the JVM's error reporter calls it. */
static RELAY ssize_t watched_write(int fd, const void *text, size_t size)
{
    static _Atomic uint32_t lines;

    if (run_has_crashed() && atomic_load(&lines) < REPORT_HEAD_LINES) {
        if (blames_memory(text, size))
            atomic_fetch_or(&ring_file->state->end_detail, RING_END_OUT_OF_MEMORY);
        lines += memchr(text, '#', size) != NULL;
    }
    return ((write_function *)real_write)(fd, text, size);
}

void out_of_memory_watch(void)
{
    (void)imports_redirect(PATCH_WRITE, (void *)watched_write, &real_write);
    if (!flag_is_on("ExitOnOutOfMemoryError"))
        return;
    (void)imports_redirect(PATCH_EXIT, (void *)watched_exit, &real_exit);
    (void)imports_redirect(PATCH_EXIT_AT_ONCE, (void *)watched_exit_at_once, &real_exit_at_once);
}
