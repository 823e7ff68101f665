/* The sending thread, and what the exporter's own thread hands to it. The lock is never held over I/O. */
#include "lib/otlp/delivery.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "lib/otlp/lanes.h"
#include "lib/otlp/libcurl.h"
#include "lib/otlp/sender.h"
#include "lib/util/memory.h"

enum {
    SEARCH_INTERVAL_S = 300, /* for what other exporters left behind, or retention took */
    CANCEL_WAIT_MS = 300,
    RETRY_ROOM_MS = 100, /* a retry that has less time than this is not waited for */
    SHIP_WAITS_MAX = 3,
    SHIP_WAIT_MAX_S = 5,
    SHIP_PATIENCE = 4, /* refusals in a row that may be the windows' own doing */
};

struct delivery {
    /* The caller's thread alone. */
    bool started;
    bool has_thread;
    pthread_t thread;

    /* Whichever thread sends. */
    struct sender *sender;
    atomic_bool cancel;
    struct destination searched[CONF_SIGNAL_COUNT];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct conf conf; /* only the caller's thread writes it, and so may read it without the lock */
    bool conf_changed;
    struct lanes lanes;
    struct held_window handed_over;
    uint64_t bytes_sent;
    unsigned foreign;
    uint64_t next_search;
    bool searching;
    bool stopping;
    bool stopped;
    bool abandoned; /* by delivery_stop(): the thread frees all this */
};

static void wait_until(struct delivery *delivery, uint64_t deadline)
{
    struct timespec time = timespec_from_ns(deadline);

    pthread_cond_timedwait(&delivery->changed, &delivery->lock, &time);
}

static void notify(struct delivery *delivery, enum report_notice notice, const struct verdict *text)
{
    report_notice(lanes_report(&delivery->lanes), notice, text->message, ring_now());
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
    lanes_start(&delivery->lanes, say, context, seed);
    lanes_configure(&delivery->lanes, conf);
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
    held_window_release(&delivery->handed_over);
    lanes_release(&delivery->lanes);
    pthread_cond_destroy(&delivery->changed);
    pthread_mutex_destroy(&delivery->lock);
    free(delivery);
}

/* This and the next are called with the lock, and let go of it meanwhile. */
static void search_store(struct delivery *delivery)
{
    struct sender *sender = delivery->sender;
    const char *store = sender->conf.store.dir;
    struct backlog found[CONF_SIGNAL_COUNT] = {0};

    delivery->next_search = ring_now() + SEARCH_INTERVAL_S * NS_PER_S;
    if (!store[0] || !conf_sends_any(&sender->conf))
        return;
    delivery->searching = true;
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        queue_begin_search(&delivery->lanes.of[signal].queue);
    pthread_mutex_unlock(&delivery->lock);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        sender_refresh(sender, signal);
        delivery->searched[signal] = sender->destination;
    }
    int error = backlog_find(found, store, delivery->searched, CONF_SIGNAL_COUNT);
    pthread_mutex_lock(&delivery->lock);
    delivery->searching = false;

    delivery->foreign = found->foreign;
    if (error)
        NOTIFY(delivery, REPORT_NO_SEARCH, "cannot search %s for unsent windows: %s", store, strerror(-error));
    if (found->damaged)
        NOTIFY(delivery, REPORT_DAMAGED_MARKERS, "damaged markers in %s: %u; their windows are kept, but not sent",
               store, found->damaged);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        queue_end_search(&delivery->lanes.of[signal].queue, store, &found[signal], error == 0);
        backlog_release(&found[signal]);
    }
}

static void send_unsent(struct delivery *delivery, struct unsent *unsent)
{
    struct sender *sender = delivery->sender;
    const enum conf_signal signal = unsent->signal;
    struct verdict verdict;

    if (delivery->handed_over.path && strcmp(delivery->handed_over.path, unsent->path) == 0) {
        held_window_release(&sender->at_hand);
        sender->at_hand = delivery->handed_over;
        delivery->handed_over = (struct held_window){0};
    }
    pthread_mutex_unlock(&delivery->lock);
    sender_refresh(sender, signal);
    sender_send(sender, unsent, &verdict);
    pthread_mutex_lock(&delivery->lock);

    uint64_t now = ring_now();
    /* The file is the same for all signals that use it. */
    if (signal == CONF_PROFILES || sender->headers_failure[0])
        report_headers(lanes_report(&delivery->lanes), sender->headers_failure, now);
    if (sender->credentials[signal].withheld[0] && verdict.outcome != OUTCOME_NONE)
        NOTIFY(delivery, REPORT_WITHHELD, "%s", sender->credentials[signal].withheld);
    lanes_settle(&delivery->lanes, unsent, &verdict, now);
    /* A failure under settings that have changed meanwhile says nothing of the new ones. */
    if (delivery->conf_changed)
        queue_retry_now(&delivery->lanes.of[signal].queue);
    if (sender->destination.tenant != delivery->searched[signal].tenant)
        delivery->next_search = 0;
    delivery->bytes_sent = sender->bytes_sent;
}

