/* The sending thread, and what the exporter's own thread hands to it. The lock is never held over I/O. */
#include "exporter/delivery/delivery.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "exporter/delivery/report.h"
#include "exporter/delivery/sender.h"
#include "ring/clock.h"

enum {
    SEARCH_INTERVAL_S = 300, /* for what other exporters left behind, or retention took */
    CANCEL_WAIT_MS = 300,
    RETRY_ROOM_MS = 100, /* a retry that has less time than this is not waited for */
    SHIP_WAITS_MAX = 3,
    SHIP_WAIT_MAX_S = 5,
};

struct delivery {
    /* The caller's thread alone. */
    bool started;
    bool has_thread;
    pthread_t thread;

    /* Whichever thread sends. */
    struct sender *sender;
    atomic_bool cancel;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct conf conf; /* only the caller's thread writes it, and so may read it without the lock */
    bool conf_changed;
    struct queue queue;
    struct report report;
    enum outcome last_outcome;
    unsigned foreign;
    uint64_t next_search;
    bool searching;
    bool sending;
    bool sending_from_memory;
    bool stopping;
    bool stopped;
    bool abandoned; /* by delivery_stop(): the thread frees all this */
};

static bool has_endpoint(const struct conf *conf)
{
    return destination_of(conf, NULL).url != 0;
}

static void wait_until(struct delivery *delivery, uint64_t deadline)
{
    struct timespec time = timespec_from_ns(deadline);

    pthread_cond_timedwait(&delivery->changed, &delivery->lock, &time);
}

static void notify(struct delivery *delivery, enum report_notice notice, const struct verdict *text)
{
    report_notice(&delivery->report, notice, text->message, ring_now());
}

/* Verdicts make text printable. */
#define NOTIFY(delivery, notice, ...)                  \
    do {                                               \
        struct verdict text;                           \
        verdict_set(&text, OUTCOME_NONE, __VA_ARGS__); \
        notify((delivery), (notice), &text);           \
    } while (0)

struct delivery *delivery_new(const struct conf *conf, void (*say)(void *context, const char *line), void *context)
{
    struct delivery *delivery = calloc(1, sizeof(*delivery));
    uint64_t seed = clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 24;
    pthread_condattr_t attributes;

    if (!delivery || !(delivery->sender = sender_new(conf, &delivery->cancel))) {
        free(delivery);
        return NULL;
    }
    delivery->conf = *conf;
    delivery->report.say = say;
    delivery->report.context = context;
    memcpy(delivery->queue.random, &seed, sizeof(delivery->queue.random));
    pthread_mutex_init(&delivery->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&delivery->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return delivery;
}

static void delivery_free(struct delivery *delivery)
{
    sender_free(delivery->sender);
    queue_release(&delivery->queue);
    pthread_cond_destroy(&delivery->changed);
    pthread_mutex_destroy(&delivery->lock);
    free(delivery);
}

/* This and the next are called with the lock, and let go of it meanwhile. */
static void search_store(struct delivery *delivery)
{
    struct sender *sender = delivery->sender;
    const char *store = sender->conf.store.dir;
    struct backlog found = {0};

    delivery->next_search = ring_now() + SEARCH_INTERVAL_S * NS_PER_S;
    if (!store[0] || !has_endpoint(&sender->conf))
        return;
    delivery->searching = true;
    queue_begin_search(&delivery->queue);
    pthread_mutex_unlock(&delivery->lock);
    sender_refresh(sender);
    int error = backlog_find(&found, store, sender->destination);
    pthread_mutex_lock(&delivery->lock);
    delivery->searching = false;

    queue_end_search(&delivery->queue, store, &found, error == 0);
    delivery->foreign = found.foreign;
    if (error)
        NOTIFY(delivery, REPORT_NO_SEARCH, "cannot search %s for unsent windows: %s", store, strerror(-error));
    if (found.damaged)
        NOTIFY(delivery, REPORT_DAMAGED_MARKERS, "damaged markers in %s: %u; their windows are kept, but not sent",
               store, found.damaged);
    backlog_release(&found);
}

static void send_parcel(struct delivery *delivery, struct parcel *parcel)
{
    struct sender *sender = delivery->sender;
    uint64_t tenant = sender->destination.tenant;
    struct verdict verdict;

    delivery->sending = true;
    delivery->sending_from_memory = parcel->data.size > 0;
    pthread_mutex_unlock(&delivery->lock);
    sender_refresh(sender);
    sender_send(sender, parcel, &verdict);
    pthread_mutex_lock(&delivery->lock);
    delivery->sending = delivery->sending_from_memory = false;

    uint64_t now = ring_now();
    uint32_t strikes = queue_settle(&delivery->queue, parcel, &verdict, now);
    /* A failure under settings that have changed meanwhile says nothing of the new ones. */
    if (delivery->conf_changed)
        queue_retry_now(&delivery->queue);
    if (sender->destination.tenant != tenant)
        delivery->next_search = 0;
    report_headers(&delivery->report, sender->headers_fault, now);
    report_attempt(&delivery->report, &verdict, strikes, now);
    delivery->report.status.bytes_sent = sender->bytes_sent;
    delivery->last_outcome = verdict.outcome;
}

/* Does one thing that is due. Return: false if there was none. */
static bool step(struct delivery *delivery)
{
    uint64_t now = ring_now();

    if (delivery->conf_changed)
        delivery->sender->conf = delivery->conf;
    delivery->conf_changed = false;
    if (delivery->next_search <= now) {
        search_store(delivery);
        return true;
    }
    struct parcel *parcel = queue_take(&delivery->queue, now);
    if (!parcel)
        return false;
    send_parcel(delivery, parcel);
    return true;
}

static void *run(void *context)
{
    struct delivery *delivery = context;

    pthread_setname_np(pthread_self(), "ringprof-otlp");
    pthread_mutex_lock(&delivery->lock);
    while (!delivery->stopping) {
        if (step(delivery))
            pthread_cond_broadcast(&delivery->changed);
        else
            wait_until(delivery, MIN(queue_due(&delivery->queue), delivery->next_search));
    }
    bool abandoned = delivery->abandoned;
    delivery->stopped = true;
    pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->lock);
    if (abandoned)
        delivery_free(delivery);
    return NULL;
}

