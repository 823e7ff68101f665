#include "agent/main/agent_thread.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agent/base/guard/guard.h"
#include "agent/base/pages.h"
#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/threads/discovery.h"
#include "agent/main/budget.h"
#include "agent/main/exporter.h"
#include "agent/main/process_list.h"
#include "agent/main/requests.h"
#include "agent/main/run.h"
#include "agent/main/settings.h"
#include "agent/main/source.h"
#include "agent/sample/renewal.h"
#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "agent/walk/native/native.h"
#include "base/clock.h"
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
static _Atomic uintptr_t keeper;

bool agent_thread_is_here(void)
{
    return atomic_load(&keeper) == (uintptr_t)pthread_self();
}

/* For a counter that has one writer and mirrors a clock. */
static void follow_clock(enum ring_counter counter, clockid_t clock, uint64_t *last)
{
    const uint64_t now = clock_ns(clock);

    if (now > *last)
        ring_count(recording, counter, now - *last);
    *last = now > *last ? now : *last;
}

static uint64_t process_cpu;

static void beat(uint64_t now)
{
    atomic_store(&recording->state->epoch_offset, (int64_t)(clock_ns(CLOCK_REALTIME) - ring_now()));
    atomic_store(&recording->state->heartbeat, now);
    follow_clock(RING_COUNTER_PROCESS_CPU_NS, CLOCK_PROCESS_CPUTIME_ID, &process_cpu);
}

static void alert_exporter(void)
{
    static uint32_t tables_announced;
    const uint32_t tables_wanted = atomic_load(&recording->state->tables_wanted);

    if (tables_wanted != tables_announced || ring_half_full(recording))
        ring_bell(&recording->state->exporter_bell);
    tables_announced = tables_wanted;
}

/* Not at once, so that a JVM that is gone in a moment does not pay for it. */
static void prefault(uint64_t now)
{
    static bool done;

    if (done || now - recording->header.start_time < LONGEST_SLEEP_NS)
        return;
    done = true;
    pages_prefault_hashed();
    intern_prefault(scratch_generation());
    pages_prefault(recording->mapping, recording->header.file_size);
}

static void measure_memory(uint64_t now)
{
    static uint64_t next;

    if (now < next || !conf_sends(settings(), CONF_METRICS))
        return;
    next = now + settings()->window_ns / 2;
    atomic_store(&recording->state->resident_kib, (uint32_t)(pages_resident() / 1024));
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
        say("profiling has stopped: another process has truncated %s; keep it away from ring.dir", recording->path);
    }
    if (guard > GUARD_DISPLACED)
        atomic_store(&stopping, true);
    before = guard;
    return guard == GUARD_OPEN;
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
    uint64_t next;

    if (atomic_load(&stopping))
        return now;
    requests_tend(recording);
    if (settings_tend(recording, now) && can_walk)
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
    if (now >= next_second) {
        next_second = now + NS_PER_S - LONGEST_SLEEP_NS / 2;
        beat(now);
        follow_clock(RING_COUNTER_COST_THREAD_NS, CLOCK_THREAD_CPUTIME_ID, &own_cpu);
        budget_tend(settings(), now);
        measure_memory(now);
        process_list_tend();
    }

    const uint64_t latest = now + (settings_are_dormant() && jni_jobs_are_done() ? DORMANT_SLEEP_NS : LONGEST_SLEEP_NS);

    return next < latest ? next : latest;
}

static void *run(void *unused)
{
    _Atomic uint32_t *bell = &recording->state->agent_bell;

    (void)unused;
    atomic_store(&keeper, (uintptr_t)pthread_self());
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
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t blocked;
    sigset_t before;
    int err = pthread_attr_init(&attributes);

    if (err)
        return -err;
    /* It takes none of the application's signals, only the faults of its own guarded reads. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    (void)pthread_attr_setstacksize(&attributes, STACK_SIZE);
    err = pthread_create(&thread, &attributes, run, NULL);
    /* A library with much thread-local storage can leave too little of a small stack. */
    if (err)
        err = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -err;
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
