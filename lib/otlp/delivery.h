/*
 * Sends windows over OTLP, at least once, with the store as the backlog. See docs/backends.md.
 *
 * A window's path is always that of its .jfr.zst. Without an endpoint every call succeeds and does nothing: there is
 * no thread and no libcurl. Call everything from one thread. Only delivery_flush(), delivery_stop(), delivery_ship()
 * and delivery_check() wait for the network. Deadlines are CLOCK_MONOTONIC nanoseconds. Headers come from `environ`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "conf/conf.h"
#include "lib/drain/outbox.h"

enum {
    DELIVERY_MESSAGE_MAX = 480,
    DELIVERY_MEMORY_MAX = 16 << 20, /* bytes of windows that wait in memory */
};

struct delivery_signal {
    uint64_t windows_sent;
    uint64_t items_sent; /* profiles, log records or metrics */
    uint64_t windows_refused;
    uint64_t failed_attempts;
    bool declined; /* the backend has no use for this signal */
};

/* Totals are since delivery_new(). Windows count as sent or refused by their profiles, unless those are turned off. */
struct delivery_status {
    uint64_t windows_sent;
    uint64_t windows_refused; /* by the backend, in whole or in part */
    uint64_t windows_dropped; /* unreadable, or pushed out of memory */
    uint64_t failed_attempts;
    uint64_t bytes_sent;
    uint64_t backlog; /* windows that wait, those in memory included */
    uint64_t backlog_in_memory;
    uint64_t last_success_epoch_ns; /* 0: never */
    uint64_t last_error_epoch_ns;
    bool failing;                          /* the backend does not take windows now */
    char last_error[DELIVERY_MESSAGE_MAX]; /* printable and free of secrets; it stays after a recovery */
    struct delivery_signal signals[CONF_SIGNAL_COUNT];
};

/*
 * @say gets one printable line, without "ringprof: " or a newline, for each change of state. It is called from the
 * sending thread too, never after delivery_stop(), and must not call this interface. conf->store.dir may be "".
 * Return: NULL when out of memory.
 */
struct delivery *delivery_new(const struct conf *conf, void (*say)(void *context, const char *line), void *context);

/* From now on a thread sends whenever there is an endpoint: fresh windows first, then what it finds in the store. */
void delivery_start(struct delivery *delivery);

/* Takes over changed settings. What was meant for an earlier endpoint is not sent to the new one. */
void delivery_configure(struct delivery *delivery, const struct conf *conf);

/*
 * As in struct outbox. Beyond DELIVERY_MEMORY_MAX the oldest that are kept give way. Keeping fails with -ENOTCONN if
 * the window is not meant for our endpoint, or there is none; with -EFBIG; or with -ENOMEM.
 */
int delivery_mark(struct delivery *delivery, const char *path, const struct conf *origin);
void delivery_hand_over(struct delivery *delivery, const char *path, struct window *window);
void delivery_committed(struct delivery *delivery, const char *path);
int delivery_keep(struct delivery *delivery, const char *name, const void *data, size_t size,
                  const struct conf *origin);

static inline struct outbox delivery_outbox(struct delivery *delivery)
{
    return (struct outbox){delivery, delivery_mark, delivery_hand_over, delivery_committed, delivery_keep};
}

/* Waits until all is sent, or what is left must wait for a retry, or the deadline. Return: whether all is sent. */
bool delivery_flush(struct delivery *delivery, uint64_t deadline);

/*
 * Lets a request that is under way run until the deadline, abandons it then, and frees @delivery, which may be NULL.
 * What is unsent stays in the store.
 */
void delivery_stop(struct delivery *delivery, uint64_t deadline);

/*
 * delivery_ship() - in place of delivery_start(): search the store, and send its backlog from this thread.
 * It gives up within seconds on a backend that fails. A later call goes on with the same back-off.
 * Return: whether nothing is left waiting; delivery_get_status() has the rest.
 */
bool delivery_ship(struct delivery *delivery);

/* Makes later calls of that send refused windows too, once each, and without pacing. Only an operator may ask for this.
 */
void delivery_include_refused(struct delivery *delivery, bool of_any_endpoint);

void delivery_get_status(struct delivery *delivery, struct delivery_status *status);

/*
 * Sends a profile of one sample as the service "ringprof-check", or a request without logs or metrics. @message tells
 * how that went, either way. Return: whether all is well, as it is with a backend that takes only profiles.
 */
bool delivery_check(const struct conf *conf, enum conf_signal signal, char message[DELIVERY_MESSAGE_MAX]);
