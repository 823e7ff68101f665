#include "lib/drain/exceptions.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"

struct names {
    const char *class, *method;
};

static struct names names_at(const struct window *window, struct window_stack stack, size_t index)
{
    const struct window_method *method =
        window_method(window, window_frame(window, index < stack.depth ? stack.frames[index] : 0)->method);

    return (struct names){window_string(window, method->class_name), window_string(window, method->name)};
}

static bool is_constructor(struct names names, const char *class)
{
    return strcmp(names.method, "<init>") == 0 && (!class || strcmp(names.class, class) == 0);
}

/* Return: the frames up to the outermost constructor of `class`. A later call of fillInStackTrace() has none. */
static size_t own_frames(const struct window *window, struct window_stack stack, const char *class)
{
    size_t filling = 0;

    while (strcmp(names_at(window, stack, filling).method, "fillInStackTrace") == 0)
        filling++;

    size_t end = filling;

    while (is_constructor(names_at(window, stack, end), NULL) && !is_constructor(names_at(window, stack, end), class))
        end++;
    if (!is_constructor(names_at(window, stack, end), class))
        return filling;
    while (is_constructor(names_at(window, stack, end), class))
        end++;
    return end;
}

/* The message is the application's, and is not set yet. */
static const char *kind_made_by(struct names maker, const char *class)
{
    if (strcmp(maker.class, "java/nio/Bits") == 0 || strstr(class, "DirectMemory"))
        return MEMORY_DIRECT;
    if (strcmp(maker.class, "java/lang/Thread") == 0)
        return MEMORY_THREADS;
    if (text_ends_with(maker.class, "/Unsafe"))
        return MEMORY_NATIVE;
    return strstr(maker.method, "huge") ? MEMORY_ARRAY_SIZE : MEMORY_OTHER;
}

void exceptions_refine(struct window *window, struct window_sample *sample)
{
    const struct window_stack stack = window_stack(window, sample->stack);
    const char *class = window_string(window, sample->subject);
    const size_t own = own_frames(window, stack, class);
    const char *kind = NULL;

    for (size_t i = 0; i < own; i++)
        if (is_constructor(names_at(window, stack, i), "java/lang/OutOfMemoryError"))
            kind = kind_made_by(names_at(window, stack, own), class);

    /* Adding a stack may move the others. */
    const size_t size = (stack.depth - own) * sizeof(*stack.frames);
    uint32_t *rest = size ? malloc(size) : NULL;

    if (rest)
        sample->stack = window_add_stack(window, memcpy(rest, stack.frames + own, size), stack.depth - own);
    free(rest);
    if (!kind)
        return;

    const struct window_event event = {
        .type = event_type_find(EVENT_OUT_OF_MEMORY),
        .time = sample->time,
        .thread = sample->thread,
        .stack = sample->stack,
    };
    const union window_value values[] = {{.number = window_add_text(window, kind, strlen(kind))},
                                         {.number = sample->value}};

    window_add_event(window, &event, values);
}
