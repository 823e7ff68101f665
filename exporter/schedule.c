#include "exporter/schedule.h"

#include "base/clock.h"
#include "ring/ring.h"

#define EARLY_GAP_NS NS_PER_S
/* Shorter, since samples go without names while the agent waits for a generation. */
#define REQUESTED_GAP_NS (250 * NS_PER_MS)

uint64_t schedule_next(const struct schedule *schedule, const struct ring_file *file, const struct conf *conf)
{
    const struct ring_state *state = file->state;
    const uint64_t last = schedule->last_seal, stretch = atomic_load(&state->window_stretch);

    if (schedule->failed)
        return last + EARLY_GAP_NS;
    if (atomic_load(&state->seals_wanted) != atomic_load(&state->seals_served))
        return schedule->has_sealed ? last + REQUESTED_GAP_NS : last;
    if (ring_half_full(file))
        return schedule->has_sealed ? last + EARLY_GAP_NS : last;
    if (!schedule->has_sealed && conf->min_uptime_ns > conf->window_ns)
        return last + conf->min_uptime_ns;
    return last + conf->window_ns * (stretch > 1 ? stretch : 1);
}
