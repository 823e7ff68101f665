/* One attempt at one window: from its file to requests, and from the replies to its marker. For one thread. */
#pragma once

#include "lib/otlp/queue.h"
#include "lib/otlp/verdict.h"

enum {
    /* For so long, a signal that the backend has no use for is dropped unsent. */
    SENDER_DECLINED_REST_S = 600,
};

/* A stored window in memory. */
struct held_window {
    char *path;
    struct buffer file; /* empty unless the window was read from it */
    struct window *window;
};

void held_window_release(struct held_window *held);

struct sender {
    struct conf conf;
    uint64_t declined_until[CONF_SIGNAL_COUNT];
    bool was_accepted[CONF_SIGNAL_COUNT];
    bool profiles_refused; /* by their latest answer */
    bool again;            /* set by the owner: send refused windows too, once each */
    bool takes_any;        /* likewise: also those that were meant for another endpoint */

    struct conf_credentials credentials[CONF_SIGNAL_COUNT]; /* the latest that were given for `conf` */

    /* Of the signal that sender_refresh() was last called for. */
    struct conf adapted;
    char headers_failure[DELIVERY_MESSAGE_MAX]; /* the first; "" if they are sound */
    struct destination destination;

    struct held_window at_hand; /* the one that was sent last, kept for its other signals */

    struct http_client *client;
    const atomic_bool *cancel;
    uint64_t bytes_sent;
    struct intern finished[CONF_SIGNAL_COUNT]; /* paths that are done with, though their markers do not say so */
};

/* @cancel may be NULL. NULL when out of memory. */
struct sender *sender_new(const struct conf *conf, const atomic_bool *cancel);
void sender_free(struct sender *sender);

void sender_configure(struct sender *sender, const struct conf *conf);

/* Turns to a signal: reads its credentials anew, and with them works out its destination. */
void sender_refresh(struct sender *sender, enum conf_signal signal);

/* Compresses and posts one request. */
void sender_post(struct sender *sender, const struct buffer *message, struct verdict *verdict);

/* Sends the parts that are outstanding, and notes in the marker how far that got. */
void sender_send(struct sender *sender, struct unsent *unsent, struct verdict *verdict);
