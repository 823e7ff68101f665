#include "lib/analysis/focus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/application.h"
#include "lib/analysis/filter.h"
#include "lib/util/text.h"

#define DROPPED UINT32_MAX

struct cutting {
    const struct focus *focus;
    struct window *window;
    bool *own, *chosen; /* by method; NULL where the focus has no use for them */
    uint32_t frames[WINDOW_MAX_DEPTH];
};

static bool is_inside_lock(const struct window *window, uint32_t frame)
{
    static const char *const machinery[] = {
        "java/util/concurrent/locks/",  "java/util/concurrent/Semaphore", "jdk/internal/misc/", "sun/misc/Unsafe",
        "jdk/internal/vm/Continuation", "java/lang/VirtualThread",        "java/lang/System$",
    };
    const struct window_method *method = window_method(window, window_frame(window, frame)->method);
    for (size_t i = 0; i < COUNT_OF(machinery); i++) {
        if (text_starts_with(window_string(window, method->class_name), machinery[i]))
            return true;
    }
    return false;
}

static bool has(const struct cutting *cutting, const bool *methods, uint32_t frame)
{
    return methods && methods[window_frame(cutting->window, frame)->method];
}

static uint32_t one_frame(struct window *window, uint32_t frame, const char *otherwise)
{
    frame = frame ? frame : window_add_named_frame(window, otherwise, FRAME_MARKER);
    return window_add_stack(window, &frame, 1);
}

static uint32_t neighbour(struct cutting *cutting, size_t depth)
{
    const uint32_t *frames = cutting->frames;
    size_t inner = 0;
    size_t outer = depth;
    while (inner < depth && !has(cutting, cutting->chosen, frames[inner]))
        inner++;
    if (inner == depth)
        return DROPPED;
    while (!has(cutting, cutting->chosen, frames[outer - 1]))
        outer--;
    if (cutting->focus->part == FOCUS_CALLERS)
        return one_frame(cutting->window, outer < depth ? frames[outer] : 0, "[no caller]");
    if (cutting->focus->part == FOCUS_CALLEES)
        return one_frame(cutting->window, inner ? frames[inner - 1] : 0, "[itself]");
    return one_frame(cutting->window, frames[inner], NULL);
}

static uint32_t cut(struct cutting *cutting, const struct window_sample *sample)
{
    struct window_stack stack = window_stack(cutting->window, sample->stack);
    size_t first = 0;
    size_t depth = 0;
    while (sample->type == SAMPLE_LOCK && first + 1 < stack.depth &&
           is_inside_lock(cutting->window, stack.frames[first]) && !has(cutting, cutting->chosen, stack.frames[first]))
        first++;
    for (size_t i = first; i < stack.depth; i++) {
        uint32_t frame = stack.frames[i];
        if (!cutting->own || has(cutting, cutting->own, frame) || has(cutting, cutting->chosen, frame))
            cutting->frames[depth++] = frame;
    }
    if (cutting->focus->part != FOCUS_WHOLE)
        return neighbour(cutting, depth);
    if (!depth && cutting->own)
        return one_frame(cutting->window, 0, FOCUS_NO_APPLICATION);
    return window_add_stack(cutting->window, cutting->frames, depth);
}

int focus_apply(const struct focus *focus, struct window *window)
{
    if (!window->samples.count ||
        (!focus->application && focus->part == FOCUS_WHOLE && window->samples.items[0].type != SAMPLE_LOCK))
        return 0;
    struct cutting cutting = {.focus = focus,
                              .window = window,
                              .own = focus->application ? application_methods(window) : NULL,
                              .chosen = focus->method ? filter_methods(focus->method, window) : NULL};
    uint32_t *cuts = calloc((size_t)window->stacks.count + 1, sizeof(*cuts));
    bool ready = cuts && focus->application == (cutting.own != NULL) && !focus->method == !cutting.chosen;
    size_t kept = 0;
    for (size_t i = 0; ready && i < window->samples.count; i++) {
        struct window_sample sample = window->samples.items[i];
        if (!cuts[sample.stack])
            cuts[sample.stack] = cut(&cutting, &sample);
        sample.stack = cuts[sample.stack];
        if (sample.stack != DROPPED)
            window->samples.items[kept++] = sample;
    }
    window->samples.count = kept;
    free(cuts);
    free(cutting.own);
    free(cutting.chosen);
    return ready ? window_status(window) : -ENOMEM;
}
