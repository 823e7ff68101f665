/*
 * A request in which a sample was taken gets an event of its own, so that the sample can be given its endpoint and its
 * duration. There are at most two of those for each sample. All others are counted by endpoint and rough duration, so
 * counts are exact at any rate of requests.
 */
#include "agent/sources/trace/endpoints.h"

#include <string.h>

#include "agent/base/mix.h"
#include "agent/base/pages.h"
#include "agent/sample/event_record.h"
#include "agent/sample/link.h"
#include "agent/sample/sample.h"
#include "agent/sample/source.h"
#include "base/clock.h"
#include "base/hex.h"

#define FLUSH_NS (2 * NS_PER_S)

enum {
    ENDPOINTS = 512,
    LONGEST_SEARCH = 16,
    NAME_CHARACTERS = 120,
    IDLE_FLUSHES = 150, /* after which an endpoint gives up its place */
    /* A bin is a quarter of a doubling, from 1 µs to over an hour. */
    SHORTEST_BIT = 10,
    BINS = 128,
    /* A bin holds a count, above the sum of where in the bin each duration lay. */
    PLACE_BITS = 12,
    COUNT_SHIFT = 38,
    ROOM_IN_EIGHTHS = 6,
};

struct endpoint {
    _Atomic uint64_t bins[BINS];
    char name[3 * NAME_CHARACTERS + 1];
};

static struct place {
    _Atomic uint64_t key; /* 0 if it is free */
    _Atomic bool named, used;
    uint8_t idle; /* the agent's thread's */
} places[ENDPOINTS + 1];

/* The last is for all that found no place. */
static struct endpoint *_Atomic endpoints;
static _Atomic bool enabled, seen;

static bool write_request(const char *name, int64_t duration, uint64_t count, const struct ring_link *link,
                          int64_t thread_id)
{
    char trace[2 * sizeof(link->trace_id) + 1] = "";
    char span[2 * sizeof(link->span_id) + 1] = "";
    struct scratch *scratch = sample_rings_are_below(ROOM_IN_EIGHTHS) ? scratch_claim() : NULL;

    if (!scratch)
        return false;
    if (link) {
        hex_format(trace, link->trace_id, sizeof(link->trace_id));
        hex_format(span, link->span_id, sizeof(link->span_id));
    }

    const bool written = event_record_write(
        scratch, &(struct event){.type = EVENT_REQUEST,
                                 .end = ring_now(),
                                 .duration = duration,
                                 VALUES(TEXT(name), INTEGER(count), TEXT(trace), TEXT(span), INTEGER(thread_id))});

    scratch_release(scratch);
    return written;
}

static size_t place_of(const char *name)
{
    uint64_t key = 1;

    for (const char *at = name; *at; at++)
        key = mix(key, (uint8_t)*at);
    key |= UINT64_C(1) << 63;
    for (size_t step = 0; step < LONGEST_SEARCH; step++) {
        const size_t index = (key + step) % ENDPOINTS;
        uint64_t found = atomic_load_explicit(&places[index].key, memory_order_relaxed);

        if (!found && atomic_compare_exchange_strong(&places[index].key, &found, key)) {
            memcpy(endpoints[index].name, name, strlen(name) + 1);
            /* (N) Pairs with flush(), which leaves the counts until it can name them. */
            atomic_store_explicit(&places[index].named, true, memory_order_release);
            return index;
        }
        if (found == key)
            return index;
    }
    return ENDPOINTS;
}

/* How many low bits of a duration say where in its bin it lies. */
static unsigned width_of(unsigned bin)
{
    return SHORTEST_BIT - 2 + bin / 4;
}

static uint64_t start_of(unsigned bin)
{
    return (uint64_t)(4 + bin % 4) << width_of(bin);
}

static void count_request(const char *name, uint64_t duration)
{
    const size_t index = place_of(name);

    duration = duration < start_of(0) ? start_of(0) : duration;
    duration = duration < start_of(BINS) ? duration : start_of(BINS) - 1;

    const unsigned top = 63 - (unsigned)__builtin_clzll(duration);
    const unsigned bin = 4 * (top - SHORTEST_BIT) + (unsigned)(duration >> (top - 2) & 3);
    const uint64_t where = (duration - start_of(bin)) << PLACE_BITS >> width_of(bin);

    atomic_fetch_add(&endpoints[index].bins[bin], (UINT64_C(1) << COUNT_SHIFT) + where);
    if (!atomic_load(&places[index].used))
        atomic_store(&places[index].used, true);
}

/* A name should be a route, but some are a whole URL or a query, whose values are users' data. */
static void cut_values(char *name)
{
    char *scheme_end = strstr(name, "://");

    if (scheme_end)
        *scheme_end = '\0';
    name[strcspn(name, "?=;'\"")] = '\0';
}

void JNICALL endpoints_count(JNIEnv *jni, jclass class, jstring name, jlong trace_first, jlong trace_last, jlong span,
                             jlong thread_id, jlong duration)
{
    const jlong words[] = {trace_first, trace_last, span};
    char text[sizeof(endpoints->name)] = "";
    struct ring_link link;

    (void)class;
    if (!atomic_load(&enabled) || !name || duration < 0)
        return;

    const jsize length = (*jni)->GetStringLength(jni, name);

    (*jni)->GetStringUTFRegion(jni, name, 0, length < NAME_CHARACTERS ? length : NAME_CHARACTERS, text);
    cut_values(text);
    memcpy(&link, words, sizeof(link));
    if (!link_claim_sampled(&link) || !write_request(text, duration, 1, &link, thread_id))
        count_request(text, (uint64_t)duration);
    if (!atomic_load_explicit(&seen, memory_order_relaxed))
        atomic_store(&seen, true);
}

/* What finds no room in the rings stays, for the next time. */
static void flush_endpoint(size_t index)
{
    const char *name = index == ENDPOINTS ? REQUEST_OTHERS : endpoints[index].name;

    for (unsigned bin = 0; bin < BINS; bin++) {
        const uint64_t held = atomic_load(&endpoints[index].bins[bin]);
        const uint64_t count = held >> COUNT_SHIFT;

        if (!count)
            continue;

        const uint64_t where = (held & ((UINT64_C(1) << COUNT_SHIFT) - 1)) / count;

        if (write_request(name, (int64_t)(start_of(bin) + (where << width_of(bin) >> PLACE_BITS)), count, NULL, 0))
            atomic_fetch_sub(&endpoints[index].bins[bin], held);
        else
            atomic_store(&places[index].used, true);
    }
}

static void flush(void)
{
    for (size_t index = 0; index <= ENDPOINTS; index++) {
        struct place *place = &places[index];

        /* (N) */
        if (index < ENDPOINTS && !atomic_load_explicit(&place->named, memory_order_acquire))
            continue;
        if (atomic_exchange(&place->used, false)) {
            place->idle = 0;
            flush_endpoint(index);
        } else if (++place->idle == IDLE_FLUSHES) {
            place->idle = 0;
            atomic_store(&place->named, false);
            atomic_store(&place->key, 0);
        }
    }
}

void endpoints_enable(bool on)
{
    if (on && !endpoints)
        endpoints = pages_reserve((ENDPOINTS + 1) * sizeof(struct endpoint));
    if (atomic_exchange(&enabled, on && endpoints) && !on && atomic_load(&seen))
        flush();
}

/* The agent's thread comes by several times a second anyway. */
uint64_t endpoints_tend(uint64_t now)
{
    static uint64_t next;

    if (now >= next && atomic_load(&enabled) && atomic_load(&seen)) {
        next = now + FLUSH_NS;
        flush();
    }
    return SOURCE_IDLE;
}
