#include "exporter/main_loop.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/clock.h"
#include "base/thread.h"
#include "conf/table.h"
#include "exporter/history.h"
#include "exporter/identity/identity.h"
#include "exporter/probe_symbols.h"
#include "exporter/report.h"
#include "exporter/schedule.h"
#include "exporter/unwind_tables.h"
#include "lib/drain/collect.h"
#include "lib/drain/journal.h"
#include "lib/drain/recover.h"
#include "lib/drain/spool.h"
#include "lib/store/retention.h"
#include "lib/store/unwind_cache.h"
#include "lib/util/memory.h"
#include "lib/util/say.h"
#include "ring/control.h"

#define LINGER_NS (3 * NS_PER_S)        /* sending goes on for this long after the JVM has gone */
#define EXIT_MARGIN_NS (20 * NS_PER_MS) /* for the agent to wake and print before its deadline */

enum {
    AFTERLIFE_MAX_S = 30,
    HOLIDAYS_PER_RESTART = 2,
    WATCH_STACK_SIZE = 128 * 1024,
};

struct exporter {
    const struct ring_file *file;
    struct conf conf;
    uint32_t settings_edition;
    struct journal journal;
    struct schedule schedule;
    struct retention retention;
    struct history history;
    struct report report;
    struct native_tables *tables;
    struct intern ring_paths; /* those found at the start, and how many of them were looked at */
    uint32_t rings_seen;
    uint64_t oom_kills; /* at the last seal */
    bool sending;
    bool crash_sealed;
    _Atomic bool watched; /* a thread waits for the JVM's death */
    _Atomic bool jvm_dead;
};

static void note_death(struct exporter *exporter)
{
    alarm(AFTERLIFE_MAX_S);
    exporter->jvm_dead = true;
}

static void *watch_jvm(void *context)
{
    struct exporter *exporter = context;

    if (ring_file_await_death(exporter->file) == 0)
        note_death(exporter);
    else
        exporter->watched = false;
    ring_bell(&exporter->file->state->exporter_bell);
    return NULL;
}

static void start_watch(struct exporter *exporter)
{
    const struct thread_plan plan = {.run = watch_jvm, .argument = exporter, .stack_size = WATCH_STACK_SIZE};

    exporter->watched = true;
    if (thread_start(plan, NULL) != 0)
        exporter->watched = false;
}

static void say_for_delivery(void *context, const char *line)
{
    const struct exporter *exporter = context;

    say("%s", line);
    /* So that the status section follows the change. */
    ring_bell(&exporter->file->state->exporter_bell);
}

/* Put off until the JVM has lived a while: a short-lived one should not pay for libcurl, or send a backlog. */
static void start_sending(struct exporter *exporter)
{
    if (!exporter->sending)
        delivery_start(exporter->journal.outbox.delivery);
    exporter->sending = true;
}

static void follow_settings(struct exporter *exporter)
{
    const uint32_t edition = atomic_load(&exporter->file->settings->edition);

    if (edition == exporter->settings_edition)
        return;
    exporter->settings_edition = edition;
    (void)journal_read_settings(exporter->file, &exporter->conf);
    delivery_configure(exporter->journal.outbox.delivery, &exporter->conf);
}

/* By the JVM's wall clock, which dates its windows. */
static struct retention_time retention_now(const struct ring_file *file)
{
    const int64_t now = (int64_t)ring_now();

    return (struct retention_time){window_sum(now, atomic_load(&file->state->epoch_offset)), now};
}

/* What follows any write to the store. */
static void tidy(struct exporter *exporter)
{
    const int64_t growth = (int64_t)(exporter->journal.bytes + native_tables_take_growth(exporter->tables)) +
                           history_report(&exporter->history, &exporter->retention);
    const uint64_t unsent =
        retention_apply(&exporter->retention, &exporter->conf, growth, retention_now(exporter->file));

    exporter->journal.bytes = 0;
    /* A default store that could not be made has given way to another. */
    delivery_configure(exporter->journal.outbox.delivery, &exporter->conf);
    report_dropped(&exporter->report, unsent);
    exporter->oom_kills = cgroup_oom_kills("");
    memory_trim_heap();
}

