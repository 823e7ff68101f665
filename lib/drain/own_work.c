#include "lib/drain/own_work.h"

#include <string.h>

#include "ring/records.h"

#define POSTING "JvmtiExport::post_"

/* The JVM's heap sampler, and its events of contended monitors. */
static const char *const for_the_agent[] = {
    "MemAllocator::Allocation::notify_allocation_jvmti_sampler",
    "ThreadHeapSampler::",
    "JvmtiSampledObjectAllocEventCollector::",
    "JvmtiExport::record_sampled_internal_object_allocation",
    "JvmtiExport::post_sampled_object_alloc",
    "JvmtiExport::post_monitor_contended_enter",
};

static bool starts_with(const char *name, const char *prefix)
{
    return name[0] == prefix[0] && strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool is_for_the_agent(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(for_the_agent); i++)
        if (starts_with(name, for_the_agent[i]))
            return true;
    return false;
}

/* Also what the agent calls, since a walk by frame pointers can pass over the caller of such a function. */
static bool is_system_code(const struct window *window, const struct window_method *method)
{
    const char *path = window_string(window, window_mapping(window, method->mapping)->path);

    return strstr(path, "/libc.") || strstr(path, "/libpthread.") || strstr(path, "/ld-") || strstr(path, "vdso");
}

size_t own_work_in_jvm(const struct window *window, const uint32_t *frames, size_t depth)
{
    const struct window_method *callee = NULL;

    for (size_t i = 0; i < depth; i++) {
        const struct window_frame *frame = window_frame(window, frames[i]);

        if (frame->kind == FRAME_KERNEL)
            continue;
        if (frame->kind != FRAME_NATIVE)
            break;

        const struct window_method *method = window_method(window, frame->method);
        const char *name = window_string(window, method->name);

        /* A callback of ours would have ended the stack, so that is another agent's. */
        if (starts_with(name, POSTING) && callee && callee->mapping != method->mapping &&
            !is_system_code(window, callee))
            break;
        if (is_for_the_agent(name))
            return i + 1;
        callee = method;
    }
    return 0;
}

bool own_work_is(const struct window *window, uint32_t stack)
{
    const struct window_stack whole = window_stack(window, stack);
    const struct window_frame *root = window_frame(window, whole.depth ? whole.frames[whole.depth - 1] : 0);

    return root->kind == FRAME_MARKER && strcmp(window_string(window, window_method(window, root->method)->name),
                                                ring_mark_name(RING_MARK_OWN_WORK)) == 0;
}
