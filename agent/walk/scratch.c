#include "agent/walk/scratch.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "agent/base/guard/guard.h"
#include "agent/base/pages.h"
#include "base/clock.h"
#include <string.h>

enum {
    /* For holders that are preempted, or interrupted by a handler that needs one too. */
    SPARE_SCRATCHES = 30,
    MAX_SCRATCHES = 512,
    DRAIN_TRIES = 10,
};

const struct ring_file *ring_file;

static struct scratch *pool;
static uint32_t pool_size;
static _Atomic uint32_t current_generation = 1;

int scratch_start(const struct ring_file *file, uint32_t cpus)
{
    pool_size = cpus < MAX_SCRATCHES - SPARE_SCRATCHES ? cpus + SPARE_SCRATCHES : MAX_SCRATCHES;
    pool = pages_reserve(pool_size * sizeof(*pool));
    ring_file = file;
    return pool ? 0 : -ENOMEM;
}

struct scratch *scratch_claim(void)
{
    const int cpu = sched_getcpu();
    const uint32_t first = cpu < 0 ? 0 : (uint32_t)cpu;

    for (uint32_t i = 0; i < pool_size; i++) {
        struct scratch *scratch = &pool[(first + i) % pool_size];
        uint32_t turn = atomic_load_explicit(&scratch->turn, memory_order_relaxed);

        /* (L) Sequentially consistent with (M): either we see the new generation, or the renewal sees our claim. */
        if (turn % 2 == 0 && atomic_compare_exchange_strong(&scratch->turn, &turn, turn + 1)) {
            /* After the claim, so that whoever closes the guard and then drains the pool misses no walk. */
            if (!guard_ready()) {
                scratch_release(scratch);
                break;
            }
            atomic_store_explicit(&scratch->holder, (uintptr_t)pthread_self(), memory_order_relaxed);
            scratch->generation = atomic_load(&current_generation);
            scratch->cpu = first;
            scratch_clear_stack(scratch);
            return scratch;
        }
    }
    ring_count(ring_file, RING_COUNTER_LOST_NO_SCRATCH, 1);
    return NULL;
}

void scratch_release(struct scratch *scratch)
{
    const uint32_t turn = atomic_load_explicit(&scratch->turn, memory_order_relaxed);

    atomic_store_explicit(&scratch->holder, 0, memory_order_relaxed);
    /* Release, pairs with the next claim and with (M): all our reads and writes are over. */
    atomic_store_explicit(&scratch->turn, turn + 1, memory_order_release);
}

bool scratch_is_held_here(void)
{
    for (uint32_t i = 0; i < pool_size; i++)
        if (atomic_load(&pool[i].holder) == (uintptr_t)pthread_self())
            return true;
    return false;
}

void scratch_drop_leaf(struct scratch *scratch)
{
    const ring_ref outer = scratch_leaf(scratch)->inlined_into;

    scratch->depth--;
    if (outer) {
        scratch->words[0] = RING_WORD_NAME | outer;
    } else {
        memmove(scratch->words, scratch->words + 1, --scratch->word_count * sizeof(scratch->words[0]));
        scratch->marked_at -= scratch->marked_at != 0;
    }
}

uint32_t scratch_generation(void)
{
    return atomic_load(&current_generation);
}

void scratch_set_generation(uint32_t generation)
{
    atomic_store(&current_generation, generation);
}

bool scratch_drained(void)
{
    const struct timespec pause = timespec_from_ns(NS_PER_MS / 2);
    int tries = DRAIN_TRIES;

    atomic_thread_fence(memory_order_seq_cst);
    for (uint32_t i = 0; i < pool_size; i++) {
        /* (M) Sequentially consistent with (L) in scratch_claim(). */
        const uint32_t turn = atomic_load(&pool[i].turn);

        while (turn % 2 && atomic_load(&pool[i].turn) == turn) {
            if (tries-- == 0)
                return false;
            nanosleep(&pause, NULL);
        }
    }
    return true;
}