/* With the lock. Where no thread could be made, each window is another try. */
static void wake_sender(struct delivery *delivery)
{
    sigset_t all;
    sigset_t previous;

    pthread_cond_broadcast(&delivery->changed);
    if (!delivery->started || delivery->has_thread || !has_endpoint(&delivery->conf))
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&delivery->thread, NULL, run, delivery);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    delivery->has_thread = error == 0;
    if (error)
        NOTIFY(delivery, REPORT_NO_THREAD, "cannot start a thread to send profiles: %s; raise the limit on processes",
               strerror(error));
}

void delivery_start(struct delivery *delivery)
{
    pthread_mutex_lock(&delivery->lock);
    delivery->started = true;
    wake_sender(delivery);
    pthread_mutex_unlock(&delivery->lock);
}

static void note_otlp_change(void *context, const char *key, bool needs_restart)
{
    (void)needs_restart;
    *(bool *)context |= strncmp(key, "otlp.", strlen("otlp.")) == 0 || strcmp(key, "store.dir") == 0;
}

void delivery_configure(struct delivery *delivery, const struct conf *conf)
{
    bool concerns_us = false;

    conf_compare(&delivery->conf, conf, note_otlp_change, &concerns_us);
    if (!concerns_us)
        return;
    pthread_mutex_lock(&delivery->lock);
    delivery->conf = *conf;
    delivery->conf_changed = true;
    delivery->next_search = 0;
    delivery->report.status.failing &= has_endpoint(conf);
    queue_retry_now(&delivery->queue);
    wake_sender(delivery);
    pthread_mutex_unlock(&delivery->lock);
}

/* A recovered JVM's headers died with it, and a faulty file may lack the tenant: any tenant may then send. */
static struct marker new_marker(const struct delivery *delivery, const struct conf *origin)
{
    const struct conf *conf = origin ? origin : &delivery->conf;
    struct conf_headers headers;
    bool known = !origin && has_endpoint(conf) && conf_load_headers(&headers, conf, environ, NULL) == 0;

    return marker_for(conf, destination_of(conf, known ? &headers : NULL));
}

int delivery_mark(struct delivery *delivery, const char *path, const struct conf *origin)
{
    struct marker marker = new_marker(delivery, origin);

    return marker.destination.url ? marker_create(path, &marker) : 0;
}

static int add_fresh(struct delivery *delivery, struct parcel *parcel)
{
    pthread_mutex_lock(&delivery->lock);
    uint64_t dropped = delivery->queue.dropped;
    int error = queue_add_fresh(&delivery->queue, parcel);
    if (delivery->queue.dropped != dropped)
        NOTIFY(delivery, REPORT_MEMORY_FULL,
               "dropping the oldest unsent windows: neither the store nor the backend takes them, and %d MiB wait in "
               "memory",
               DELIVERY_MEMORY_MAX >> 20);
    wake_sender(delivery);
    pthread_mutex_unlock(&delivery->lock);
    return error;
}

void delivery_committed(struct delivery *delivery, const char *path)
{
    /* Without memory for this, the next search finds the marker. */
    struct parcel *parcel = has_endpoint(&delivery->conf) ? parcel_new(path) : NULL;

    if (parcel)
        add_fresh(delivery, parcel);
}

