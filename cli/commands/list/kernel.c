/* Perf events, breakpoints and tracepoints. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands/list/entries.h"
#include "cli/common/command.h"
#include "conf/perf_event.h"
#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/util/text.h"

#define SAMPLE_BREAKPOINT "mem:JVM_GC:x"
#define SAMPLE_TRACEPOINT "trace:syscalls:sys_exit_read"

enum {
    /* Closing one takes the kernel tens of milliseconds, under a lock, and it has some two thousand. */
    FEW_TRACEPOINTS = 24,
    TRACEPOINTS_MAX = 100000,
};

/* The kernel and the agent judge those of one class alike. */
enum tracepoint_class {
    CLASS_CALL_ENTRY,
    CLASS_CALL_EXIT,
    CLASS_IN_KERNEL,
    CLASS_OF_ITS_OWN,
};

struct tracepoint {
    char name[CONF_PROBE_NAME_MAX];
    char note[24];
};

struct tracepoints {
    const struct list *list;
    const char *group;
    ARRAY(struct tracepoint) found;
    bool any; /* matching or not */
};

/* Return: false for an entry of ftrace's that has no id, and so is no tracepoint. */
static bool read_id(int group, const char *event, struct tracepoint *tracepoint)
{
    const int folder = store_open_folder(group, event);
    const int fd = folder < 0 ? -1 : openat(folder, "id", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    const bool exists = fd >= 0 || folder < 0 || errno != ENOENT;
    char text[16] = "";

    if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0)
        snprintf(tracepoint->note, sizeof(tracepoint->note), "id %lu", strtoul(text, NULL, 10));
    if (fd >= 0)
        close(fd);
    if (folder >= 0)
        close(folder);
    return exists;
}

static int note_event(void *context, int group, const char *event)
{
    struct tracepoints *tracepoints = context;
    struct tracepoint found = {0};

    tracepoints->any = true;
    if (snprintf(found.name, sizeof(found.name), "trace:%s:%s", tracepoints->group, event) >= (int)sizeof(found.name) ||
        !list_matches(tracepoints->list, found.name) || !read_id(group, event, &found))
        return 0;

    struct tracepoint *slot = array_push(&tracepoints->found);

    if (slot)
        *slot = found;
    return !slot || tracepoints->found.count >= TRACEPOINTS_MAX;
}

static int note_group(void *context, int events, const char *group)
{
    struct tracepoints *tracepoints = context;
    const int folder = store_open_folder(events, group);

    if (folder < 0)
        return 0;
    tracepoints->group = group;

    const int result = store_walk(folder, DT_DIR, note_event, tracepoints);

    close(folder);
    return result > 0;
}

/* All containers share the kernel, so any view of tracefs has the names. */
static int open_events(const struct list *list)
{
    char reason[1];
    struct textbuf why = textbuf_in(reason, sizeof(reason));
    const char *ours = kernel_tracepoints_folder(&why);

    if (ours)
        return open(ours, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return list->contact ? target_resolve(&list->contact->target, "/sys/kernel/tracing/events") : -1;
}

static enum tracepoint_class class_of(const struct tracepoint *tracepoint)
{
    struct slice name = slice_of(tracepoint->name);

    /* The kernel has a rule of its own for these. */
    if (slice_take_prefix(&name, "trace:ftrace:") || text_ends_with(name.at, ":irq_work_exit"))
        return CLASS_OF_ITS_OWN;
    if (slice_take_prefix(&name, "trace:syscalls:sys_enter_"))
        return slice_word_index(name, KERNEL_CALLS_WITHOUT_RETURN) < 0 ? CLASS_CALL_ENTRY : CLASS_OF_ITS_OWN;
    return slice_take_prefix(&name, "trace:syscalls:sys_exit_") ? CLASS_CALL_EXIT : CLASS_IN_KERNEL;
}

static int compare_tracepoints(const void *a, const void *b)
{
    return strcmp(((const struct tracepoint *)a)->name, ((const struct tracepoint *)b)->name);
}

static int judge_tracepoints(struct list *list, struct tracepoint *found, size_t count)
{
    struct list_verdict verdicts[CLASS_OF_ITS_OWN + 1] = {0};

    qsort(found, count, sizeof(*found), compare_tracepoints);
    for (size_t i = 0; i < count; i++) {
        const enum tracepoint_class class = count <= FEW_TRACEPOINTS ? CLASS_OF_ITS_OWN : class_of(&found[i]);
        struct list_verdict *verdict = &verdicts[class];

        if (!verdict->tried_as && list_try_probe(list, found[i].name, verdict) != CLI_OK)
            return CLI_FAILED;
        list_add(list, LIST_TRACEPOINT, found[i].name, found[i].note, *verdict);
        if (!verdict->tried_as && class != CLASS_OF_ITS_OWN)
            verdict->tried_as = list_keep(list, found[i].name);
    }
    return CLI_OK;
}

static int list_tracepoints(struct list *list)
{
    struct tracepoints tracepoints = {.list = list};
    const int events = open_events(list);
    int status = CLI_OK;

    if (events >= 0) {
        list->has_more[LIST_TRACEPOINT] = store_walk(events, DT_DIR, note_group, &tracepoints) > 0;
        close(events);
    }
    if (tracepoints.found.count)
        status = judge_tracepoints(list, tracepoints.found.items, tracepoints.found.count);
    else if (!tracepoints.any && (list_matches(list, SAMPLE_TRACEPOINT) || strstr(list->pattern, "trace:")))
        status = list_add_probe(list, LIST_TRACEPOINT, SAMPLE_TRACEPOINT, "as an example: no names can be read");
    free(tracepoints.found.items);
    return status;
}

int list_kernel_events(struct list *list)
{
    int status = CLI_OK;

    for (const struct conf_perf_event *event = conf_perf_events; event->name && status == CLI_OK; event++)
        if (list_matches(list, event->name))
            status = list_add_probe(list, LIST_PERF, event->name, NULL);
    if (status == CLI_OK && (!list->pattern || strstr(list->pattern, "mem:")))
        status = list_add_probe(list, LIST_BREAKPOINT, SAMPLE_BREAKPOINT, "as an example of any function or address");
    return status == CLI_OK ? list_tracepoints(list) : status;
}
