#include "lib/analysis/overlap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/util/hash.h"
#include "lib/window/fields.h"
#include "lib/window/period.h"

/* Chunks that follow each other can overlap a little, by their recorder's clocks, and share no sample. */
#define SEAM_NS ((int64_t)(50 * NS_PER_MS))

enum {
    KINDS = 256, /* the sample types, then the event types */
};

/* A window that was read. */
struct covered {
    int64_t start, end;
    bool has[KINDS];
};

struct overlap_jvm {
    int64_t pid;                      /* 0 if unknown */
    uint64_t marks[JFR_ORIGIN_COUNT]; /* what each recorder knows the run by; 0 if unknown */
    ARRAY(struct covered) covered;
    int64_t latest_end;
};

struct gap {
    int64_t first, last;
};

typedef ARRAY(struct gap) gaps;
typedef ARRAY(const struct covered *) neighbours;

/* All JVMs in containers may have one PID, so it decides only between recorders, which agree on nothing else. */
static bool is_same(const struct overlap_jvm *jvm, enum jfr_origin origin, uint64_t mark, int64_t pid)
{
    if (jvm->marks[origin])
        return jvm->marks[origin] == mark && (!pid || !jvm->pid || pid == jvm->pid);
    return pid && pid == jvm->pid;
}

static uint64_t mark_of(const struct window *window, int64_t *pid)
{
    static const uint8_t no_run[WINDOW_RUN_ID_SIZE];
    const char *attribute = window_attribute(window, "process.pid");

    *pid = attribute ? strtoll(attribute, NULL, 10) : 0;
    if (memcmp(window->run_id, no_run, sizeof(no_run)) != 0)
        return hash64(window->run_id, sizeof(window->run_id), 0) | 1;
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];
        if (window_event_is(event, "jdk.JVMInformation")) {
            *pid = window_event_number(window, event, "pid");
            return (uint64_t)window_event_number(window, event, "jvmStartTime");
        }
    }
    return 0;
}

int overlap_identify(struct overlap *overlap, const struct window *window, enum jfr_origin origin)
{
    int64_t pid;
    uint64_t mark = mark_of(window, &pid);

    /* async-profiler describes the JVM in its first chunk alone, and beside the JDK's recorder not at all. */
    if (!mark && overlap->current)
        return 0;
    /* Then only a copy of this file can be told to be of the same JVM. */
    if (!mark)
        mark = (uint64_t)window->start | 1;

    size_t index = 0;
    while (index < overlap->jvms.count && !is_same(&overlap->jvms.items[index], origin, mark, pid))
        index++;
    if (index == overlap->jvms.count && !array_push(&overlap->jvms))
        return -ENOMEM;
    overlap->jvms.items[index].marks[origin] = mark;
    if (pid)
        overlap->jvms.items[index].pid = pid;
    overlap->current = index + 1;
    return 0;
}

static size_t kind_of(const struct window_event *event)
{
    return SAMPLE_TYPE_COUNT + event->type->id % (KINDS - SAMPLE_TYPE_COUNT);
}

static int64_t shared_time(const struct window *window, int64_t start, int64_t end)
{
    start = start > window->start ? start : window->start;
    end = end < window->end ? end : window->end;
    return end > start ? end - start : 0;
}

static int earlier_first(const void *left, const void *right)
{
    return COMPARE((*(const struct covered *const *)left)->start, (*(const struct covered *const *)right)->start);
}

/* Return: how much of the window they cover together. */
static int64_t repeated_time(const struct window *window, const neighbours *others)
{
    int64_t total = 0;
    int64_t reached = window->start;
    for (size_t i = 0; i < others->count; i++) {
        const struct covered *other = others->items[i];
        total += shared_time(window, other->start > reached ? other->start : reached, other->end);
        reached = other->end > reached ? other->end : reached;
    }
    return total;
}

