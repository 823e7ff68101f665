#include "agent/sources/probe/probes.h"

#include <errno.h>
#include <string.h>

#include "agent/sample/sample.h"
#include "agent/sources/probe/kernel/watch.h"
#include "base/clock.h"

_Static_assert((int)CONF_PROBES_MAX == RING_MAX_PROBES && (int)CONF_PROBE_NAME_MAX == RING_PROBE_NAME_SIZE,
               "each probe has its place in the ring file");

#define HALF_LIFE_NS (5 * NS_PER_S)

extern const struct probe_kind counted_probe_kind, java_probe_kind;
static const struct probe_kind *const kinds[] = {
    [CONF_PROBE_PERF] = &counted_probe_kind,       [CONF_PROBE_TRACEPOINT] = &counted_probe_kind,
    [CONF_PROBE_BREAKPOINT] = &counted_probe_kind, [CONF_PROBE_NATIVE] = &counted_probe_kind,
    [CONF_PROBE_JAVA] = &java_probe_kind,
};

_Static_assert(sizeof(kinds) == sizeof(void *[CONF_PROBE_KINDS]), "every kind has its code");

static struct probe probes[CONF_PROBES_MAX];
static uint32_t in_use; /* a bit for each */

static void flush_lost(struct probe *probe)
{
    if (atomic_load(&probe->lost) && sample_rings_are_below(EIGHTHS_FOR_LOST))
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
    enum ring_probe_state state;
    struct conf_probe spec;

    if (!conf_parse_probe(slice_of(request->text), &spec, &why))
        return -EINVAL;

    const struct probe *set = find(spec.name);

    /* One that is at work may hold the very register that a second would need. */
    if (set && set->state == RING_PROBE_ACTIVE)
        state = RING_PROBE_ACTIVE;
    else
        state = kinds[spec.kind]->try(&spec, &why);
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
    atomic_store(&ring_file->probes->probes[index].samples, 0);
    atomic_store(&ring_file->probes->probes[index].count, 0);
    probe_set_state(probe, RING_PROBE_ARMING, "");
    kinds[spec->kind]->arm(probe);
}

static void drop(struct probe *probe)
{
    kinds[probe->spec.kind]->disarm(probe);
    flush_lost(probe);
    probe_set_state(probe, RING_PROBE_UNUSED, "");
    in_use &= ~(1U << probe->index);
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
    .configure = configure,
    .tend = tend,
    .thread_added = watchers_thread_added,
    .thread_removed = watchers_thread_removed,
};
