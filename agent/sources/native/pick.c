#include "agent/sources/native/pick.h"

#include <errno.h>
#include <unistd.h>

#include "agent/base/guard/guard.h"
#include "agent/base/mix.h"
#include "agent/sample/sample.h"
#include "agent/sample/throttle.h"
#include "agent/sources/native/blocks.h"
#include "agent/sources/native/callers.h"
#include "agent/sources/native/stack_room.h"
#include "agent/walk/intern.h"
#include "agent/walk/walk.h"

#define LEAST_MEAN (16ULL << 10)
#define MOST_MEAN (256ULL << 10)
/* A thread's gaps grow until its candidates are about this far apart. */
#define CANDIDATE_NS (50 * NS_PER_US)

enum {
    TOSSED_BELOW = 64, /* this part of a threshold */
    CALLER_SHARE = 4,  /* one caller gets this part of the rate at most */
    CALLER_RATE = 8,
    /* Numbers of blocks. */
    ROOMY = 1024,   /* under this, newcomers are admitted more freely again */
    KEPT = 2048,    /* they are thinned to this */
    CROWDED = 2560, /* from here on, each further PER_HALVING halve a newcomer's chance */
    PER_HALVING = 32,
    /* A walk, and the signal frame of a guarded read that faults. */
    STACK_NEEDED = 20 << 10,
};

struct countdown countdowns[1 << COUNTDOWN_BITS];
_Atomic bool picking;

static struct throttle whole = {.unit = LEAST_MEAN}, admission;
static _Atomic uint64_t least_bytes; /* the threshold of admission */
static double rate;                  /* 0 if the setting is a size */
/* Of CALLER_RATE. Changing the throttles' own rates would make their thresholds leap. */
static _Atomic double share;
static pid_t process;

/* With a mean of 1. The agent has no libm. */
static double exponential(uint64_t seed)
{
    const uint64_t uniform = random_below(1ULL << 52, seed) + 1;
    const int exponent = 63 - __builtin_clzll(uniform);
    const double mantissa = (double)uniform / (double)(1ULL << exponent), z = (mantissa - 1) / (mantissa + 1);

    return (52 - exponent) * 0.6931471805599453 - 2 * z * (1 + z * z * (1.0 / 3 + z * z / 5));
}

/* size / (1 - e^-x), where x is the size in means. */
static uint64_t weigh(uint64_t size, uint64_t mean)
{
    const double x = (double)size / (double)mean;
    double chance = x / 256 * (1 - x / 512);

    if (x > 16)
        return size;
    for (int i = 0; i < 8; i++)
        chance *= 2 - chance;
    return (uint64_t)((double)size / chance);
}

/* Return: the mean of the gap that has ended. */
static uint64_t draw_gap(struct countdown *countdown, uint64_t now)
{
    const uint64_t before = atomic_load_explicit(&countdown->mean, memory_order_relaxed);
    const uint64_t elapsed = now - atomic_load_explicit(&countdown->drawn_at, memory_order_relaxed);
    uint64_t mean = elapsed < CANDIDATE_NS ? before + before / 4 : before * CANDIDATE_NS / elapsed;

    mean = mean < LEAST_MEAN ? LEAST_MEAN : mean > MOST_MEAN ? MOST_MEAN : mean;
    atomic_store_explicit(&countdown->mean, mean, memory_order_relaxed);
    atomic_store_explicit(&countdown->drawn_at, now, memory_order_relaxed);
    atomic_store_explicit(&countdown->left, (uint64_t)((double)mean * exponential(now ^ (uintptr_t)countdown)),
                          memory_order_relaxed);
    return before;
}

/* A coin settles the slimmest chances, so that busy threads seldom write to what they share. */
static uint64_t thin(struct throttle *throttle, double times_rate, uint64_t bytes, uint64_t now)
{
    const struct pace pace = bytes ? throttle_pace(throttle, now) : (struct pace){0};
    const uint64_t least = pace.threshold / TOSSED_BELOW;

    if (!bytes || (bytes < least && random_below(least, now ^ (uintptr_t)throttle) >= bytes))
        return 0;
    return throttle_pick(throttle, bytes < least ? least : bytes, (struct pace){pace.threshold, pace.rate * times_rate},
                         now);
}