/* Where they have nothing of that kind. The outer gaps are open, since a wait may start before its window. */
static bool find_gaps(const struct window *window, const neighbours *others, size_t kind, gaps *found)
{
    const int64_t half = (window->end - window->start) / 2;
    int64_t first = INT64_MIN;
    for (size_t i = 0; i < others->count && first < window->end; i++) {
        const struct covered *other = others->items[i];
        const int64_t shared = shared_time(window, other->start, other->end);
        if (!other->has[kind] || (shared < SEAM_NS && shared < half))
            continue;
        if (other->start > first && other->start > window->start) {
            if (!array_push(found))
                return false;
            found->items[found->count - 1] = (struct gap){first, other->start - 1};
        }
        first = other->end > first ? other->end : first;
    }
    if (first >= window->end)
        return true;
    if (!array_push(found))
        return false;
    found->items[found->count - 1] = (struct gap){first, INT64_MAX};
    return true;
}

static void keep_samples(struct overlap *overlap, struct window *window, const gaps *by_kind)
{
    window_samples all = window->samples;
    window->samples = (window_samples){0};
    for (size_t i = 0; i < all.count; i++) {
        const gaps *open = &by_kind[all.items[i].type];
        const size_t before = window->samples.count;
        /* Of snapshots, only the latest counts anyway. */
        if (profile_is(all.items[i].type, PROFILE_SNAPSHOT))
            window_add_sample(window, &all.items[i]);
        for (size_t j = 0; j < open->count && !profile_is(all.items[i].type, PROFILE_SNAPSHOT); j++) {
            struct window_sample part = all.items[i];
            if (window_narrow_sample(window, &part, open->items[j].first, open->items[j].last))
                window_add_sample(window, &part);
        }
        overlap->dropped += window->samples.count == before;
    }
    free(all.items);
}

static void keep_events(struct window *window, const gaps *by_kind)
{
    size_t kept = 0;
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event event = window->events.items[i];
        const gaps *open = &by_kind[kind_of(&event)];
        bool is_new = false;
        for (size_t j = 0; j < open->count; j++)
            is_new |= event.time >= open->items[j].first && event.time <= open->items[j].last;
        if (is_new)
            window->events.items[kept++] = event;
    }
    window->events.count = kept;
}

static int remove_covered(struct overlap *overlap, const struct overlap_jvm *jvm, struct window *window,
                          const struct covered *own)
{
    neighbours others = {0};
    gaps by_kind[KINDS] = {0};
    bool done = true;
    for (size_t i = 0; i < jvm->covered.count && done; i++) {
        const struct covered *other = &jvm->covered.items[i];
        if (shared_time(window, other->start, other->end) && (done = array_push(&others) != NULL))
            others.items[others.count - 1] = other;
    }
    if (done && others.count) {
        qsort((void *)others.items, others.count, sizeof(const struct covered *), earlier_first);
        window->repeated = repeated_time(window, &others);
        for (size_t kind = 0; kind < KINDS && done; kind++)
            done = !own->has[kind] || find_gaps(window, &others, kind, &by_kind[kind]);
        keep_samples(overlap, window, by_kind);
        keep_events(window, by_kind);
    }
    for (size_t kind = 0; kind < KINDS; kind++)
        free(by_kind[kind].items);
    free((void *)others.items);
    return done ? window_status(window) : -ENOMEM;
}

int overlap_remove(struct overlap *overlap, struct window *window)
{
    struct overlap_jvm *jvm = &overlap->jvms.items[overlap->current - 1];
    struct covered own = {.start = window->start, .end = window->end};
    for (size_t i = 0; i < window->samples.count; i++)
        own.has[window->samples.items[i].type] = true;
    for (size_t i = 0; i < window->events.count; i++)
        own.has[kind_of(&window->events.items[i])] = true;

    int error = window->start < jvm->latest_end ? remove_covered(overlap, jvm, window, &own) : 0;
    if (error || !array_push(&jvm->covered))
        return -ENOMEM;
    jvm->covered.items[jvm->covered.count - 1] = own;
    jvm->latest_end = own.end > jvm->latest_end ? own.end : jvm->latest_end;
    return 0;
}

void overlap_release(struct overlap *overlap)
{
    for (size_t i = 0; i < overlap->jvms.count; i++)
        free(overlap->jvms.items[i].covered.items);
    free(overlap->jvms.items);
}
