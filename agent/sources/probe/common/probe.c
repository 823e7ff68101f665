#include "agent/sources/probe/common/probe.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/sample/budget.h"
#include "agent/sample/link.h"
#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "base/clock.h"

#define BURST_PARTS 64

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;

void probe_set_state(struct probe *probe, enum ring_probe_state state, const char *detail)
{
    struct ring_probe *published = &ring_file->probes->probes[probe->index];
    struct ring_probe_status status = {.state = state, .kind = probe->spec.kind};
    bool changed;

    memcpy(status.name, probe->spec.name, sizeof(status.name));
    (void)snprintf(status.detail, sizeof(status.detail), "%s", detail);
    pthread_mutex_lock(&state_lock);
    changed = memcmp(&published->status, &status, sizeof(status)) != 0;
    atomic_store(&probe->state, state);
    if (changed)
        ring_probe_publish(published, &status);
    pthread_mutex_unlock(&state_lock);
    if (changed && state == RING_PROBE_REFUSED)
        say("probe %s is refused: %s", status.name, detail);
}

uint64_t probe_period(const struct probe *probe, uint64_t now)
{
    /* What makes each power of two a prime. */
    static const uint8_t to_prime[] = {0,  1,  3, 3,  1,  5,  3,  3, 1,  9, 7,  5,  3,  17, 27, 3,  1, 29, 3,  21, 7,
                                       17, 15, 9, 43, 35, 15, 29, 3, 11, 3, 11, 15, 17, 25, 53, 31, 9, 7,  23, 15};
    const struct pace pace = throttle_pace(&probe->throttle, now);
    const double rate = pace.rate * budget_slowdown();
    const uint64_t parts = rate < BURST_PARTS ? 1 + (uint64_t)rate : BURST_PARTS;
    /* A burst of some seconds gets enough samples to be counted well, even while the budget has lowered the rate. */
    const uint64_t longest =
        pace.rate > 0 ? atomic_load_explicit(&probe->recent, memory_order_relaxed) / parts : UINT64_MAX;
    const uint64_t chosen = pace.threshold < longest ? pace.threshold : longest;
    const uint64_t wanted = chosen ? chosen : 1;
    const size_t power = (size_t)(63 - __builtin_clzll(wanted));

    if (pace.rate == 0 || power >= sizeof(to_prime))
        return wanted;
    return (1ULL << power) + to_prime[power];
}

static void write_sample(struct probe *probe, struct scratch *scratch, struct thread *thread, uint64_t time,
                         uint64_t weight)
{
    struct ring_probe *published = &ring_file->probes->probes[probe->index];
    const struct symbol name = {(uintptr_t)probe->spec.name, (uint32_t)strlen(probe->spec.name)};
    const struct sample sample = {
        .kind = RING_SAMPLE_PROBE, .time = time, .weight = weight, .subject = intern_text(scratch, name)};

    atomic_fetch_add_explicit(&probe->recent, weight, memory_order_relaxed);
    /* Without its name a sample would be in no profile. */
    if (!sample.subject || !sample_try_write(scratch, thread, &sample)) {
        atomic_fetch_add(&probe->lost, weight);
        weight = 0;
    }
    /* Whatever it weighs, it takes one sample's share of the rate. */
    (void)throttle_pick(&probe->throttle, UINT64_MAX, throttle_pace(&probe->throttle, time), time);
    ring_count(ring_file, RING_COUNTER_SAMPLES_PROBE, 1);
    atomic_fetch_add_explicit(&published->samples, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&published->count, weight, memory_order_relaxed);
}

void probe_write(struct probe *probe, struct scratch *scratch, struct thread *thread, uint64_t time, uint64_t weight)
{
    link_capture(scratch, thread);
    write_sample(probe, scratch, thread, time, weight);
}

void probe_write_mark(struct probe *probe, struct thread *thread, uint64_t weight, enum ring_mark mark)
{
    struct scratch *scratch = weight ? scratch_claim() : NULL;

    if (!scratch) {
        atomic_fetch_add(&probe->lost, weight);
        return;
    }
    scratch_mark(scratch, mark);
    write_sample(probe, scratch, thread, ring_now(), weight);
    scratch_release(scratch);
}