static void serve(const struct ring_file *file, uint32_t wanted)
{
    if (atomic_exchange(&file->state->seals_served, wanted) != wanted)
        ring_wake(&file->state->seals_served);
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void seal(struct exporter *exporter, uint64_t now)
{
    const uint32_t wanted = atomic_load(&exporter->file->state->seals_wanted);

    start_sending(exporter);
    report_status(&exporter->report, exporter->journal.outbox.delivery);

    const int err = journal_seal(&exporter->journal, (struct ending){ENDING_NONE, 0});
    /* From the window's own end, which a busy machine can put well after @now. */
    const uint64_t sealed = err ? now : earlier(exporter->journal.last.end_time, ring_now());

    exporter->schedule = (struct schedule){.last_seal = sealed, .has_sealed = true, .failed = err != 0};
    if (!err)
        serve(exporter->file, wanted);
    tidy(exporter);
    history_tend(&exporter->history, &exporter->conf, exporter->retention.ledger.bytes,
                 retention_now(exporter->file).epoch);
}

static void recover_next(struct exporter *exporter)
{
    const struct recovery recovery = {exporter->journal.outbox, exporter->conf.store.dir, false};
    const char *path = intern_key(&exporter->ring_paths, ++exporter->rings_seen);
    struct recovered recovered;

    if (strcmp(path, exporter->file->path) != 0 && recover(&recovery, path, &recovered) == 0 && recovered.windows) {
        if (strcmp(recovered.store_dir, exporter->conf.store.dir) == 0)
            exporter->journal.bytes += recovered.bytes;
        start_sending(exporter);
        tidy(exporter);
    }
    if (exporter->rings_seen == exporter->ring_paths.count) {
        intern_release(&exporter->ring_paths);
        exporter->rings_seen = 0;
    }
}

/* Does the most urgent thing. Return: until when there is nothing more to do. */
static uint64_t take_turn(struct exporter *exporter)
{
    const struct ring_file *file = exporter->file;
    const uint64_t now = ring_now();
    const uint64_t grown_up = file->header.start_time + exporter->conf.min_uptime_ns;
    uint64_t due = schedule_next(&exporter->schedule, file, &exporter->conf);

    native_tables_poke(exporter->tables);
    native_lookup_serve(file);
    /* Writing its crash log gives us time that a container's end will not. */
    if (atomic_load(&file->state->phase) == RING_PHASE_CRASHED && !exporter->crash_sealed) {
        exporter->crash_sealed = true;
        due = now;
    }
    if (now >= due) {
        seal(exporter, now);
        return now;
    }
    if (spool_has_news(file)) {
        (void)bridge_collect(&exporter->journal, false);
        tidy(exporter);
        return now;
    }
    if (exporter->ring_paths.count) {
        recover_next(exporter);
        return now;
    }
    if (now >= grown_up)
        start_sending(exporter);
    if (!exporter->sending)
        due = earlier(due, grown_up);
    return exporter->watched ? due : earlier(due, now + NS_PER_S);
}

static void release_jvm(const struct ring_file *file)
{
    atomic_store(&file->state->exporter_done, 1);
    ring_wake(&file->state->exporter_done);
}

static int see_off(struct exporter *exporter)
{
    const struct ring_file *file = exporter->file;
    struct delivery *delivery = exporter->journal.outbox.delivery;
    const uint64_t oom_kills = cgroup_oom_kills("");
    const struct ending ending = ending_of(file, oom_kills > exporter->oom_kills ? oom_kills - exporter->oom_kills : 0);

    start_sending(exporter);
    report_status(&exporter->report, exporter->journal.outbox.delivery);

    const int err = journal_end(&exporter->journal, ending);

    if (!err) {
        serve(file, atomic_load(&file->state->seals_wanted));
        journal_remove(file);
    }
    tidy(exporter);
    if (atomic_load(&file->state->phase) == RING_PHASE_EXITING) {
        const uint64_t deadline =
            earlier(atomic_load(&file->state->exit_deadline), ring_now() + exporter->conf.exit_timeout_ns);

        (void)delivery_flush(delivery, deadline > EXIT_MARGIN_NS ? deadline - EXIT_MARGIN_NS : 0);
    }
    release_jvm(file);

    const uint64_t deadline = ring_now() + LINGER_NS;

    (void)delivery_flush(delivery, deadline);
    delivery_stop(delivery, deadline);
    return err;
}

static void discard(const struct exporter *exporter)
{
    journal_remove(exporter->file);
    release_jvm(exporter->file);
    /* What was recovered from other JVMs is in the store, and may as well be sent. */
    delivery_stop(exporter->journal.outbox.delivery, exporter->sending ? ring_now() + LINGER_NS : 0);
}

static int start(struct exporter *exporter)
{
    const struct ring_file *file = exporter->file;
    const struct ring_header *header = &file->header;
    const char *usual_dir = conf_find(slice_of("ring.dir"))->initial;
    struct conf *conf = &exporter->conf;

    exporter->settings_edition = atomic_load(&file->settings->edition);
    (void)journal_read_settings(file, conf);
    exporter->journal = (struct journal){
        .file = file,
        .conf = conf,
        .outbox = delivery_outbox(delivery_new(conf, say_for_delivery, exporter)),
        .symbols = native_symbols_new((pid_t)header->pid),
    };
    if (!exporter->journal.outbox.delivery || !exporter->journal.symbols)
        return -ENOMEM;
    identity_complete(file);
    report_start(&exporter->report, file);
    retention_start(&exporter->retention,
                    (struct retention_time){(int64_t)header->start_epoch_ns, (int64_t)header->start_time});
    /* Should a merge be what killed the last exporter, it must not cost every window. */
    exporter->history.holidays = HOLIDAYS_PER_RESTART * (unsigned)ring_counter(file, RING_COUNTER_EXPORTER_RESTARTS);
    start_watch(exporter);
    if (atomic_load(&file->state->phase) != RING_PHASE_RUNNING)
        return 0;
    exporter->oom_kills = cgroup_oom_kills("");

    const int err = native_tables_start(file, conf->store.dir, conf->store.access, room_ceiling_of(conf),
                                        conf->min_uptime_ns, &exporter->tables);

    if (err)
        say("native stacks are walked by frame pointers alone: cannot start a thread: %s", strerror(-err));
    exporter->schedule.failed = journal_resume(&exporter->journal) != 0;
    exporter->schedule.last_seal = earlier(exporter->journal.last.end_time, ring_now());
    exporter->schedule.has_sealed = exporter->journal.last.number > 0;
    (void)recover_find(conf->ring.dir, &exporter->ring_paths);
    /* If the agent fell back on another folder, dead JVMs' files may be what fills the usual one. */
    if (conf_level_of(conf, "ring.dir") == CONF_LEVEL_DEFAULT && strcmp(conf->ring.dir, usual_dir) != 0)
        (void)recover_find(usual_dir, &exporter->ring_paths);
    return 0;
}

int main_loop(const struct ring_file *file)
{
    /* The threads that watch the JVM and merge windows outlast this call. */
    static struct exporter exporter = {.history.lock = PTHREAD_MUTEX_INITIALIZER};
    struct ring_state *state = file->state;
    uint32_t phase;

    exporter.file = file;

    int err = start(&exporter);

    if (err)
        return err;
    for (;;) {
        const uint32_t bell = atomic_load(&state->exporter_bell);

        if (!exporter.watched && !ring_file_is_locked(file, RING_LOCK_JVM))
            note_death(&exporter);

        /* In this order, so that a dead JVM's phase is its last. */
        const bool dead = exporter.jvm_dead;

        phase = atomic_load(&state->phase);
        follow_settings(&exporter);
        if (dead || phase == RING_PHASE_EXITING || phase == RING_PHASE_DISCARDED)
            break;

        const uint64_t idle_until = take_turn(&exporter);

        report_status(&exporter.report, exporter.journal.outbox.delivery);
        ring_wait(&state->exporter_bell, bell, idle_until);
    }
    history_stop(&exporter.history);
    if (phase == RING_PHASE_DISCARDED || atomic_load(&state->starting))
        discard(&exporter);
    else
        err = see_off(&exporter);
    native_tables_stop(exporter.tables);
    /* The table in hand may have been put beside the ring file after that was removed. */
    if (!err)
        table_cache_remove_beside(file->path);
    return err;
}
