#include "cli/commands/status/health.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "lib/drain/describe.h"
#include "lib/drain/journal.h"
#include "lib/drain/status.h"
#include "lib/store/list.h"
#include "ring/control.h"

#define HEARTBEAT_LATE_NS (10 * NS_PER_S)

enum {
    LOSS_TOLERATED_ONE_IN = 100,
};

static const enum ring_counter taken[] = {PROFILE_TYPES(PROFILE_TAKEN)};
static const enum ring_counter lost[] = {RING_COUNTER_LOST_RING_FULL, RING_COUNTER_LOST_RING_BUSY,
                                         RING_COUNTER_LOST_NO_SCRATCH, RING_COUNTER_LOST_DAMAGED};
static const enum ring_counter costs[] = {RING_COUNTER_COST_HANDLER_NS, RING_COUNTER_COST_THREAD_NS,
                                          RING_COUNTER_COST_EXPORTER_NS, RING_COUNTER_COST_TRAPS_NS};

#define PROBLEM(health, ...) \
    (buffer_printf(&(health)->problems, __VA_ARGS__), buffer_append_byte(&(health)->problems, 0))

/* The sum of some counters, less what they were at a seal unless that is NULL. */
static uint64_t sum(const struct ring_file *file, const enum ring_counter *counters, size_t count,
                    const struct ring_seal *since)
{
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        const uint64_t then = since ? since->counters[counters[i]] : 0;

        total += ring_counter(file, counters[i]) - then;
    }
    return total;
}

void health_ask(struct health *health)
{
    health->ticket = atomic_fetch_add(&exporter_status(health->file)->reports_wanted, 1) + 1;
    ring_bell(&health->file->state->exporter_bell);
}

static bool is_running(const struct ring_file *file)
{
    const uint32_t phase = atomic_load(&file->state->phase);

    return phase != RING_PHASE_EXITING && phase != RING_PHASE_DISCARDED && ring_file_is_locked(file, RING_LOCK_JVM);
}

static bool await_report(const struct health *health, uint64_t deadline)
{
    _Atomic uint32_t *served = &exporter_status(health->file)->reports_served;

    for (;;) {
        const uint32_t seen = atomic_load(served);

        if ((int32_t)(seen - health->ticket) >= 0)
            return true;
        if (ring_now() >= deadline || !is_running(health->file))
            return false;
        ring_wait(served, seen, deadline);
    }
}

static void check_failure(struct health *health, const struct status_failure *failure)
{
    char text[STATUS_TEXT_SIZE];

    status_failure_text(failure, text);
    if (failure->lasting)
        PROBLEM(health, "%s", text);
}

/* Old losses are no reason for alarm: only those of the open window and the one before it count. */
static void check_losses(struct health *health)
{
    const struct ring_file *file = health->file;
    const struct ring_seal *since = &file->seals->slots[(atomic_load(&file->seals->published) + 1) % 2];
    const uint64_t lost_lately = sum(file, lost, COUNT_OF(lost), since);
    const enum ring_counter windows = RING_COUNTER_LOST_WINDOWS;

    if (lost_lately > 1 + sum(file, taken, COUNT_OF(taken), since) / LOSS_TOLERATED_ONE_IN)
        PROBLEM(health, "%" PRIu64 " samples were lost lately; raise ring.size, or sample less often", lost_lately);
    if (sum(file, &windows, 1, since) && !exporter_status(file)->store.failure.lasting)
        PROBLEM(health, "a window was lost lately; the JVM's stderr says why");
}

static void check_running(struct health *health, bool answered)
{
    const struct ring_file *file = health->file;
    /* By the wall clock, which another time namespace shares. */
    const uint64_t heartbeat = atomic_load(&file->state->heartbeat) + (uint64_t)atomic_load(&file->state->epoch_offset);
    const int64_t silence = (int64_t)(clock_ns(CLOCK_REALTIME) - heartbeat);

    if (!answered && ring_file_is_locked(file, RING_LOCK_DRAIN))
        PROBLEM(health,
                "the exporter, pid %" PRIu32 ", does not answer; if it is hung, kill it and the agent starts another",
                atomic_load(&file->state->exporter_pid));
    else if (!answered)
        PROBLEM(health, "no exporter is running, so nothing is stored; the JVM's stderr says why");
    if (silence > (int64_t)HEARTBEAT_LATE_NS)
        PROBLEM(health, "the agent has shown no sign of life for %" PRId64 " s; see whether the JVM is stopped",
                silence / (int64_t)NS_PER_S);
    if (health->conf.enabled && health->conf.cpu.enabled && !atomic_load(&file->state->cpu_period_ns) &&
        health->uptime_ns > HEARTBEAT_LATE_NS)
        PROBLEM(health, "CPU sampling is enabled but does not run; the JVM's stderr says why");
    check_losses(health);
    health->probe_count = ring_probes_read(file, health->probes);
    for (const struct ring_probe_report *probe = health->probes; probe < health->probes + health->probe_count; probe++)
        if (probe->status.state == RING_PROBE_REFUSED)
            PROBLEM(health, "probe %s is refused: %s", probe->status.name, probe->status.detail);
}

/* A container's path can name another store out here. The JVM's own has a window of its run. */
static int64_t find_oldest(const struct health *health)
{
    struct store_listing listing = {0};
    int64_t oldest = 0;

    if (store_list(health->conf.store.dir, &(struct store_query){.service = health->service}, &listing) == 0)
        for (size_t i = 0; i < listing.entries.count && !oldest; i++)
            if (memcmp(listing.entries.items[i].name.run_id, health->file->header.run_id, WINDOW_RUN_ID_SIZE) == 0)
                oldest = listing.entries.items[0].name.start;
    store_listing_release(&listing);
    return oldest;
}

void health_assess(struct health *health, uint64_t deadline)
{
    const struct ring_file *file = health->file;
    const bool answered = await_report(health, deadline);
    const uint64_t heartbeat = atomic_load(&file->state->heartbeat);

    (void)journal_read_settings(file, &health->conf);
    describe_service(file, &health->conf, health->service);
    health->uptime_ns = heartbeat > file->header.start_time ? heartbeat - file->header.start_time : 0;
    health->oldest = find_oldest(health);
    health->samples = sum(file, taken, COUNT_OF(taken), NULL);
    health->samples_lost = sum(file, lost, COUNT_OF(lost), NULL);
    health->cost_ns = sum(file, costs, COUNT_OF(costs), NULL);
    if (is_running(file)) {
        health->state = "running";
        check_running(health, answered);
    } else if (ring_file_is_locked(file, RING_LOCK_JVM) || ring_file_is_locked(file, RING_LOCK_DRAIN) ||
               journal_is_removed(file)) {
        health->state = "ending";
    } else {
        health->state = "dead";
        PROBLEM(health, "the JVM is dead, and its last seconds wait in its ring file; run 'ringprof ship'");
    }
    check_failure(health, &exporter_status(file)->store.failure);
    check_failure(health, &exporter_status(file)->delivery.failure);
}

void health_release(struct health *health)
{
    ring_file_close(health->file);
    buffer_release(&health->problems);
}

const char *health_next_problem(const struct health *health, const char *previous)
{
    const char *first = (const char *)health->problems.data;
    const size_t at = previous ? (size_t)(previous - first) + strlen(previous) + 1 : 0;

    return !health->problems.failed && at < health->problems.size ? first + at : NULL;
}

uint64_t health_backlog(const struct health *health)
{
    const struct status_delivery *delivery = &exporter_status(health->file)->delivery;

    return delivery->backlog_windows + delivery->queued_windows;
}
