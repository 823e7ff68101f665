#include "ring/probes.h"

#include <sched.h>

enum {
    READ_TRIES = 1000,
};

void ring_probe_publish(struct ring_probe *probe, const struct ring_probe_status *status)
{
    const uint32_t changing = atomic_load(&probe->edition) | 1;

    atomic_store(&probe->edition, changing);
    /* (P) Release, pairs with (Q): a reader that saw any of these bytes also sees that its edition is past. */
    atomic_thread_fence(memory_order_release);
    probe->status = *status;
    atomic_store(&probe->edition, changing + 1);
}

static bool read_status(const struct ring_probe *probe, struct ring_probe_status *status)
{
    for (int try = 0; try < READ_TRIES; try++) {
        const uint32_t edition = atomic_load(&probe->edition);

        *status = probe->status;
        /* (Q) Acquire, pairs with (P) in ring_probe_publish(). */
        atomic_thread_fence(memory_order_acquire);
        if (edition % 2 == 0 && atomic_load(&probe->edition) == edition)
            return true;
        sched_yield();
    }
    return false;
}

size_t ring_probes_read(const struct ring_file *file, struct ring_probe_report reports[RING_MAX_PROBES])
{
    size_t count = 0;

    for (size_t i = 0; file->probes && i < RING_MAX_PROBES; i++) {
        const struct ring_probe *probe = &file->probes->probes[i];
        struct ring_probe_report *report = &reports[count];

        if (!read_status(probe, &report->status) || report->status.state == RING_PROBE_UNUSED)
            continue;
        report->status.name[RING_PROBE_NAME_SIZE - 1] = '\0';
        report->status.detail[RING_PROBE_DETAIL_SIZE - 1] = '\0';
        report->samples = atomic_load(&probe->samples);
        report->count = atomic_load(&probe->count);
        count++;
    }
    return count;
}

const char *ring_probe_state_name(uint32_t state)
{
    static const char *const names[] = {"unused", "arming", "waiting", "active", "refused"};

    return state <= RING_PROBE_REFUSED ? names[state] : "unknown";
}