static void rest(struct delivery *delivery)
{
    const bool had_window = delivery->sender->at_hand.window || delivery->handed_over.window;

    held_window_release(&delivery->sender->at_hand);
    held_window_release(&delivery->handed_over);
    if (had_window)
        memory_trim_heap();
}

/* Does one thing that is due. Return: false if there was none. */
static bool step(struct delivery *delivery)
{
    uint64_t now = ring_now();

    if (delivery->conf_changed)
        sender_configure(delivery->sender, &delivery->conf);
    delivery->conf_changed = false;
    if (delivery->next_search <= now) {
        search_store(delivery);
        return true;
    }
    struct unsent *unsent = lanes_take(&delivery->lanes, delivery->sender->at_hand.path, now);
    if (unsent)
        send_unsent(delivery, unsent);
    else
        rest(delivery);
    return unsent != NULL;
}

static void *run(void *context)
{
    struct delivery *delivery = context;
    const char *failure;

    pthread_setname_np(pthread_self(), "ringprof-otlp");
    /* Loading it takes 9 MB for a moment, which should not come on top of a window. A request reports any failure. */
    (void)libcurl_load(&failure);
    pthread_mutex_lock(&delivery->lock);
    while (!delivery->stopping) {
        if (step(delivery))
            pthread_cond_broadcast(&delivery->changed);
        else
            wait_until(delivery, MIN(lanes_due(&delivery->lanes), delivery->next_search));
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
    pthread_cond_broadcast(&delivery->changed);
    if (!delivery->started || delivery->has_thread || !conf_sends_any(&delivery->conf))
        return;
    int error =
        thread_start((struct thread_plan){.run = run, .argument = delivery, .blocks_signals = true}, &delivery->thread);
    delivery->has_thread = error == 0;
    if (error)
        NOTIFY(delivery, REPORT_NO_THREAD, "cannot start a thread to send profiles: %s; raise the limit on processes",
               strerror(-error));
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
    lanes_configure(&delivery->lanes, conf);
    wake_sender(delivery);
    pthread_mutex_unlock(&delivery->lock);
}

/* A recovered JVM's headers died with it, and unusable or withheld ones may lack the tenant: any tenant may then send.
 */
static struct marker new_marker(struct delivery *delivery, const struct conf *origin)
{
    const struct conf *conf = origin ? origin : &delivery->conf;
    struct marker marker = marker_for(conf, (struct destination){0});
    struct conf_credentials given;

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        const bool known = !origin && conf_sends(conf, signal) &&
                           conf_load_credentials(&given, conf, signal, environ, NULL) == 0 && !given.ahead &&
                           !given.withheld[0];
        const struct destination destination = destination_of(conf, signal, known ? &given.headers : NULL);

        marker_add(&marker, destination);
        /* During a pause, or at exit, this window may never be tried. */
        pthread_mutex_lock(&delivery->lock);
        if (!origin && delivery->lanes.of[signal].misdirected)
            marker_note_misdirected(&marker, destination);
        pthread_mutex_unlock(&delivery->lock);
    }
    return marker;
}

int delivery_mark(struct delivery *delivery, const char *path, const struct conf *origin)
{
    struct marker marker = new_marker(delivery, origin);

    return marker.signals ? marker_create(path, &marker) : 0;
}

/* With the lock, which is held until every signal has the window: the thread then reads it just once. */
static int add_fresh(struct delivery *delivery, enum conf_signal signal, struct unsent *unsent)
{
    struct queue *queue = &delivery->lanes.of[signal].queue;
    uint64_t dropped = queue->dropped;
    int error = unsent ? queue_add_fresh(queue, unsent) : -ENOMEM;

    if (queue->dropped != dropped)
        NOTIFY(delivery, REPORT_MEMORY_FULL,
               "dropping the oldest unsent windows: neither the store nor the backend takes them, and %zu MiB wait in "
               "memory for their %s",
               queue_memory_max(queue) >> 20, conf_signal_name(signal));
    wake_sender(delivery);
    return error;
}

static bool is_sending(const struct delivery *delivery)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (delivery->lanes.of[signal].sending)
            return true;
    return false;
}

void delivery_hand_over(struct delivery *delivery, const char *path, struct window *window)
{
    struct held_window offered = {.path = strdup(path), .window = window};

    pthread_mutex_lock(&delivery->lock);
    /* Behind a slow request it would take up memory for long. */
    if (offered.path && delivery->has_thread && conf_sends_any(&delivery->conf) && !delivery->handed_over.window &&
        !is_sending(delivery)) {
        delivery->handed_over = offered;
        offered = (struct held_window){0};
    }
    pthread_mutex_unlock(&delivery->lock);
    held_window_release(&offered);
}

