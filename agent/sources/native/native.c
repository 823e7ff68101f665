/* Native memory that is still held: sampled blocks from malloc() and its kin, followed until they are freed. */
#include <stdio.h>

#include "agent/sample/budget.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/sample.h"
#include "agent/sample/source.h"
#include "agent/sources/native/blocks.h"
#include "agent/sources/native/pick.h"
#include "agent/sources/native/relays.h"
#include "agent/sources/native/snapshot.h"
#include "agent/sources/native/stack_room.h"

/* So much of a leak's end is missing when the JVM is killed, beside the blocks that are too young. */
#define SNAPSHOT_NS (2 * NS_PER_S)

/* Later, code would hold pointers to free() that cannot be found, and what it freed would seem to leak. */
static const char *why_off = "that can only begin as the JVM starts; restart it with the agent and native.enabled";

static void load(const struct conf *conf)
{
    if (conf->enabled && conf->native.enabled)
        why_off = stack_room_start() ? relays_install() : "this C library does not show where a thread's stack ends";
}

static void forget_all(void)
{
    for (uint32_t slot = 0; blocks_count() && slot < BLOCK_SLOTS; slot++) {
        uintptr_t address;

        if (blocks_at(slot, &address))
            blocks_remove(address);
    }
}

static void explain(void)
{
    char reason[256];

    (void)snprintf(reason, sizeof(reason), "native memory is not followed: %s", why_off);
    obstacle_keep(OBSTACLE_NATIVE, reason);
}

static void configure(const struct conf *conf)
{
    const bool on = conf && conf->native.enabled && !why_off, was_on = picking;

    if (why_off)
        explain();
    if (was_on && !on)
        (void)snapshot_write(true);
    /* Also before it goes on again: a block that was added as it went off may have been moved unseen. */
    if (!was_on)
        forget_all();
    pick_configure(on ? &conf->native.throttle : NULL);
    if (!on) {
        forget_all();
        sample_native_bytes = 0;
    }
    source_publish(RING_SOURCE_NATIVE, on);
}

static uint64_t tend(uint64_t now)
{
    static uint64_t next, last_seal = UINT64_MAX;

    if (!picking)
        return SOURCE_IDLE;

    const uint64_t seal = atomic_load(&ring_file->seals->published);

    pick_share(now);
    pick_thin();
    /* Each window gets one as it opens, since it may be sealed early, and the last that it gets counts. */
    if (now >= next || seal != last_seal) {
        next = now + SNAPSHOT_NS * budget_chore_slowdown();
        if (snapshot_write(seal != last_seal))
            last_seal = seal;
    }
    return SOURCE_IDLE;
}

const struct source native_source = {.load = load, .configure = configure, .tend = tend, .carry_names = snapshot_carry};
