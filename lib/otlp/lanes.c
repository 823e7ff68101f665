#include "lib/otlp/lanes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A fleet that comes back from an outage must not cause the next. After a few, old windows go at a multiple of the rate
 * at which they were made. */
enum {
    PACE_BURST = 8,
    PACE_FACTOR = 5,
};

void lanes_start(struct lanes *lanes, void (*say)(void *context, const char *line), void *context, uint64_t seed)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        struct lane *lane = &lanes->of[signal];

        lane->report.say = say;
        lane->report.context = context;
        lane->report.signal = signal;
        lane->queue.signal = signal;
        memcpy(lane->queue.random, &seed, sizeof(lane->queue.random));
    }
}

void lanes_release(struct lanes *lanes)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        queue_release(&lanes->of[signal].queue);
}

void lanes_configure(struct lanes *lanes, const struct conf *conf)
{
    lanes->pace_ns = conf->window_ns / PACE_FACTOR;
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        struct lane *lane = &lanes->of[signal];

        lane->on = conf_sends(conf, signal);
        lane->report.status.failing &= lane->on;
        lane->report.declined &= lane->on;
        lane->neighbours = 0;
        for (enum conf_signal earlier = 0; earlier < signal; earlier++)
            lane->neighbours |= (unsigned)conf_share_origin(conf, earlier, signal) << earlier;
        queue_retry_now(&lane->queue);
    }
}

static uint64_t unpaced_due(const struct lanes *lanes, enum conf_signal signal)
{
    for (enum conf_signal earlier = 0; earlier < signal; earlier++) {
        const struct lane *other = &lanes->of[earlier];

        if (lanes->of[signal].neighbours >> earlier & 1 && other->last_outcome == OUTCOME_FAILED &&
            other->queue.waiting.count)
            return QUEUE_NEVER;
    }
    return queue_due(&lanes->of[signal].queue);
}

uint64_t lanes_paced_until(const struct lanes *lanes)
{
    return lanes->caught_up - MIN(lanes->caught_up, PACE_BURST * lanes->pace_ns);
}

uint64_t lane_due(const struct lanes *lanes, enum conf_signal signal)
{
    const uint64_t due = unpaced_due(lanes, signal);

    return queue_has_fresh(&lanes->of[signal].queue) ? due : MAX(due, lanes_paced_until(lanes));
}

uint64_t lanes_due(const struct lanes *lanes)
{
    uint64_t due = QUEUE_NEVER;

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        due = MIN(due, lane_due(lanes, signal));
    return due;
}

static struct unsent *take(struct lanes *lanes, const char *only, uint64_t now)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        struct lane *lane = &lanes->of[signal];
        /* The other signals of the window at hand go with it. */
        const uint64_t due = only ? unpaced_due(lanes, signal) : lane_due(lanes, signal);
        struct unsent *unsent = due <= now ? queue_take(&lane->queue, only, now) : NULL;

        if (unsent) {
            if (!only && !unsent->fresh && !lanes->unpaced)
                lanes->caught_up = MAX(lanes->caught_up, now) +
                                   (uint64_t)((double)lanes->pace_ns * (0.5 + erand48(lane->queue.random)));
            lane->sending = true;
            lane->sending_from_memory = unsent->data.size > 0;
            return unsent;
        }
    }
    return NULL;
}

struct unsent *lanes_take(struct lanes *lanes, const char *at_hand, uint64_t now)
{
    struct unsent *unsent = at_hand ? take(lanes, at_hand, now) : NULL;

    return unsent ? unsent : take(lanes, NULL, now);
}

static bool neighbour_fares_alike(const struct lanes *lanes, enum conf_signal signal, const struct verdict *verdict)
{
    for (enum conf_signal each = 0; each < CONF_SIGNAL_COUNT; each++) {
        const struct lane *other = &lanes->of[each];
        /* A later signal is the first to meet a failure when a window has no samples. */
        const bool speaks =
            lanes->of[signal].neighbours >> each & 1 || (other->neighbours >> signal & 1 && other->report.announced);

        if (speaks && other->report.status.failing && other->last_cause == verdict->cause)
            return true;
    }
    return false;
}

void lanes_settle(struct lanes *lanes, struct unsent *unsent, const struct verdict *verdict, uint64_t now)
{
    const enum conf_signal signal = unsent->signal;
    struct lane *lane = &lanes->of[signal];
    const uint32_t strikes = queue_settle(&lane->queue, unsent, verdict, now);

    lane->sending = lane->sending_from_memory = false;
    lane->report.told_already = neighbour_fares_alike(lanes, signal, verdict);
    report_attempt(&lane->report, verdict, strikes, now);
    /* One line for logs and metrics together. */
    if (verdict->outcome == OUTCOME_DECLINED && verdict->message[0])
        report_notice(lanes_report(lanes), REPORT_DECLINED, verdict->message, now);
    /* Logs may be too rare to show that an old failure is over. */
    if (signal == CONF_LOGS && verdict->outcome == OUTCOME_NONE && !lane->queue.waiting.count)
        lane->report.status.failing = false;
    /* A window with nothing to send says nothing of the server. */
    if (verdict->outcome == OUTCOME_NONE)
        return;
    lane->last_outcome = verdict->outcome;
    lane->last_cause = verdict->cause;
    lane->misdirected = verdict->misdirected || (lane->misdirected && verdict->outcome == OUTCOME_FAILED);
}

static void add_lane(struct delivery_status *all, const struct lane *lane, struct delivery_signal *signal)
{
    const struct delivery_status *one = &lane->report.status;
    const bool matters_more = one->failing != all->failing
                                  ? one->failing
                                  : !all->failing && one->last_error_epoch_ns > all->last_error_epoch_ns;

    *signal = (struct delivery_signal){
        .windows_sent = one->windows_sent,
        .items_sent = lane->report.items_sent,
        .windows_refused = one->windows_refused,
        .failed_attempts = one->failed_attempts,
        .declined = lane->report.declined,
    };
    all->failed_attempts += one->failed_attempts;
    all->windows_dropped += one->windows_dropped;
    all->backlog = MAX(all->backlog, lane->queue.waiting.count + lane->sending);
    all->backlog_in_memory = MAX(all->backlog_in_memory, lane->queue.in_memory + lane->sending_from_memory);
    if (matters_more) {
        all->failing = one->failing;
        all->last_error_epoch_ns = one->last_error_epoch_ns;
        memcpy(all->last_error, one->last_error, sizeof(all->last_error));
    }
}

void lanes_get_status(const struct lanes *lanes, struct delivery_status *status)
{
    const struct lane *lead = &lanes->of[CONF_PROFILES];

    if (!lead->on && (lanes->of[CONF_METRICS].on || lanes->of[CONF_LOGS].on))
        lead = &lanes->of[lanes->of[CONF_METRICS].on ? CONF_METRICS : CONF_LOGS];
    *status = (struct delivery_status){
        .windows_sent = lead->report.status.windows_sent,
        .windows_refused = lead->report.status.windows_refused,
        .windows_dropped = lead->queue.dropped,
        .last_success_epoch_ns = lead->report.status.last_success_epoch_ns,
    };
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        add_lane(status, &lanes->of[signal], &status->signals[signal]);
}