void delivery_committed(struct delivery *delivery, const char *path)
{
    pthread_mutex_lock(&delivery->lock);
    /* Without memory for this, the next search finds the marker. */
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (delivery->lanes.of[signal].on)
            add_fresh(delivery, signal, unsent_new(path));
    pthread_mutex_unlock(&delivery->lock);
}

static struct unsent *unsent_in_memory(const char *name, const void *data, size_t size, const struct marker *marker)
{
    struct unsent *unsent = unsent_new(name);

    if (!unsent || !(unsent->data.data = malloc(size))) {
        unsent_free(unsent);
        return NULL;
    }
    memcpy(unsent->data.data, data, size);
    unsent->data.size = unsent->data.capacity = size;
    unsent->marker = *marker;
    return unsent;
}

int delivery_keep(struct delivery *delivery, const char *name, const void *data, size_t size, const struct conf *origin)
{
    const struct marker marker = new_marker(delivery, origin);
    int result = -ENOTCONN;

    if (size == 0 || size > DELIVERY_MEMORY_MAX)
        return size ? -EFBIG : -EINVAL;
    pthread_mutex_lock(&delivery->lock);
    /* The first signal that is ours decides what became of the window. */
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT && result != -ENOMEM; signal++) {
        const uint64_t url = destination_of(&delivery->conf, signal, NULL).url;

        if (!url || url != destination_of(origin ? origin : &delivery->conf, signal, NULL).url)
            continue;
        const int error = add_fresh(delivery, signal, unsent_in_memory(name, data, size, &marker));
        result = result == -ENOTCONN ? error : result;
    }
    pthread_mutex_unlock(&delivery->lock);
    return result;
}

static bool is_drained(const struct delivery *delivery)
{
    struct delivery_status status;

    lanes_get_status(&delivery->lanes, &status);
    return status.backlog == 0;
}

/* A backend that is down must not cost each exit the whole timeout. One that said "later" just once gets a retry. */
static bool worth_waiting(const struct delivery *delivery, uint64_t now, uint64_t deadline)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        const struct lane *lane = &delivery->lanes.of[signal];
        uint64_t due = lane_due(&delivery->lanes, signal);

        if (lane->sending || due <= now)
            return true;
        if (due < deadline && deadline - due >= RETRY_ROOM_MS * NS_PER_MS &&
            (queue_has_fresh(&lane->queue) || (lane->last_outcome == OUTCOME_DEFERRED && lane->queue.failures == 1)))
            return true;
    }
    return delivery->searching || delivery->next_search <= now;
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

    struct delivery_status status;
    lanes_get_status(&delivery->lanes, &status);
    size_t lost = status.backlog_in_memory;
    if (lost)
        NOTIFY(delivery, REPORT_MEMORY_LOST, "windows lost, since they could be neither stored nor sent: %zu", lost);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        delivery->lanes.of[signal].report.say = NULL;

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

/* When `ship` should try again: never for a server that gives no reply. @replies gains the final ones so far. */
static uint64_t next_try(const struct delivery *delivery, uint64_t *replies)
{
    uint64_t due = QUEUE_NEVER;

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        *replies += delivery->lanes.of[signal].queue.replies;
        if (delivery->lanes.of[signal].last_outcome != OUTCOME_FAILED)
            due = MIN(due, lane_due(&delivery->lanes, signal));
    }
    return due;
}

bool delivery_ship(struct delivery *delivery)
{
    uint64_t earlier_replies = 0;

    pthread_mutex_lock(&delivery->lock);
    delivery->next_search = 0;
    for (int waits = 0;; waits++) {
        uint64_t replies = 0;

        while (step(delivery))
            continue;
        uint64_t due = next_try(delivery, &replies);
        if (replies != earlier_replies)
            waits = 0;
        earlier_replies = replies;
        if (waits == SHIP_WAITS_MAX || lanes_paced_until(&delivery->lanes) > ring_now() ||
            due > ring_now() + SHIP_WAIT_MAX_S * NS_PER_S)
            break;
        wait_until(delivery, due);
    }
    if (delivery->foreign)
        NOTIFY(delivery, REPORT_FOREIGN_WINDOWS,
               "windows left alone, as they wait for another endpoint or tenant: %u; --redirect sends them here",
               delivery->foreign);
    bool drained = is_drained(delivery);
    pthread_mutex_unlock(&delivery->lock);
    return drained;
}

void delivery_include_refused(struct delivery *delivery, bool of_any_endpoint)
{
    delivery->lanes.unpaced = true;
    delivery->sender->takes_any = of_any_endpoint;
    delivery->sender->again = true;
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        delivery->lanes.of[signal].queue.patience = SHIP_PATIENCE;
}

void delivery_get_status(struct delivery *delivery, struct delivery_status *status)
{
    pthread_mutex_lock(&delivery->lock);
    lanes_get_status(&delivery->lanes, status);
    status->bytes_sent = delivery->bytes_sent;
    pthread_mutex_unlock(&delivery->lock);
}
