/* A probe, and what each kind of probe supplies.  */
#pragma once

#include "agent/sample/source.h"
#include "agent/sample/throttle.h"
#include "conf/probe.h"
#include "ring/probes.h"

/* A slot is reused but never freed, so a pointer to one is always safe to read. */
struct probe {
    struct throttle throttle;
    struct conf_probe spec;
    uint32_t index; /* below CONF_PROBES_MAX, for a kind's own table */
    _Atomic enum ring_probe_state state;
    _Atomic uint64_t recent; /* the weight of its samples, with the past fading out */
    uint64_t faded_at;
    _Atomic uint64_t lost; /* the weight of samples that could not be written */
};

/*
 * These are called by one thread at a time, which must not be kept long: the agent's, or a Java thread at the JVM's
 * start and exit. Only `tend` may be NULL.
 */
struct probe_kind {
    /* The probe is RING_PROBE_ARMING. Now or soon, give it another state. */
    void (*arm)(struct probe *probe);

    /* In any state. The slot may be another probe's at once, so set no state and write no sample for this one again. */
    void (*disarm)(struct probe *probe);

    /* Return: when it next has work, or SOURCE_IDLE; it may be called sooner. */
    uint64_t (*tend)(struct probe *probe, uint64_t now);

    /*
     * Finds out what arm() would come to, and leaves nothing behind. `why` gets the same words as the state would.
     * Return: ACTIVE, WAITING or REFUSED; or ARMING to be asked again in a moment.
     */
    enum ring_probe_state (*try)(const struct conf_probe *spec, struct textbuf *why);
};

/*
 * probe_set_state() - tell `status` and `record`. A refusal also goes to stderr. `detail` is the cause and the cure,
 * as one clause with no name of the probe and no full stop; for an active probe a remark, or "".
 * Context: any thread, but no signal handler.
 */
void probe_set_state(struct probe *probe, enum ring_probe_state state, const char *detail);

/*
 * probe_period() - how many occurrences the next sample is to stand for: what probe.throttle says, or under a rate 1
 * or a prime, so that no loop keeps in step with it. It follows probe_write() and the budget. Context: any.
 */
uint64_t probe_period(const struct probe *probe, uint64_t now);

/* Writes the stack in `scratch` as `weight` occurrences. `thread` is the caller, or NULL. Context: signal handler. */
void probe_write(struct probe *probe, struct scratch *scratch, struct thread *thread, uint64_t time, uint64_t weight);

/* The same for occurrences that have no stack, if there are any. */
void probe_write_mark(struct probe *probe, struct thread *thread, uint64_t weight, enum ring_mark mark);
