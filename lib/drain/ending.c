#include "lib/drain/ending.h"

#include "lib/util/array.h"

struct ending ending_of(const struct ring_file *file, uint64_t oom_kills)
{
    const uint32_t phase = atomic_load(&file->state->phase);
    const uint32_t detail = atomic_load(&file->state->end_detail);

    if (detail & RING_END_OUT_OF_MEMORY)
        return (struct ending){ENDING_OUT_OF_MEMORY, phase == RING_PHASE_CRASHED ? 0 : RING_OUT_OF_MEMORY_STATUS};
    if (phase == RING_PHASE_EXITING)
        return (struct ending){ENDING_EXITED, 0};
    if (phase == RING_PHASE_CRASHED)
        return (struct ending){ENDING_CRASHED, detail};
    return (struct ending){oom_kills ? ENDING_OOM_KILLED : ENDING_KILLED, (uint32_t)oom_kills};
}

const char *ending_name(uint32_t kind)
{
    static const char *const names[] = {"running", "exited", "killed", "crashed", "oom_killed", "out_of_memory"};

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
    if (ending.kind == ENDING_OUT_OF_MEMORY && ending.detail)
        window_set_number_attribute(window, "process.exit.code", ending.detail);
}
