/* CPU samples: which engine makes their signals, and how often. */
#include <errno.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/sample/budget.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/sample.h"
#include "agent/sample/source.h"
#include "agent/sources/cpu/engine.h"
#include "base/clock.h"
#include "base/machine.h"

#define SHORTEST_PERIOD_NS (100 * NS_PER_US)
#define LOOK_NS (50 * NS_PER_MS)
#define RETUNE_NS (NS_PER_S / 2)

/* All but the period is guarded by the thread table's lock. */
static _Atomic uint64_t period_ns;
static const struct engine *engine; /* NULL while off */
static const struct engine *chosen;
static struct conf_throttle throttle;
static int attach_error;
static bool from_the_start; /* whether sampling has been on since the JVM began, so that no CPU time predates it */

uint64_t cpu_period(void)
{
    return atomic_load_explicit(&period_ns, memory_order_relaxed);
}

static void attach(struct thread *thread, bool own)
{
    const uint64_t used = from_the_start && !own ? thread_cpu_time(thread) : 0;
    const int err = engine->attach ? engine->attach(thread, own) : 0;

    /* These two mean that the thread has just ended. */
    if (err && err != -ESRCH && err != -EINVAL) {
        ring_count(ring_file, RING_COUNTER_THREADS_UNSAMPLED, 1);
        attach_error = err;
    }
    if (used && !err && engine->attach)
        sample_write_mark(thread, RING_SAMPLE_CPU, used, RING_MARK_BEFORE_SAMPLING);
}

static void thread_added(struct thread *thread, bool own)
{
    if (engine)
        attach(thread, own);
}

static void thread_removed(struct thread *thread)
{
    if (engine && engine->detach)
        engine->detach(thread);
}

static void stop_engine(void)
{
    for (uint32_t i = 0; i < threads_slot_count(); i++)
        if (thread_slot(i)->tid)
            thread_removed(thread_slot(i));
    if (engine && engine->stop)
        engine->stop();
    engine = NULL;
}

static int try_engine(const struct engine *candidate)
{
    const int err = candidate->start();

    if (err)
        return err;
    engine = candidate;
    attach_error = 0;
    for (uint32_t i = 0; i < threads_slot_count() && !attach_error; i++)
        if (thread_slot(i)->tid)
            attach(thread_slot(i), false);
    return attach_error;
}

/* No engine but timers is chosen for the user, since the others can disturb the application. Timers never give up. */
static const struct engine *give_up(const struct engine *failed, int err)
{
    stop_engine();
    if (failed == &perf_engine)
        say("cpu.engine=perf cannot be used (%s), so timers are; it needs perf_event_open, with "
            "kernel.perf_event_paranoid at 2 or less, and a descriptor for each thread",
            strerror(-err));
    else
        say("cpu.engine=itimer cannot be used (%s), so timers are", strerror(-err));
    return &timer_engine;
}

static void start_engine(void)
{
    for (int err; (err = try_engine(chosen)) != 0; from_the_start = false)
        chosen = give_up(chosen, err);
}

/* A rate is shared by as many threads as have been running at once, and is never exceeded on their account. */
static uint64_t wanted_period(double busy_cpus)
{
    double period = (double)throttle.value;

    if (throttle.kind == CONF_THROTTLE_RATE)
        period = NS_PER_S * (busy_cpus > 1 ? busy_cpus : 1) / period;
    period *= budget_slowdown();
    return period > SHORTEST_PERIOD_NS ? (uint64_t)period / NS_PER_US * NS_PER_US : SHORTEST_PERIOD_NS;
}

static void publish(void)
{
    if (!engine)
        atomic_store(&period_ns, 0);
    atomic_store(&ring_file->state->cpu_period_ns, cpu_period());
    atomic_store(&ring_file->state->engine, engine ? engine->id : RING_ENGINE_NONE);
}

static void set_period(uint64_t period)
{
    if (atomic_exchange(&period_ns, period) != period && engine && engine->retune)
        engine->retune();
}

static void load(const struct conf *conf)
{
    from_the_start = conf->cpu.enabled;
}

static const struct engine *engine_for(enum conf_engine choice)
{
    if (choice == CONF_ENGINE_PERF)
        return &perf_engine;
    return choice == CONF_ENGINE_ITIMER ? &itimer_engine : &timer_engine;
}

static void configure(const struct conf *conf)
{
    static bool has_chosen;
    const bool on = conf && conf->cpu.enabled;
    bool changed;

    threads_lock();
    changed = on && (throttle.kind != conf->cpu.throttle.kind || throttle.value != conf->cpu.throttle.value);
    /* Starting afresh makes a shorter period hold at once, rather than from each thread's next sample. */
    if (engine && (!on || changed)) {
        stop_engine();
        from_the_start = false;
    }
    if (on && !engine) {
        chosen = has_chosen ? chosen : engine_for(conf->cpu.engine);
        has_chosen = true;
        throttle = conf->cpu.throttle;
        set_period(wanted_period(machine_cpus()));
        start_engine();
    }
    publish();
    threads_unlock();
}

/* Whether or not a later handler passes signals on, ours would disturb its counts, so we leave it the signal. */
static void give_way(void)
{
    const bool timers_lost = interrupt_lost_timer_signal();
    const bool sigprof_lost = engine == &itimer_engine && !interrupt_has_sigprof();

    for (uint32_t i = 0; timers_lost && i < threads_slot_count(); i++)
        if (thread_slot(i)->tid)
            thread_timer_delete(thread_slot(i), TIMER_FOR_WALL);
    if (!sigprof_lost && !(timers_lost && engine && engine != &itimer_engine))
        return;
    if (sigprof_lost)
        say("a library has taken SIGPROF, so CPU samples now come from a timer for each thread");
    stop_engine();
    chosen = sigprof_lost ? &timer_engine : chosen;
    from_the_start = false;
    start_engine();
    publish();
}

static uint64_t tend(uint64_t now)
{
    static uint64_t last_look;
    static uint64_t last_time;
    static uint64_t last_cpu;
    double busy = 0;
    uint64_t wanted;

    if (now - last_look >= LOOK_NS) {
        last_look = now;
        threads_lock();
        give_way();
        threads_unlock();
    }
    if (!cpu_period() || now - last_time < RETUNE_NS)
        return SOURCE_IDLE;
    if (throttle.kind == CONF_THROTTLE_RATE) {
        const uint64_t cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

        busy = last_cpu ? (double)(cpu - last_cpu) / (double)(now - last_time) : machine_cpus();
        busy = busy < machine_cpus() ? busy : machine_cpus();
        last_cpu = cpu;
    }
    last_time = now;
    wanted = wanted_period(busy);
    threads_lock();
    /* Each change costs every running thread a system call, so small ones wait. */
    if (wanted == throttle.value || wanted * 16 > cpu_period() * 17 || wanted * 16 < cpu_period() * 15)
        set_period(wanted);
    if (attach_error) {
        chosen = give_up(engine, attach_error);
        attach_error = 0;
        from_the_start = false;
        start_engine();
    }
    if (engine && engine->tend)
        engine->tend();
    publish();
    threads_unlock();
    return SOURCE_IDLE;
}

const struct source cpu_source = {
    .load = load,
    .configure = configure,
    .tend = tend,
    .thread_added = thread_added,
    .thread_removed = thread_removed,
};
