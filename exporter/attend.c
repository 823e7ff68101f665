#include "exporter/attend.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "conf/table.h"
#include "exporter/bridge/collect.h"
#include "exporter/bridge/spool.h"
#include "exporter/identity/identity.h"
#include "exporter/journal/journal.h"
#include "exporter/journal/recover.h"
#include "exporter/journal/schedule.h"
#include "exporter/native/lookup.h"
#include "exporter/native/tables.h"
#include "exporter/report.h"
#include "exporter/say.h"
#include "exporter/store/retention.h"
#include "ring/clock.h"
#include "ring/control.h"

#define LINGER_NS (3 * NS_PER_S)        /* sending goes on for this long after the JVM has gone */
#define EXIT_MARGIN_NS (20 * NS_PER_MS) /* for the agent to wake and print before its deadline */

enum {
    AFTERLIFE_MAX_S = 30,
    WATCH_STACK_SIZE = 128 * 1024,
};

struct attendant {
    const struct ring_file *file;
    struct conf conf;
    uint32_t settings_edition;
    struct journal journal;
    struct schedule schedule;
    struct retention retention;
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

static void note_death(struct attendant *attendant)
{
    alarm(AFTERLIFE_MAX_S);
    attendant->jvm_dead = true;
}

static void *watch_jvm(void *context)
{
    struct attendant *attendant = context;

    if (ring_file_await_death(attendant->file) == 0)
        note_death(attendant);
    else
        attendant->watched = false;
    ring_bell(&attendant->file->state->exporter_bell);
    return NULL;
}

static void start_watch(struct attendant *attendant)
{
    pthread_attr_t attributes;
    pthread_t thread;

    if (pthread_attr_init(&attributes) != 0)
        return;
    (void)pthread_attr_setstacksize(&attributes, WATCH_STACK_SIZE);
    (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    attendant->watched = true;
    if (pthread_create(&thread, &attributes, watch_jvm, attendant) != 0)
        attendant->watched = false;
    (void)pthread_attr_destroy(&attributes);
}

static void say_for_delivery(void *context, const char *line)
{
    const struct attendant *attendant = context;

    say("%s", line);
    /* So that the status section follows the change. */
    ring_bell(&attendant->file->state->exporter_bell);
}

/* Put off until the JVM has lived a while: a short-lived one should not pay for libcurl, or send a backlog. */
static void start_sending(struct attendant *attendant)
{
    if (!attendant->sending)
        delivery_start(attendant->journal.delivery);
    attendant->sending = true;
}

static void follow_settings(struct attendant *attendant)
{
    const uint32_t edition = atomic_load(&attendant->file->settings->edition);

    if (edition == attendant->settings_edition)
        return;
    attendant->settings_edition = edition;
    (void)journal_read_settings(attendant->file, &attendant->conf);
    delivery_configure(attendant->journal.delivery, &attendant->conf);
}

/* By the JVM's wall clock, which dates its windows. */
static struct retention_time retention_now(const struct ring_file *file)
{
    const int64_t now = (int64_t)ring_now();

    return (struct retention_time){window_sum(now, atomic_load(&file->state->epoch_offset)), now};
}

/* What follows any write to the store. */
static void tidy(struct attendant *attendant)
{
    const uint64_t growth = attendant->journal.bytes + native_tables_take_growth(attendant->tables);
    const uint64_t unsent =
        retention_apply(&attendant->retention, &attendant->conf, growth, retention_now(attendant->file));

    attendant->journal.bytes = 0;
    /* A default store that could not be made has given way to another. */
    delivery_configure(attendant->journal.delivery, &attendant->conf);
    report_dropped(&attendant->report, unsent);
    attendant->oom_kills = cgroup_oom_kills("");
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void serve(const struct ring_file *file, uint32_t wanted)
{
    if (atomic_exchange(&file->state->seals_served, wanted) != wanted)
        ring_wake(&file->state->seals_served);
}

static void seal(struct attendant *attendant, uint64_t now)
{
    const uint32_t wanted = atomic_load(&attendant->file->state->seals_wanted);

    start_sending(attendant);
    report_status(&attendant->report, attendant->journal.delivery);

    const int err = journal_seal(&attendant->journal, (struct ending){ENDING_NONE, 0});

    attendant->schedule = (struct schedule){.last_seal = now, .has_sealed = true, .failed = err != 0};
    if (!err)
        serve(attendant->file, wanted);
    tidy(attendant);
}

static void recover_next(struct attendant *attendant)
{
    const struct recovery recovery = {attendant->journal.delivery, attendant->conf.store.dir, false};
    const char *path = intern_key(&attendant->ring_paths, ++attendant->rings_seen);
    struct recovered recovered;

    if (strcmp(path, attendant->file->path) != 0 && recover(&recovery, path, &recovered) == 0 && recovered.windows) {
        if (strcmp(recovered.store_dir, attendant->conf.store.dir) == 0)
            attendant->journal.bytes += recovered.bytes;
        start_sending(attendant);
        tidy(attendant);
    }
    if (attendant->rings_seen == attendant->ring_paths.count) {
        intern_release(&attendant->ring_paths);
        attendant->rings_seen = 0;
    }
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Does the most urgent thing. Return: until when there is nothing more to do. */
static uint64_t take_turn(struct attendant *attendant)
{
    const struct ring_file *file = attendant->file;
    const uint64_t now = ring_now();
    const uint64_t grown_up = file->header.start_time + attendant->conf.min_uptime_ns;
    uint64_t due = schedule_next(&attendant->schedule, file, &attendant->conf);

    native_tables_poke(attendant->tables);
    native_lookup_serve(file);
    /* Writing its crash log gives us time that a container's end will not. */
    if (atomic_load(&file->state->phase) == RING_PHASE_CRASHED && !attendant->crash_sealed) {
        attendant->crash_sealed = true;
        due = now;
    }
    if (now >= due) {
        seal(attendant, now);
        return now;
    }
    if (spool_has_news(file)) {
        (void)bridge_collect(&attendant->journal, false);
        tidy(attendant);
        return now;
    }
    if (attendant->ring_paths.count) {
        recover_next(attendant);
        return now;
    }
    if (now >= grown_up)
        start_sending(attendant);
    if (!attendant->sending)
        due = earlier(due, grown_up);
    return attendant->watched ? due : earlier(due, now + NS_PER_S);
}

static void release_jvm(const struct ring_file *file)
{
    atomic_store(&file->state->exporter_done, 1);
    ring_wake(&file->state->exporter_done);
}

static int see_off(struct attendant *attendant)
{
    const struct ring_file *file = attendant->file;
    struct delivery *delivery = attendant->journal.delivery;
    const uint64_t oom_kills = cgroup_oom_kills("");
    const struct ending ending =
        ending_of(file, oom_kills > attendant->oom_kills ? oom_kills - attendant->oom_kills : 0);

    start_sending(attendant);
    report_status(&attendant->report, attendant->journal.delivery);

    const int err = journal_end(&attendant->journal, ending);

    if (!err) {
        serve(file, atomic_load(&file->state->seals_wanted));
        journal_remove(file);
    }
    tidy(attendant);
    if (atomic_load(&file->state->phase) == RING_PHASE_EXITING) {
        const uint64_t deadline =
            earlier(atomic_load(&file->state->exit_deadline), ring_now() + attendant->conf.exit_timeout_ns);

        (void)delivery_flush(delivery, deadline > EXIT_MARGIN_NS ? deadline - EXIT_MARGIN_NS : 0);
    }
    release_jvm(file);

    const uint64_t deadline = ring_now() + LINGER_NS;

    (void)delivery_flush(delivery, deadline);
    delivery_stop(delivery, deadline);
    return err;
}

static void discard(const struct attendant *attendant)
{
    journal_remove(attendant->file);
    release_jvm(attendant->file);
    /* What was recovered from other JVMs is in the store, and may as well be sent. */
    delivery_stop(attendant->journal.delivery, attendant->sending ? ring_now() + LINGER_NS : 0);
}

static int start(struct attendant *attendant)
{
    const struct ring_file *file = attendant->file;
    const struct ring_header *header = &file->header;
    const char *usual_dir = conf_find(span_of("ring.dir"))->initial;
    struct conf *conf = &attendant->conf;

    attendant->settings_edition = atomic_load(&file->settings->edition);
    (void)journal_read_settings(file, conf);
    attendant->journal = (struct journal){
        .file = file,
        .conf = conf,
        .delivery = delivery_new(conf, say_for_delivery, attendant),
        .symbols = native_symbols_new((pid_t)header->pid),
    };
    if (!attendant->journal.delivery || !attendant->journal.symbols)
        return -ENOMEM;
    identity_complete(file);
    report_start(&attendant->report, file);
    retention_start(&attendant->retention,
                    (struct retention_time){(int64_t)header->start_epoch_ns, (int64_t)header->start_time});
    start_watch(attendant);
    if (atomic_load(&file->state->phase) != RING_PHASE_RUNNING)
        return 0;
    attendant->oom_kills = cgroup_oom_kills("");

    const int err = native_tables_start(file, conf->store.dir, conf->store.access, room_ceiling_of(conf),
                                        conf->min_uptime_ns, &attendant->tables);

    if (err)
        say("native stacks are walked by frame pointers alone: cannot start a thread: %s", strerror(-err));
    attendant->schedule.failed = journal_resume(&attendant->journal) != 0;
    attendant->schedule.last_seal = earlier(attendant->journal.last.end_time, ring_now());
    attendant->schedule.has_sealed = attendant->journal.last.number > 0;
    (void)recover_find(conf->ring.dir, &attendant->ring_paths);
    /* If the agent fell back on another folder, dead JVMs' files may be what fills the usual one. */
    if (conf_source_of(conf, "ring.dir") == CONF_SOURCE_DEFAULT && strcmp(conf->ring.dir, usual_dir) != 0)
        (void)recover_find(usual_dir, &attendant->ring_paths);
    return 0;
}

int attend(const struct ring_file *file)
{
    /* The thread that watches the JVM outlasts this call. */
    static struct attendant attendant;
    struct ring_state *state = file->state;
    uint32_t phase;

    attendant.file = file;

    int err = start(&attendant);

    if (err)
        return err;
    for (;;) {
        const uint32_t bell = atomic_load(&state->exporter_bell);

        if (!attendant.watched && !ring_file_is_locked(file, RING_LOCK_JVM))
            note_death(&attendant);

        /* In this order, so that a dead JVM's phase is its last. */
        const bool dead = attendant.jvm_dead;

        phase = atomic_load(&state->phase);
        follow_settings(&attendant);
        if (dead || phase == RING_PHASE_EXITING || phase == RING_PHASE_DISCARDED)
            break;

        const uint64_t idle_until = take_turn(&attendant);

        report_status(&attendant.report, attendant.journal.delivery);
        ring_wait(&state->exporter_bell, bell, idle_until);
    }
    if (phase == RING_PHASE_DISCARDED || atomic_load(&state->starting))
        discard(&attendant);
    else
        err = see_off(&attendant);
    native_tables_stop(attendant.tables);
    /* The table in hand may have been put beside the ring file after that was removed. */
    if (!err)
        native_tables_remove_fallback(file);
    return err;
}