int delivery_keep(struct delivery *delivery, const char *name, const void *data, size_t size, const struct conf *origin)
{
    struct marker marker = new_marker(delivery, origin);

    if (!marker.destination.url || marker.destination.url != destination_of(&delivery->conf, NULL).url)
        return -ENOTCONN;
    if (size == 0 || size > DELIVERY_MEMORY_MAX)
        return size ? -EFBIG : -EINVAL;
    struct parcel *parcel = parcel_new(name);
    if (!parcel || !(parcel->data.data = malloc(size))) {
        parcel_free(parcel);
        return -ENOMEM;
    }
    memcpy(parcel->data.data, data, size);
    parcel->data.size = parcel->data.capacity = size;
    parcel->marker = marker;
    return add_fresh(delivery, parcel);
}

static bool is_drained(const struct delivery *delivery)
{
    return !delivery->sending && delivery->queue.parcels.count == 0;
}

/* A backend that is down must not cost each exit the whole timeout. One that said "later" just once gets a retry. */
static bool worth_waiting(const struct delivery *delivery, uint64_t now, uint64_t deadline)
{
    const struct queue *queue = &delivery->queue;
    uint64_t due = queue_due(queue);

    if (delivery->sending || delivery->searching || delivery->next_search <= now || due <= now)
        return true;
    if (due >= deadline || deadline - due < RETRY_ROOM_MS * NS_PER_MS)
        return false;
    return queue_has_fresh(queue) || (delivery->last_outcome == OUTCOME_DEFERRED && queue->failures == 1);
}

bool delivery_flush(struct delivery *delivery, uint64_t deadline)
{
    pthread_mutex_lock(&delivery->lock);
    for (uint64_t now; delivery->has_thread && (now = ring_now()) < deadline && worth_waiting(delivery, now, deadline);)
        wait_until(delivery, deadline);
    bool drained = is_drained(delivery);
    pthread_mutex_unlock(&delivery->lock);
    return drained;
}

static void await_thread(struct delivery *delivery, uint64_t deadline)
{
    while (delivery->has_thread && !delivery->stopped && ring_now() < deadline)
        wait_until(delivery, deadline);
}

void delivery_stop(struct delivery *delivery, uint64_t deadline)
{
    if (!delivery)
        return;
    pthread_mutex_lock(&delivery->lock);
    delivery->stopping = true;
    pthread_cond_broadcast(&delivery->changed);
    await_thread(delivery, deadline);
    atomic_store(&delivery->cancel, true);
    await_thread(delivery, ring_now() + CANCEL_WAIT_MS * NS_PER_MS);

    size_t lost = delivery->queue.in_memory + delivery->sending_from_memory;
    if (lost)
        NOTIFY(delivery, REPORT_MEMORY_LOST, "windows lost, since they could be neither stored nor sent: %zu", lost);
    delivery->report.say = NULL;

    /* Nothing interrupts a name look-up or a hung disk. */
    pthread_t thread = delivery->thread;
    bool abandoned = delivery->abandoned = delivery->has_thread && !delivery->stopped;
    pthread_mutex_unlock(&delivery->lock);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    if (delivery->has_thread)
        pthread_join(thread, NULL);
    delivery_free(delivery);
}

bool delivery_ship(struct delivery *delivery)
{
    pthread_mutex_lock(&delivery->lock);
    delivery->next_search = 0;
    uint64_t replies = delivery->queue.replies;
    for (int waits = 0;; waits++) {
        while (step(delivery))
            continue;
        if (replies != delivery->queue.replies)
            waits = 0;
        replies = delivery->queue.replies;

        uint64_t due = queue_due(&delivery->queue);
        if (waits == SHIP_WAITS_MAX || delivery->last_outcome == OUTCOME_FAILED ||
            due > ring_now() + SHIP_WAIT_MAX_S * NS_PER_S)
            break;
        wait_until(delivery, due);
    }
    if (delivery->foreign)
        NOTIFY(delivery, REPORT_FOREIGN_WINDOWS, "windows left alone, as they wait for another endpoint or tenant: %u",
               delivery->foreign);
    bool drained = is_drained(delivery);
    pthread_mutex_unlock(&delivery->lock);
    return drained;
}

void delivery_get_status(struct delivery *delivery, struct delivery_status *status)
{
    pthread_mutex_lock(&delivery->lock);
    *status = delivery->report.status;
    status->windows_dropped += delivery->queue.dropped;
    status->backlog = delivery->queue.parcels.count + delivery->sending;
    status->backlog_in_memory = delivery->queue.in_memory + delivery->sending_from_memory;
    pthread_mutex_unlock(&delivery->lock);
}
