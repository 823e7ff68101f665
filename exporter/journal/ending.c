#include "exporter/journal/ending.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/util/file.h"

enum {
    KERNEL_FILE_MAX = 64 * 1024,
};

struct ending ending_of(const struct ring_file *file, uint64_t oom_kills)
{
    const uint32_t phase = atomic_load(&file->state->phase);

    if (phase == RING_PHASE_EXITING)
        return (struct ending){ENDING_EXITED, 0};
    if (phase == RING_PHASE_CRASHED)
        return (struct ending){ENDING_CRASHED, atomic_load(&file->state->end_detail)};
    return (struct ending){oom_kills ? ENDING_OOM_KILLED : ENDING_KILLED, (uint32_t)oom_kills};
}

const char *ending_name(uint32_t kind)
{
    static const char *const names[] = {"running", "exited", "killed", "crashed", "oom_killed"};

    return kind < COUNT_OF(names) ? names[kind] : "unknown";
}

void ending_describe(struct window *window, struct ending ending)
{
    if (ending.kind == ENDING_NONE)
        return;

    const struct window_event event = {.type = event_type_find(EVENT_JVM_END), .time = window->end};
    const union window_value values[] = {
        {.number = window_add_string(window, ending_name(ending.kind))},
        {.number = ending.kind == ENDING_CRASHED ? ending.detail : 0},
        {.number = ending.kind == ENDING_OOM_KILLED ? ending.detail : 0},
    };

    window_add_event(window, &event, values);
    /* A backend that takes no logs should learn of this too. */
    if (ending.kind != ENDING_EXITED)
        window_set_attribute(window, "ringprof.jvm.end", ending_name(ending.kind));
}

/* Copies what follows the first `key` in a file, up to the end of that line. Each line is seen after a newline. */
static bool read_after(const char *path, const char *key, char *out, size_t size)
{
    struct buffer text = {0};

    buffer_append_byte(&text, '\n');

    const char *found = file_read(path, KERNEL_FILE_MAX, &text) == 0 ? strstr(buffer_text(&text), key) : NULL;

    if (found)
        (void)snprintf(out, size, "%.*s", (int)strcspn(found + strlen(key), "\n"), found + strlen(key));
    buffer_release(&text);
    return found;
}

uint64_t ending_oom_kills(const char *root)
{
    static const struct {
        const char *key, *mount, *file;
    } versions[] = {
        {":memory:", "/sys/fs/cgroup/memory", "memory.oom_control"},
        {"\n0::", "/sys/fs/cgroup", "memory.events"},
    };
    char group[PATH_MAX / 2];
    char path[PATH_MAX];
    char count[24];

    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        (void)snprintf(path, sizeof(path), "%s/proc/self/cgroup", root);
        if (!read_after(path, versions[i].key, group, sizeof(group)))
            continue;
        /* A container may see the host's name for its group, but have that group mounted as the top. */
        for (int top = 0; top <= 1; top++) {
            (void)snprintf(path, sizeof(path), "%s%s%s/%s", root, versions[i].mount, top ? "" : group,
                           versions[i].file);
            if (read_after(path, "\noom_kill ", count, sizeof(count)))
                return strtoull(count, NULL, 10);
        }
    }
    return 0;
}
