#include "agent/main/agent_thread.h"

#include <sys/prctl.h>

#include "agent/base/guard/guard.h"
#include "agent/base/pages.h"
#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/threads/discovery.h"
#include "agent/main/exporter.h"
#include "agent/main/process_list.h"
#include "agent/main/requests.h"
#include "agent/main/run.h"
#include "agent/main/settings.h"
#include "agent/main/sources.h"
#include "agent/sample/budget.h"
#include "agent/sample/renewal.h"
#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "agent/walk/native/native.h"
#include "agent/walk/self_check.h"
#include "base/clock.h"
#include "base/thread.h"
#include "ring/control.h"
#include "ring/ring.h"

#define LONGEST_SLEEP_NS (250 * NS_PER_MS)
#define DORMANT_SLEEP_NS (5 * NS_PER_S)
#define LIBRARY_CHECK_NS (30 * NS_PER_S)
#define STACK_SIZE (512UL * 1024)

enum agent_thread_state {
    AGENT_THREAD_RESTING,
    AGENT_THREAD_WORKING,
    AGENT_THREAD_STOPPED,
};

static _Atomic uint32_t state;
static _Atomic bool stopping;

/* For a counter that has one writer and mirrors a clock. */
static void follow_clock(enum ring_counter counter, clockid_t clock, uint64_t *last)
{
    const uint64_t now = clock_ns(clock);

    if (now > *last)
        ring_count(ring_file, counter, now - *last);
    *last = now > *last ? now : *last;
}

static uint64_t process_cpu;

static void beat(uint64_t now)
{
    atomic_store(&ring_file->state->epoch_offset, (int64_t)(clock_ns(CLOCK_REALTIME) - ring_now()));
    atomic_store(&ring_file->state->heartbeat, now);
    follow_clock(RING_COUNTER_PROCESS_CPU_NS, CLOCK_PROCESS_CPUTIME_ID, &process_cpu);
}

static void alert_exporter(void)
{
    static uint32_t tables_announced;
    const uint32_t tables_wanted = atomic_load(&ring_file->state->tables_wanted);

    if (tables_wanted != tables_announced || ring_half_full(ring_file))
        ring_bell(&ring_file->state->exporter_bell);
    tables_announced = tables_wanted;
}

/* Not at once, so that a JVM that is gone in a moment does not pay for it. */
static void prefault(uint64_t now)
{
    static bool done;

    if (done || now - ring_file->header.start_time < LONGEST_SLEEP_NS)
        return;
    done = true;
    pages_prefault_hashed();
    intern_prefault(scratch_generation());
    pages_prefault(ring_file->mapping, ring_file->header.file_size);
}

static void measure_memory(uint64_t now)
{
    static uint64_t next;

    if (now < next || !conf_sends(settings(), CONF_METRICS))
        return;
    next = now + settings()->window_ns / 2;
    atomic_store(&ring_file->state->resident_kib, (uint32_t)(pages_resident() / 1024));
}

/* Return: whether stacks can still be walked. Once they cannot, it stops the sources and says why. */
static bool tend_guard(void)
{
    static enum guard_state before = GUARD_OPEN;
    const enum guard_state guard = guard_tend();

    if (guard == GUARD_DISPLACED && before != guard) {
        sources_configure(NULL);
        say("profiling has stopped: native libraries have replaced the handler of SIGSEGV in a way that the agent "
            "cannot follow; preload the JDK's libjsig.so");
    } else if (guard == GUARD_TRUNCATED && before != guard) {
        sources_configure(NULL);
        run_abandon();
        say("profiling has stopped: another process has truncated %s; keep it away from ring.dir", ring_file->path);
    }
    if (guard > GUARD_DISPLACED)
        atomic_store(&stopping, true);
    before = guard;
    return guard == GUARD_OPEN;
}

static void tend_self_check(void)
{
    const char *failure = guard_ready() ? walk_self_check_finish() : NULL;

    if (!failure)
        return;
    sources_configure(NULL);
    run_abandon();
    say("profiling has stopped: the stack walker failed its check on this JVM (%s); try a newer ringprof", failure);
    atomic_store(&stopping, true);
}

/* Without news it only lets go of unloaded libraries' tables, and the check of each library is not free. */
static void tend_libraries(uint64_t now)
{
    static uint64_t next;

    if ((now >= next || native_has_news()) && guard_ready()) {
        next = now + LIBRARY_CHECK_NS;
        native_tend(scratch_drained);
    }
}

/* Return: when there is next something to do. */
static uint64_t work(uint64_t now)
{
    static uint64_t next_second;
    static uint64_t next_chores;
    static uint64_t own_cpu;
    const bool can_walk = tend_guard();
    const bool is_new_second = now >= next_second;
    uint64_t next;

    if (atomic_load(&stopping))
        return now;
    /* First, since a source goes by its reading of the process's clock. */
    if (is_new_second)
        beat(now);
    requests_tend(ring_file);
    if (settings_tend(ring_file, now) && can_walk)
        sources_configure(settings());
    renewal_tend(sources_carry_names);
    tend_libraries(now);
    next = sources_tend(now);
    jni_jobs_tend();
    alert_exporter();
    exporter_relay_messages();
    if (now >= next_chores) {
        next_chores = now + LONGEST_SLEEP_NS * 3 / 4;
        prefault(now);
        discovery_tend(now);
        sample_flush_lost();
        exporter_tend(now);
    }
    if (is_new_second) {
        next_second = now + NS_PER_S - LONGEST_SLEEP_NS / 2;
        follow_clock(RING_COUNTER_COST_THREAD_NS, CLOCK_THREAD_CPUTIME_ID, &own_cpu);
        budget_tend(settings(), now);
        measure_memory(now);
        process_list_tend();
        tend_self_check();
    }

    const bool is_dormant = settings_are_dormant() && jni_jobs_are_done();
    const uint64_t latest = now + (is_dormant ? DORMANT_SLEEP_NS : LONGEST_SLEEP_NS * budget_chore_slowdown());

    return next < latest ? next : latest;
}

static void *run(void *unused)
{
    _Atomic uint32_t *bell = &ring_file->state->agent_bell;

    (void)unused;
    agent_thread_set_here();
    (void)prctl(PR_SET_NAME, "ringprof");
    for (;;) {
        const uint32_t rung = atomic_load(bell);
        uint32_t resting = AGENT_THREAD_RESTING;
        uint64_t next;

        if (atomic_load(&stopping) || !atomic_compare_exchange_strong(&state, &resting, AGENT_THREAD_WORKING))
            return NULL;
        next = work(ring_now());
        atomic_store(&state, AGENT_THREAD_RESTING);
        if (atomic_load(&stopping))
            ring_wake(&state);
        ring_wait(bell, rung, next);
    }
}

int agent_thread_start(void)
{
    /* It takes none of the application's signals, only the faults of its own guarded reads. */
    return thread_start((struct thread_plan){.run = run, .stack_size = STACK_SIZE, .blocks_signals = true}, NULL);
}

bool agent_thread_stop(uint64_t deadline)
{
    uint32_t resting = AGENT_THREAD_RESTING;

    atomic_store(&stopping, true);
    while (!atomic_compare_exchange_strong(&state, &resting, AGENT_THREAD_STOPPED)) {
        if (ring_now() >= deadline)
            return false;
        ring_wait(&state, AGENT_THREAD_WORKING, deadline);
        resting = AGENT_THREAD_RESTING;
    }
    beat(ring_now());
    return true;
}
