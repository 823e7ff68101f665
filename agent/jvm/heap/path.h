/*
 * The way from a root of the JVM's to an object. Unlike an address it outlasts a collection, and unlike a JNI reference
 * it keeps nothing alive. Once the program has changed a reference on the way, it leads to another object or to none.
 *
 * Context: as for heap.h.
 */
#pragma once

#include "agent/jvm/heap/heap.h"

enum {
    PATH_MOST_STEPS = 128,
};

struct path_end {
    uintptr_t object; /* where it was when last followed, or 0 */
    uint32_t steps;
};

/* To go back, put back an earlier `end`. */
struct path {
    uintptr_t handle; /* the address of an OopHandle */
    struct path_end end;
    uint32_t offsets[PATH_MOST_STEPS];
};

static inline uintptr_t path_begin(struct path *path, uintptr_t handle)
{
    path->handle = handle;
    path->end = (struct path_end){heap_handle(handle), 0};
    return path->end.object;
}

/* Goes on through the reference at that offset in the object. */
static inline uintptr_t path_step(struct path *path, uint32_t offset)
{
    if (path->end.steps == PATH_MOST_STEPS)
        return path->end.object = 0;
    path->offsets[path->end.steps++] = offset;
    return path->end.object = heap_field(path->end.object, offset);
}

/* Return: the object that it leads to now. */
static inline uintptr_t path_follow(const struct path *path)
{
    uintptr_t object = heap_handle(path->handle);

    for (uint32_t i = 0; i < path->end.steps; i++)
        object = heap_field(object, path->offsets[i]);
    return object;
}
