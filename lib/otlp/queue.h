/*
 * Which window goes next, and when. This is policy alone: no clock, file, lock or network.
 *
 * The newest window is "fresh" until its first attempt. It goes ahead of all others, and ignores the back-off, so it
 * also finds out when an outage is over. The rest go by fewest attempts, then by age, so none can block another.
 * After a refusal they are held until a window is accepted, so that a backlog is not fed to a backend that takes
 * nothing.
 */
#pragma once

#include "lib/otlp/backlog.h"
#include "lib/otlp/verdict.h"

enum {
    QUEUE_BACKOFF_MAX_S = 30,
    QUEUE_WAIT_MAX_S = 600,      /* for one window: caps Retry-After too */
    QUEUE_FRESH_HOLD_MAX_S = 10, /* how long one window's Retry-After holds back a fresh one */
    QUEUE_HOLD_S = 1200,         /* after the last refusal; it runs out only where no fresh window comes */
};

#define QUEUE_NEVER UINT64_MAX

struct unsent {
    enum conf_signal signal; /* that of its queue */
    char *path;              /* only a name, if it is in memory */
    struct buffer data;      /* the .jfr.zst, if it is in memory */
    struct marker marker;    /* likewise */
    bool fresh;
    bool listed;         /* queued before the last search of the store began */
    uint32_t attempts;   /* that failed, in any process */
    uint32_t strikes;    /* failures that followed a success of others: the failure is then with this window */
    uint64_t replies;    /* 1 + queue.replies at its last failure; 0 if it had none here */
    uint64_t not_before; /* ns */
};

/* All zeros but for `signal`, and `random`, which is any seed, is an empty queue. */
struct queue {
    enum conf_signal signal;
    ARRAY(struct unsent *) waiting;
    size_t memory;
    size_t in_memory;
    uint64_t dropped; /* for want of memory */

    uint32_t failures; /* in a row */
    uint64_t replies;  /* final ones */
    bool trusted;      /* a window was accepted since the last hold: a bad request is then just that */
    uint32_t refusals; /* that count towards a hold, in a row */
    uint32_t patience; /* set by the owner: how many of them hold nothing back yet */
    uint64_t held_until;
    uint64_t backlog_not_before;
    uint64_t fresh_not_before;
    unsigned short random[3];
};

/* Logs and metrics that wait in memory hold copies of whole windows, and so may keep fewer. */
static inline size_t queue_memory_max(const struct queue *queue)
{
    return queue->signal == CONF_PROFILES ? DELIVERY_MEMORY_MAX : DELIVERY_MEMORY_MAX / 8;
}

/* NULL when out of memory. */
struct unsent *unsent_new(const char *path);
void unsent_free(struct unsent *unsent);

void queue_release(struct queue *queue);

/* Takes the window over as the fresh one, in place of any with its path. Return: 0 or -ENOMEM. */
int queue_add_fresh(struct queue *queue, struct unsent *unsent);

/* Around a search of @store: afterwards the queue has what was found, and no longer what has gone from there. */
void queue_begin_search(struct queue *queue);
void queue_end_search(struct queue *queue, const char *store, const struct backlog *found, bool complete);

/* When queue_take() next has something; QUEUE_NEVER if the queue is empty. */
uint64_t queue_due(const struct queue *queue);
bool queue_has_fresh(const struct queue *queue);

/* Removes the window that is next, for an attempt; NULL if none is due. Unless @path is NULL, no other will do. */
struct unsent *queue_take(struct queue *queue, const char *path, uint64_t now);

/* Takes the window back after the attempt, and frees or keeps it. Return: its strikes, if it is kept. */
uint32_t queue_settle(struct queue *queue, struct unsent *unsent, const struct verdict *verdict, uint64_t now);

/* Ends all waiting: new settings may be the cure. */
void queue_retry_now(struct queue *queue);
