#include "exporter/report.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/drain/status.h"
#include "lib/util/say.h"
#include "ring/control.h"

/* Drops that are further apart than this belong to different outages. */
#define DROP_PAUSE_NS (3600 * NS_PER_S)

void report_start(struct report *report, const struct ring_file *file)
{
    *report = (struct report){.file = file};
    atomic_store(&exporter_status(file)->version, STATUS_VERSION);
    atomic_store(&file->state->exporter_pid, (uint32_t)getpid());
}

static void add_growth(_Atomic uint64_t *total, uint64_t *added, uint64_t now)
{
    if (now <= *added)
        return;
    atomic_fetch_add(total, now - *added);
    *added = now;
}

static void report_cost(struct report *report)
{
    /* Unwind tables are built by child processes, which this clock leaves out. */
    add_growth(&report->file->counters[RING_COUNTER_COST_EXPORTER_NS], &report->cost_ns,
               clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

static void report_signal(struct status_signal *out, struct delivery_signal *added, const struct delivery_signal *now)
{
    out->items_sent += now->items_sent - added->items_sent;
    out->windows_sent += (uint32_t)(now->windows_sent - added->windows_sent);
    out->windows_refused += (uint32_t)(now->windows_refused - added->windows_refused);
    out->failed_attempts += (uint32_t)(now->failed_attempts - added->failed_attempts);
    out->declined = now->declined;
    *added = *now;
}

void report_status(struct report *report, struct delivery *delivery)
{
    struct exporter_status *status = exporter_status(report->file);
    struct status_delivery *out = &status->delivery;
    const uint32_t wanted = atomic_load(&status->reports_wanted);
    struct delivery_status in;

    report_cost(report);
    delivery_get_status(delivery, &in);
    out->backlog_windows = in.backlog - in.backlog_in_memory;
    out->queued_windows = in.backlog_in_memory;
    add_growth(&out->windows_sent, &report->windows_sent, in.windows_sent);
    add_growth(&out->windows_refused, &report->windows_refused, in.windows_refused);
    add_growth(&out->windows_dropped, &report->windows_dropped, in.windows_dropped);
    add_growth(&out->bytes_sent, &report->bytes_sent, in.bytes_sent);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        report_signal(&out->signals[signal], &report->signals[signal], &in.signals[signal]);
    if (in.last_success_epoch_ns)
        out->last_success_epoch_ns = in.last_success_epoch_ns;
    if (in.last_error_epoch_ns && in.last_error_epoch_ns != out->failure.epoch_ns) {
        (void)status_failure_set(&out->failure, in.last_error);
        out->failure.epoch_ns = in.last_error_epoch_ns;
    }
    out->failure.lasting = in.failing;
    if (atomic_exchange(&status->reports_served, wanted) != wanted)
        ring_wake(&status->reports_served);
}

void report_dropped(struct report *report, uint64_t windows)
{
    const uint64_t now = ring_now();

    if (!windows)
        return;
    exporter_status(report->file)->store.unsent_dropped += windows;
    if (!report->last_drop || now - report->last_drop > DROP_PAUSE_NS)
        say("retention is dropping unsent windows, %" PRIu64 " so far; bring the backend back, or raise "
            "retention.size or retention.age",
            windows);
    report->last_drop = now;
}
