#include "agent/sources/probe/probe.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/main/budget.h"
#include "agent/sample/link.h"
#include "agent/sample/sample.h"
#include "agent/sources/probe/counted.h"
#include "agent/sources/probe/java/java.h"
#include "agent/sources/probe/watch.h"
#include "agent/walk/intern.h"
#include "base/clock.h"

_Static_assert((int)CONF_PROBES_MAX == RING_MAX_PROBES && (int)CONF_PROBE_NAME_MAX == RING_PROBE_NAME_SIZE,
               "each probe has its place in the ring file");

#define HALF_LIFE_NS (5 * NS_PER_S)
#define BURST_PARTS 64

static const struct probe_kind *const kinds[CONF_PROBE_KINDS] = {
    [CONF_PROBE_PERF] = &counted_probe_kind,       [CONF_PROBE_TRACEPOINT] = &counted_probe_kind,
    [CONF_PROBE_BREAKPOINT] = &counted_probe_kind, [CONF_PROBE_NATIVE] = &counted_probe_kind,
    [CONF_PROBE_JAVA] = &java_probe_kind,
};

static const char no_such_kind[] = "this build has no probes of that kind";

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static struct probe probes[CONF_PROBES_MAX];
static uint32_t in_use; /* a bit for each */
static JavaVM *java_vm;

JavaVM *probe_vm(void)
{
    return java_vm;
}

void probe_set_state(struct probe *probe, enum ring_probe_state state, const char *detail)
{
    struct ring_probe *published = &recording->probes->probes[probe->index];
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
    struct ring_probe *published = &recording->probes->probes[probe->index];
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
    ring_count(recording, RING_COUNTER_SAMPLES_PROBE, 1);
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

static void flush_lost(struct probe *probe)
{
    if (atomic_load(&probe->lost) && sample_rings_have_room())
        probe_write_mark(probe, NULL, atomic_exchange(&probe->lost, 0), RING_MARK_LOST);
}

static void fade(struct probe *probe, uint64_t now)
{
    if (now - probe->faded_at < HALF_LIFE_NS)
        return;
    probe->faded_at = now;
    atomic_fetch_sub(&probe->recent, atomic_load(&probe->recent) / 2);
}

static struct probe *find(const char *name)
{
    for (uint32_t i = 0; i < CONF_PROBES_MAX; i++)
        if (in_use >> i & 1 && strcmp(probes[i].spec.name, name) == 0)
            return &probes[i];
    return NULL;
}

int probe_answer_try(const struct ring_letter *request, char reply[RING_REQUEST_SIZE])
{
    struct textbuf why = textbuf_in(reply, RING_PROBE_DETAIL_SIZE);
    enum ring_probe_state state = RING_PROBE_REFUSED;
    struct conf_probe spec;

    if (!conf_parse_probe(slice_of(request->text), &spec, &why))
        return -EINVAL;

    const struct probe *set = find(spec.name);

    /* One that is at work may hold the very register that a second would need. */
    if (set && set->state == RING_PROBE_ACTIVE)
        state = RING_PROBE_ACTIVE;
    else if (kinds[spec.kind])
        state = kinds[spec.kind]->try(&spec, &why);
    else
        textbuf_add(&why, slice_of(no_such_kind));
    if (state == RING_PROBE_ARMING)
        return -EINPROGRESS;
    if (state == RING_PROBE_WAITING)
        return -ENOENT;
    return state == RING_PROBE_ACTIVE ? 0 : -EPERM;
}

static void add(const struct conf_probe *spec, const struct conf_throttle *throttle)
{
    const uint32_t index = (uint32_t)__builtin_ctz(~in_use);
    struct probe *probe = &probes[index];

    if (index >= CONF_PROBES_MAX)
        return;
    in_use |= 1U << index;
    probe->spec = *spec;
    probe->index = index;
    atomic_store(&probe->lost, 0);
    atomic_store(&probe->recent, 0);
    probe->throttle.unit = 1;
    atomic_store(&probe->throttle.due, 0);
    throttle_set(&probe->throttle, throttle);
    atomic_store(&recording->probes->probes[index].samples, 0);
    atomic_store(&recording->probes->probes[index].count, 0);
    probe_set_state(probe, RING_PROBE_ARMING, "");
    if (kinds[spec->kind])
        kinds[spec->kind]->arm(probe);
    else
        probe_set_state(probe, RING_PROBE_REFUSED, no_such_kind);
}

static void drop(struct probe *probe)
{
    if (kinds[probe->spec.kind])
        kinds[probe->spec.kind]->disarm(probe);
    flush_lost(probe);
    probe_set_state(probe, RING_PROBE_UNUSED, "");
    in_use &= ~(1U << probe->index);
}

static void start(JavaVM *vm, JNIEnv *jni)
{
    (void)jni;
    java_vm = vm;
}

/* A refused probe starts anew, since what stood in its way may have gone. */
static void configure(const struct conf *conf)
{
    const struct slice list = slice_of(conf ? conf->probe.list : "");
    struct conf_probe spec;
    uint32_t kept = 0;

    for (struct slice rest = list; conf && conf_next_probe(&rest, &spec);) {
        struct probe *probe = find(spec.name);

        if (probe && probe->state != RING_PROBE_REFUSED) {
            kept |= 1U << probe->index;
            throttle_set(&probe->throttle, &conf->probe.throttle);
        }
    }
    for (uint32_t i = 0; i < CONF_PROBES_MAX; i++)
        if ((in_use & ~kept) >> i & 1)
            drop(&probes[i]);
    for (struct slice rest = list; conf && conf_next_probe(&rest, &spec);)
        if (!find(spec.name))
            add(&spec, &conf->probe.throttle);
}

static uint64_t tend(uint64_t now)
{
    uint64_t soonest = SOURCE_IDLE;

    for (uint32_t i = 0; in_use >> i; i++) {
        const struct probe_kind *kind = in_use >> i & 1 ? kinds[probes[i].spec.kind] : NULL;
        const uint64_t next = kind && kind->tend ? kind->tend(&probes[i], now) : SOURCE_IDLE;

        if (kind) {
            flush_lost(&probes[i]);
            fade(&probes[i], now);
        }
        soonest = next < soonest ? next : soonest;
    }
    return soonest;
}

const struct source probe_source = {
    .start = start,
    .configure = configure,
    .tend = tend,
    .thread_added = watchers_thread_added,
    .thread_removed = watchers_thread_removed,
};
