#include "lib/drain/health.h"

#include <stdio.h>
#include <unistd.h>

#include "base/machine.h"
#include "lib/drain/possible.h"
#include "lib/drain/status.h"

static const enum ring_counter totals[] = {
    SAMPLERS(PROFILE_TAKEN, PROFILE_SKIP) RING_COUNTER_LOST_RING_FULL,
    RING_COUNTER_LOST_RING_BUSY,
    RING_COUNTER_LOST_NO_SCRATCH,
    RING_COUNTER_LOST_DAMAGED,
    RING_COUNTER_LOST_WINDOWS,
    RING_COUNTER_STACKS_TRUNCATED,
    RING_COUNTER_STACKS_UNFINISHED,
    RING_COUNTER_STACKS_UNNAMED,
    RING_COUNTER_COST_HANDLER_NS,
    RING_COUNTER_COST_THREAD_NS,
    RING_COUNTER_COST_EXPORTER_NS,
    RING_COUNTER_COST_TABLES_NS,
    RING_COUNTER_BUDGET_LIMITED_NS,
    RING_COUNTER_EXPORTER_RESTARTS,
};

static void add(struct window *window, const char *name, uint64_t value)
{
    const struct window_event event = {.type = event_type_find(EVENT_HEALTH), .time = window->end};

    window_add_event(window, &event, (union window_value[]){{window_add_string(window, name)}, {(int64_t)value}});
}

static void add_memory(struct window *window, const struct ring_file *file, bool as_exporter)
{
    const uint64_t agent = (uint64_t)atomic_load(&file->state->resident_kib) * 1024;
    const uint64_t exporter = as_exporter ? machine_memory().anonymous : 0;

    add(window, "memory.ring_file", file->header.file_size);
    if (agent)
        add(window, "memory.agent", agent);
    if (exporter)
        add(window, "memory.exporter", exporter);
}

static void add_delivery(struct window *window, const struct exporter_status *status)
{
    const struct status_delivery *delivery = &status->delivery;
    char name[64];

    add(window, "export.backlog", delivery->backlog_windows + delivery->queued_windows);
    add(window, "export.sent", delivery->windows_sent);
    add(window, "export.dropped", delivery->windows_dropped);
    add(window, "export.expired", status->store.unsent_dropped);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        (void)snprintf(name, sizeof(name), "export.failed.%s", conf_signal_name(signal));
        add(window, name, delivery->signals[signal].failed_attempts);
        (void)snprintf(name, sizeof(name), "export.refused.%s", conf_signal_name(signal));
        add(window, name, delivery->signals[signal].windows_refused);
    }
}

void health_describe(struct window *window, const struct ring_file *file, const struct ring_seal *seal,
                     bool as_exporter)
{
    add(window, "running", !seal->ending);
    add(window, "uptime_ns", seal->end_time - file->header.start_time);
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        if (totals[i] == PROFILE_NO_COUNTER)
            continue;

        const char *name = ring_counter_name(totals[i]);
        /* A window's own damage is found after its seal. */
        const int64_t late = totals[i] == RING_COUNTER_LOST_DAMAGED ? window_counter(window, name) : 0;

        if (possible_growth(file, seal, totals[i], seal->counters[totals[i]]))
            add(window, name, seal->counters[totals[i]] + (uint64_t)late);
    }
    add_memory(window, file, as_exporter);
    add_delivery(window, exporter_status(file));
}
