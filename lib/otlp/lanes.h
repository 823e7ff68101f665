/*
 * Each signal has a queue, a back-off and a state of its own, so that one that fails holds back no other. This is
 * policy alone, as in queue.h.
 */
#pragma once

#include "lib/otlp/queue.h"
#include "lib/otlp/report.h"

struct lane {
    struct queue queue;
    struct report report;
    enum outcome last_outcome;
    long last_cause;
    bool on;
    bool misdirected;    /* its port has spoken another protocol, and nothing else since */
    unsigned neighbours; /* a bit for each earlier signal that goes to the same server */
    bool sending, sending_from_memory;
};

struct lanes {
    struct lane of[CONF_SIGNAL_COUNT];
    bool unpaced; /* set by the owner */
    uint64_t pace_ns;
    uint64_t caught_up; /* when the pace will have caught up with the old windows that were sent */
};

/* @lanes starts as all zeros. */
void lanes_start(struct lanes *lanes, void (*say)(void *context, const char *line), void *context, uint64_t seed);
void lanes_release(struct lanes *lanes);

/* Also ends all waiting: new settings may be the cure. */
void lanes_configure(struct lanes *lanes, const struct conf *conf);

/* When the lane next has something to send. Behind a neighbour whose server gives no reply, that is QUEUE_NEVER. */
uint64_t lane_due(const struct lanes *lanes, enum conf_signal signal);
uint64_t lanes_due(const struct lanes *lanes);

/* Before this, no further old window is sent. */
uint64_t lanes_paced_until(const struct lanes *lanes);

/* As queue_take(). The window at @at_hand, which may be NULL, is in memory already, and so goes first. */
struct unsent *lanes_take(struct lanes *lanes, const char *at_hand, uint64_t now);

/* Takes the window back after the attempt, and tells the user what is news. */
void lanes_settle(struct lanes *lanes, struct unsent *unsent, const struct verdict *verdict, uint64_t now);

/* All but `bytes_sent`. */
void lanes_get_status(const struct lanes *lanes, struct delivery_status *status);

/* For what concerns no one signal. */
static inline struct report *lanes_report(struct lanes *lanes)
{
    return &lanes->of[CONF_PROFILES].report;
}
