#include "lib/drain/safepoints.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A wait that is a smaller part of the pause is not why it was slow. */
    WAIT_SHARE = 10,
    STACKS_COMPARED = 32,
};

/* The window's CPU samples, in order of time. */
typedef ARRAY(const struct window_sample *) timeline;

static bool is_named(const struct window *window, const struct window_frame *frame, const char *prefix)
{
    return strncmp(window_string(window, window_method(window, frame->method)->name), prefix, strlen(prefix)) == 0;
}

/* A safepoint waits for threads in Java code or in the JVM's own, but not for those that have called out of both. */
static bool can_delay(const struct window *window, const struct window_sample *sample)
{
    const struct window_stack stack = window_stack(window, sample->stack);
    bool in_jvm = false;

    for (size_t i = 0; i < stack.depth; i++) {
        const struct window_frame *frame = window_frame(window, stack.frames[i]);

        if (frame->kind == FRAME_JAVA_NATIVE)
            return in_jvm;
        if (frame->kind <= FRAME_INLINED)
            return true;
        if (frame->kind == FRAME_STUB && is_named(window, frame, "nep_invoker"))
            return false;
        in_jvm |=
            frame->kind == FRAME_NATIVE && (is_named(window, frame, "JVM_") || is_named(window, frame, "Unsafe_"));
    }
    return false;
}

static size_t count_until(const timeline *samples, int64_t time)
{
    size_t low = 0;

    for (size_t high = samples->count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (samples->items[middle]->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last one alone may show the thread on its way into the safepoint. */
static uint32_t usual_stack(const timeline *samples, size_t first, size_t last)
{
    uint32_t stacks[STACKS_COMPARED];
    size_t count = 0;
    size_t best_votes = 0;
    uint32_t best = 0;

    for (size_t i = last + 1; i-- > first && count < STACKS_COMPARED;)
        if (samples->items[i]->thread == samples->items[last]->thread)
            stacks[count++] = samples->items[i]->stack;
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;

        for (size_t j = i; j < count; j++)
            votes += stacks[j] == stacks[i];
        if (votes > best_votes) {
            best_votes = votes;
            best = stacks[i];
        }
    }
    return best;
}

/* The thread that was last seen running is the one to blame, unless the wait went on for long after that. */
static void blame(struct window *window, const timeline *samples, struct window_event *begin, int64_t wait)
{
    const size_t first = count_until(samples, begin->time);
    const size_t late = count_until(samples, begin->time + wait / 2);

    for (size_t i = count_until(samples, begin->time + wait); i-- > late && i < samples->count;) {
        if (can_delay(window, samples->items[i])) {
            window->values.items[begin->first_value + SAFEPOINT_DELAYED_BY].number = samples->items[i]->thread;
            begin->stack = usual_stack(samples, first, i);
            return;
        }
    }
}

/* `wait` is negative if it is not known. */
static void add_companions(struct window *window, struct window_event begin, int64_t wait)
{
    const union window_value id = window->values.items[begin.first_value + SAFEPOINT_ID];
    const union window_value operation[] = {
        window->values.items[begin.first_value + SAFEPOINT_OPERATION], {.number = true}, id};
    const int64_t reached = begin.time + (wait > 0 ? wait : 0);
    const int64_t end = begin.time + begin.duration;
    struct window_event event = {.time = begin.time, .duration = wait, .thread = begin.thread};

    event.type = event_type_find(EVENT_SAFEPOINT_SYNCHRONIZATION);
    if (wait >= 0)
        window_add_event(window, &event, &id);
    event.type = event_type_find(EVENT_VM_OPERATION);
    event.time = reached;
    event.duration = end - reached;
    window_add_event(window, &event, operation);
    event.type = event_type_find(EVENT_SAFEPOINT_END);
    event.time = end;
    event.duration = 0;
    window_add_event(window, &event, &id);
}

static void list_cpu_samples(struct window *window, timeline *samples)
{
    for (size_t i = 0; i < window->samples.count && !window->failed; i++) {
        if (window->samples.items[i].type != SAMPLE_CPU)
            continue;

        const struct window_sample **place = array_push(samples);

        if (place)
            *place = &window->samples.items[i];
        else
            window->failed = true;
    }
}

void safepoints_explain(struct window *window)
{
    const size_t count = window->events.count;
    timeline samples = {0};
    bool listed = false;

    for (size_t i = 0; i < count; i++) {
        struct window_event *begin = &window->events.items[i];

        if (begin->type->id != EVENT_SAFEPOINT_BEGIN)
            continue;

        const union window_value *values = &window->values.items[begin->first_value];
        const int64_t claimed = values[SAFEPOINT_TIME_TO_SAFEPOINT].number;
        const int64_t wait = claimed < begin->duration ? claimed : begin->duration;

        if (values[SAFEPOINT_SLOW].number && wait > begin->duration / WAIT_SHARE) {
            if (!listed)
                list_cpu_samples(window, &samples);
            listed = true;
            blame(window, &samples, begin, wait);
        }
        add_companions(window, *begin, wait);
    }
    free(samples.items);
}
