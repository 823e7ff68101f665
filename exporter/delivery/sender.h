/* One attempt at one window: from its file to requests, and from the replies to its marker. For one thread. */
#ifndef RINGPROF_DELIVERY_SENDER_H
#define RINGPROF_DELIVERY_SENDER_H

#include "exporter/delivery/queue.h"
#include "exporter/delivery/verdict.h"

struct sender {
    struct conf conf;
    struct conf_headers headers;
    char headers_fault[DELIVERY_MESSAGE_MAX]; /* the first; "" if they are sound */
    struct destination destination;
    struct http_client *client;
    const atomic_bool *cancel;
    uint64_t bytes_sent;
    struct intern finished; /* paths of windows that are done with, though their markers do not say so */
};

/* @cancel may be NULL. NULL when out of memory. */
struct sender *sender_new(const struct conf *conf, const atomic_bool *cancel);
void sender_free(struct sender *sender);

/* Reads the headers anew, and with them works out the destination. */
void sender_refresh(struct sender *sender);

/* Compresses and posts one request. */
void sender_post(struct sender *sender, const struct buffer *body, struct verdict *verdict);

/* Sends the parts that are outstanding, and notes in the marker how far that got. */
void sender_send(struct sender *sender, struct parcel *parcel, struct verdict *verdict);

#endif