static uint64_t admit(uint64_t bytes)
{
    const uint32_t count = blocks_count(), halvings = count > CROWDED ? (count - CROWDED) / PER_HALVING : 0;
    uint64_t threshold = least_bytes;

    if (halvings)
        threshold = (threshold > bytes ? threshold : bytes) << (halvings < 16 ? halvings : 16);
    return bytes ? throttle_pick(&admission, bytes, (struct pace){.threshold = threshold}, 0) : 0;
}

static bool can_walk(uintptr_t sp)
{
    sigset_t mask;

    return stack_has_room(sp, STACK_NEEDED) && pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && guard_works_under(&mask);
}

static __attribute__((noinline)) void follow(uintptr_t address, struct block *block, uintptr_t pc, uintptr_t sp,
                                             uintptr_t fp)
{
    const struct thread *thread = thread_current();
    const uintptr_t java_thread = thread ? atomic_load(&thread->java_thread) : 0;
    struct scratch *scratch = can_walk(sp) ? scratch_claim() : NULL;

    if (scratch) {
        walk_caller(scratch, java_thread, pc, sp, fp);
        block->stack = (uint64_t)scratch->generation << 32 | intern_stack(scratch);
    }
    /* With the scratch held, so that a renewal of the names finds it. */
    ring_count(ring_file, RING_COUNTER_SAMPLES_NATIVE, blocks_add(address, block));
    if (scratch)
        scratch_release(scratch);
}

void pick_consider(uintptr_t address, uint64_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    const int saved_errno = errno;
    const uint64_t now = ring_now(), mean = draw_gap(own_countdown(), now);
    /* The depth of the stack tells apart the callers of a wrapper, such as the JVM's. */
    const uint64_t caller = mix(mix(mix(1, pc), thread_pointer() - sp), (uint64_t)__builtin_clzll(size));
    const uint64_t bytes = mean || is_candidate(size) ? weigh(size, mean ? mean : LEAST_MEAN) : 0;
    struct block block = {
        .bytes = admit(thin(&whole, 1, thin(callers_throttle(caller), share, bytes, now), now)),
        .size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX,
        .born_ms = (uint32_t)(now / NS_PER_MS),
    };

    /* The child of a fork must leave its parent's ring file alone. */
    if (block.bytes && getpid() == process) {
        follow(address, &block, pc, sp, fp);
        sample_charge(now);
    }
    errno = saved_errno;
}

void pick_configure(const struct conf_throttle *setting)
{
    if (setting) {
        rate = setting->kind == CONF_THROTTLE_RATE ? (double)setting->value : 0;
        share = rate / CALLER_SHARE / CALLER_RATE;
        callers_configure(rate ? CALLER_RATE : 0, LEAST_MEAN);
        throttle_set(&whole, setting);
        process = getpid();
    }
    picking = setting != NULL;
}

void pick_share(uint64_t now)
{
    static uint64_t next;

    if (!rate || now < next)
        return;
    next = now + NS_PER_S / 8;

    const double most = rate / CALLER_SHARE / CALLER_RATE, least = most < 0.5 ? most : 0.5;
    const double wanted = share * (throttle_pace(&whole, now).threshold > 4 * LEAST_MEAN ? 0.8 : 1.1);

    share = wanted < least ? least : wanted > most ? most : wanted;
}

void pick_thin(void)
{
    static struct throttle thinning;
    static uint64_t next_easing;
    const uint64_t now = ring_now();
    uint64_t threshold = least_bytes;

    if (blocks_count() < ROOMY && now >= next_easing) {
        next_easing = now + NS_PER_S;
        threshold /= 2;
    }
    for (int round = 0; round < 32 && blocks_count() > KEPT; round++) {
        threshold += threshold / 4 + LEAST_MEAN;
        for (uint32_t slot = 0; slot < BLOCK_SLOTS; slot++) {
            uintptr_t address;
            struct block *block = blocks_at(slot, &address);
            uint64_t bytes = block ? block->bytes : 0;
            const uint64_t kept = bytes ? throttle_pick(&thinning, bytes, (struct pace){.threshold = threshold}, 0) : 0;

            if (kept)
                (void)atomic_compare_exchange_strong(&block->bytes, &bytes, kept);
            else if (block)
                blocks_remove(address);
        }
    }
    least_bytes = threshold;
}
