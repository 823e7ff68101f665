#include "agent/main/run.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/base/guard/guard.h"
#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/main/agent_thread.h"
#include "agent/main/crash.h"
#include "agent/main/exporter.h"
#include "agent/main/identity.h"
#include "agent/main/settings.h"
#include "agent/main/sources.h"
#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "base/clock.h"
#include "base/machine.h"
#include "ring/control.h"

#define AGENT_THREAD_PATIENCE_NS (250 * NS_PER_MS)
/* The other threads run on meanwhile, which whoever set -XX:+ExitOnOutOfMemoryError does not want. */
#define OUT_OF_MEMORY_PATIENCE_NS (250 * NS_PER_MS)

static struct ring_file *file;
static _Atomic bool is_open;
static _Atomic pid_t exits_out_of_memory; /* the thread that does */

static int create_in(const char *dir, const struct conf *conf)
{
    const struct ring_plan plan = {conf->ring.size, conf->ring.names, machine_cpus(), .may_be_sparse = true};

    return ring_file_create(dir, &plan, &file);
}

static bool create_file(struct conf *conf)
{
    const char *temporary = getenv("TMPDIR");
    const bool chosen = conf_level_of(conf, "ring.dir") != CONF_LEVEL_DEFAULT;
    int err = create_in(conf->ring.dir, conf);

    if (err == -ENOENT && chosen && mkdir(conf->ring.dir, 0700) == 0)
        err = create_in(conf->ring.dir, conf);
    if (!err)
        return true;
    if (!temporary || temporary[0] != '/' || strlen(temporary) >= sizeof(conf->ring.dir))
        temporary = "/tmp";
    if (!chosen && create_in(temporary, conf) == 0) {
        say("cannot make the ring file in %s (%s), so it is in %s; set ring.dir to a tmpfs with room for it",
            conf->ring.dir, strerror(-err), temporary);
        (void)snprintf(conf->ring.dir, sizeof(conf->ring.dir), "%s", temporary);
        return true;
    }
    say("not profiling: cannot make a ring file of %llu KiB in %s: %s; set ring.dir to a writable tmpfs with room, or "
        "lower ring.size",
        (unsigned long long)(conf->ring.size + conf->ring.names) / 1024, conf->ring.dir, strerror(-err));
    return false;
}

static void discard(void)
{
    atomic_store(&file->state->phase, RING_PHASE_DISCARDED);
    (void)unlink(file->path);
    ring_bell(&file->state->exporter_bell);
}

static bool reserve_memory(void)
{
    int err = scratch_start(file, machine_cpus());

    if (!err)
        err = intern_start();
    if (!err)
        err = threads_start(&sources_observer);
    if (err)
        say("not profiling: cannot reserve the agent's tables: %s", strerror(-err));
    return !err;
}

/*
 * A child forked by native code would inherit the descriptor, and with it the lock that says that the JVM lives. On
 * tmpfs the mapping alone holds that lock; on an overlay it does not.
 */
static void drop_descriptor(void)
{
    struct statfs volume;

    if (fstatfs(file->fd, &volume) == 0 && volume.f_type == TMPFS_MAGIC) {
        close(file->fd);
        file->fd = -1;
    }
}

bool run_open(jvmtiEnv *jvmti, struct conf *conf)
{
    struct conf_printer printer;
    const struct conf_reporter reporter = conf_printer_start(&printer, say_line);

    (void)conf_resolve_store_dir(conf, false, &reporter);
    if (!create_file(conf))
        return false;
    atomic_store(&file->state->starting, 1);
    drop_descriptor();
    identity_publish(jvmti, conf, file);
    settings_publish(file);
    if (crash_note_forbids(conf) || !reserve_memory() || !exporter_start(file, settings_environment())) {
        discard();
        ring_file_close(file);
        return false;
    }
    guard_cover(file->mapping, file->header.file_size);
    atomic_store(&is_open, true);
    return true;
}

bool run_has_had_file(void)
{
    return file != NULL;
}

bool run_allocate(void)
{
    const int err = file->is_sparse ? ring_file_allocate(file) : 0;

    if (err)
        say("not profiling: cannot allocate %s: %s; set ring.dir to a tmpfs with room, or lower ring.size", file->path,
            strerror(-err));
    return !err;
}

void run_begin(void)
{
    atomic_store(&file->state->starting, 0);
}

void run_abandon(void)
{
    if (!atomic_exchange(&is_open, false))
        return;
    exporter_dismiss();
    discard();
}

/* A child forked by native code runs our hooks and our destructor too, and has no ring file. */
static bool is_in_this_process(void)
{
    return file && (uint32_t)getpid() == file->header.pid;
}

bool run_has_crashed(void)
{
    return atomic_load(&is_open) && guard_is_crashing() && is_in_this_process();
}

static void hand_over(uint64_t deadline, bool alone)
{
    atomic_store(&file->state->exit_deadline, deadline);
    atomic_store(&file->state->phase, RING_PHASE_EXITING);
    ring_bell(&file->state->exporter_bell);
    exporter_await(deadline, alone);
}

void run_close_out_of_memory(void)
{
    const uint64_t timeout = settings_exit_limits().timeout_ns;

    if (!atomic_load(&is_open) || !is_in_this_process() || run_has_crashed())
        return;
    atomic_store(&exits_out_of_memory, current_tid());
    if (!atomic_exchange(&is_open, false))
        return;
    /* The thread is inside the JVM and may hold its locks, so the sources are left as they are. */
    atomic_store(&file->state->end_detail, RING_END_OUT_OF_MEMORY);
    hand_over(ring_now() + (timeout < OUT_OF_MEMORY_PATIENCE_NS ? timeout : OUT_OF_MEMORY_PATIENCE_NS), false);
}

/* Without the agent the process would have been gone by now, with its own exit status. */
static void yield_to_out_of_memory(void)
{
    const pid_t other = atomic_load(&exits_out_of_memory);
    const struct timespec patience = timespec_from_ns(4 * OUT_OF_MEMORY_PATIENCE_NS);

    if (other && other != current_tid() && is_in_this_process())
        (void)nanosleep(&patience, NULL);
}

void run_close(void)
{
    const uint64_t now = ring_now();
    const struct exit_limits limits = settings_exit_limits();
    const uint64_t deadline = now + limits.timeout_ns;
    bool alone;

    yield_to_out_of_memory();
    if (!atomic_load(&is_open) || !is_in_this_process() || !atomic_exchange(&is_open, false))
        return;
    /* Some JDKs end their error report with exit(). Nothing more may be asked of such a JVM. */
    if (atomic_load(&file->state->phase) == RING_PHASE_CRASHED)
        return;
    jni_jobs_stop(now + AGENT_THREAD_PATIENCE_NS);
    /* A busy agent's thread still owns the sources and the exporter, but the window can be stored without them. */
    alone = agent_thread_stop(ring_now() + AGENT_THREAD_PATIENCE_NS);
    if (alone)
        sources_configure(NULL);
    if (atomic_load(&file->state->starting) || now - file->header.start_time < limits.min_uptime_ns) {
        discard();
        return;
    }
    sample_flush_lost();
    hand_over(deadline, alone);
    exporter_relay_messages();
}
