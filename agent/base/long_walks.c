#include "agent/base/long_walks.h"

#include "base/clock.h"

/* A walk that seems longer was preempted. */
#define LONGEST_WALK_NS NS_PER_MS

enum {
    LONG_WALK_PART = 8, /* of its period; delivering the signal and pausing probes may take the rest */
};

static bool is_same_place(struct interrupted_at a, struct interrupted_at b)
{
    return a.pc == b.pc && a.sp == b.sp;
}

bool long_walks_hold(const struct long_walks *walks, struct interrupted_at at, uint64_t weight)
{
    return walks->ns > weight && is_same_place(walks->at, at);
}

void long_walks_note(struct long_walks *walks, struct interrupted_at at, uint64_t walk_ns, uint64_t weight)
{
    const bool is_long = walk_ns > weight / LONG_WALK_PART;

    if (!is_long || !is_same_place(walks->at, at))
        *walks = (struct long_walks){.at = at};
    if (is_long)
        walks->ns += walk_ns < LONGEST_WALK_NS ? walk_ns : LONGEST_WALK_NS;
}
