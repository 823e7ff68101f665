#include "agent/sources/events/log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/own_code.h"
#include "agent/jvm/command.h"
#include "agent/jvm/imports.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/sample.h"
#include "agent/sources/events/groups.h"
#include "base/clock.h"
#include "ring/control.h"

/* No such file can exist, so nothing is written if the JVM should ever open it past our hook. */
#define OUTPUT "/dev/null/ringprof"

enum {
    SELECTION_SIZE = 128,
    BUFFER_SIZE = 8192,
};

typedef FILE *open_function(const char *, const char *);

static void *real_open, *real_open64;
static _Atomic bool is_open, is_wanted, was_removed;
static bool is_async;
static char selection[SELECTION_SIZE]; /* what the open output was last asked for */

/* Only the stream's functions use these, under the stream's lock. */
static struct collections collections;
static struct safepoint safepoint;

static void take_line(struct slice text)
{
    struct log_line line;

    if (!log_line_split(text, &line))
        return;
    if (slice_is(line.tags, "safepoint")) {
        if (log_line_safepoint(line.text, &safepoint)) {
            safepoint_write(&safepoint, line.time, is_async ? NULL : thread_current());
            safepoint.operation[0] = '\0';
        }
    } else if (slice_is(line.tags, "gc") || slice_is(line.tags, "gc,phases")) {
        collections_take(&collections, line.time, line.text);
    } else if (slice_is(line.tags, "codecache")) {
        codecache_note_full(line.text, line.time);
    } else if (slice_is(line.tags, "class,unload")) {
        if (log_line_unloaded(line.text).length)
            class_write_unload(log_line_unloaded(line.text), line.time);
    } else {
        ring_count(ring_file, RING_COUNTER_LOST_LOG_LINES, log_line_dropped(line.text));
    }
}

/* The JVM flushes after each message, so lines arrive whole. It must never see a failure, which it would print. */
static ssize_t on_write(void *cookie, const char *bytes, size_t size)
{
    const uint64_t start = ring_now();
    const int saved_errno = errno;

    (void)cookie;
    for (struct slice rest = {bytes, size}; rest.length;)
        take_line(slice_take(&rest, "\n"));
    sample_charge(start);
    errno = saved_errno;
    return (ssize_t)size;
}

static int on_close(void *cookie)
{
    (void)cookie;
    atomic_store(&is_open, false);
    if (atomic_load(&is_wanted)) {
        atomic_store(&was_removed, true);
        ring_bell(&ring_file->state->agent_bell);
    }
    return 0;
}

/* The JVM closes an output before it opens another of the same name, so there is one stream at most. */
static FILE *open_stream(void)
{
    static char buffer[BUFFER_SIZE];
    FILE *stream = fopencookie(NULL, "a", (cookie_io_functions_t){.write = on_write, .close = on_close});

    if (!stream)
        return NULL;
    (void)setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
    collections =
        (struct collections){.collector = gc_collector(), .paused = gc_write_pause, .collected = gc_write_collection};
    safepoint.operation[0] = '\0';
    atomic_store(&is_open, true);
    return stream;
}

static RELAY FILE *hooked_open(const char *path, const char *mode)
{
    return path && strcmp(path, OUTPUT) == 0 ? open_stream() : ((open_function *)real_open)(path, mode);
}

static RELAY FILE *hooked_open64(const char *path, const char *mode)
{
    return path && strcmp(path, OUTPUT) == 0 ? open_stream() : ((open_function *)real_open64)(path, mode);
}

static bool hook(void)
{
    static bool tried, hooked;

    if (!tried) {
        tried = true;
        is_async = jvm_has_option("-Xlog:async");
        hooked = imports_redirect(PATCH_FOPEN, (void *)hooked_open, &real_open) == 0;
        hooked |= imports_redirect(PATCH_FOPEN64, (void *)hooked_open64, &real_open64) == 0;
    }
    return hooked;
}

/* Return: whether anything is wanted. */
static bool select_tags(char text[SELECTION_SIZE])
{
    struct textbuf out = textbuf_in(text, SELECTION_SIZE);

    textbuf_format(&out, "all=off");
    if (event_group_is_on(CONF_EVENTS_SAFEPOINT))
        textbuf_format(&out, ",safepoint=info");
    if (event_group_is_on(CONF_EVENTS_GC))
        textbuf_format(&out, ",gc=info%s", gc_collector() == COLLECTOR_Z ? ",gc+phases=info" : "");
    if (event_group_is_on(CONF_EVENTS_CODECACHE))
        textbuf_format(&out, ",codecache=warning");
    if (event_group_is_on(CONF_EVENTS_CLASS))
        textbuf_format(&out, ",class+unload=info");
    return strchr(text, ',') != NULL;
}

static void configure_output(JNIEnv *jni)
{
    static bool said;
    char command[256];
    char reply[160] = "";
    int err = -ENOTSUP;

    (void)snprintf(command, sizeof(command),
                   "VM.log output=\"file=" OUTPUT "\" what=\"%s\" decorators=timenanos,tags%s", selection,
                   atomic_load(&is_open) ? "" : " output_options=\"filecount=0\"");
    if (hook())
        err = command_run(jni, command, reply, sizeof(reply));
    if (said || !atomic_load(&is_wanted) || atomic_load(&is_open) || atomic_load(&was_removed))
        return;
    said = true;
    obstacle_say(
        OBSTACLE_LOG,
        "no safepoint or GC events: cannot listen to this JVM's log (%.*s); set events=process+jvm, or try a newer "
        "ringprof",
        (int)strcspn(reply[0] ? reply : strerror(-err), "\n"), reply[0] ? reply : strerror(-err));
}

void log_listen(JNIEnv *jni)
{
    char tags[SELECTION_SIZE];
    const bool wanted = select_tags(tags);

    atomic_store(&is_wanted, wanted);
    if (atomic_load(&is_open) ? strcmp(tags, selection) == 0 : !wanted)
        return;
    memcpy(selection, tags, sizeof(tags));
    configure_output(jni);
}

bool log_was_removed(void)
{
    return atomic_load(&was_removed) && atomic_exchange(&was_removed, false);
}

void log_flush(JNIEnv *jni)
{
    /* Configuring an output empties the queue first. */
    if (is_async && atomic_load(&is_open))
        configure_output(jni);
}
