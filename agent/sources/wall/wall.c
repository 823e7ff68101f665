/* Wall samples: where each Java thread is, whether it runs or waits. Here is when to visit which, at what weight. */

#include "agent/base/mix.h"
#include "agent/jvm/heap/unmounted.h"
#include "agent/sample/budget.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/source.h"
#include "agent/sources/wall/blame.h"
#include "agent/sources/wall/virtual.h"
#include "agent/sources/wall/visit.h"
#include "base/clock.h"

/* With more threads than this allows, each round visits the next of them in turn and weighs them up. */
#define VISITS_PER_SECOND 800
#define FEWEST_VISITS_PER_ROUND 16
#define RATE_ROUND_NS (100 * NS_PER_MS)
/* After a long stop of the whole process, nobody knows where its threads were. */
#define LONGEST_ROUNDS 100

static bool on;
static bool has_rounds; /* the lock profile needs them too, for virtual threads */
static struct conf_throttle throttle;
static uint64_t last_round;
static uint64_t next_round;

struct round_plan {
    uint64_t interval;
    uint32_t visits;
};

static struct round_plan plan_round(void)
{
    struct round_plan plan = {throttle.value, (uint32_t)(throttle.value * VISITS_PER_SECOND / NS_PER_S)};

    if (throttle.kind == CONF_THROTTLE_RATE) {
        plan.visits = (uint32_t)((throttle.value * RATE_ROUND_NS + NS_PER_S - 1) / NS_PER_S);
        plan.interval = plan.visits * NS_PER_S / throttle.value;
    } else if (plan.visits < FEWEST_VISITS_PER_ROUND) {
        plan.visits = FEWEST_VISITS_PER_ROUND;
    }
    plan.interval = (uint64_t)((double)plan.interval * budget_slowdown());
    return plan;
}

static bool is_java(const struct thread *thread)
{
    return atomic_load_explicit(&thread->java_thread, memory_order_relaxed) != 0;
}

static void make_round(uint64_t now, struct round_plan plan)
{
    static uint32_t cursor;
    const uint32_t slots = threads_slot_count();
    const uint32_t threads = threads_java_count();
    const uint64_t longest = LONGEST_ROUNDS * plan.interval;
    uint64_t weight = now - last_round < longest ? now - last_round : longest;
    uint32_t visits = plan.visits;

    if (threads > visits)
        weight = weight * threads / visits;
    if (visit_begin(now, weight, plan.interval)) {
        for (uint32_t seen = 0; seen < slots && visits; seen++) {
            cursor = cursor + 1 < slots ? cursor + 1 : 0;
            if (is_java(thread_slot(cursor))) {
                visit(thread_slot(cursor));
                visits--;
            }
        }
        visit_end();
        last_round = now;
    }
}

static void schedule(uint64_t now, uint64_t interval)
{
    /* Uneven, so that the rounds cannot keep step with a program's own rhythm. */
    next_round = now + interval * 3 / 4 + random_below(interval / 2, now);
    if (on)
        atomic_store(&ring_file->state->wall_period_ns, interval);
}

static uint64_t tend(uint64_t now)
{
    if (!has_rounds)
        return SOURCE_IDLE;
    if (now >= next_round) {
        const struct round_plan plan = plan_round();

        if (on)
            make_round(now, plan);
        virtual_ask(now, plan.visits, LONGEST_ROUNDS * plan.interval);
        schedule(now, plan.interval);
    }

    const uint64_t unfinished = virtual_tend(now);

    blame_settle(now);

    /* A JVM without virtual threads is not woken for the lock profile's sake. */
    if (!on && !virtual_threads_are_used())
        return SOURCE_IDLE;
    return unfinished < next_round ? unfinished : next_round;
}

static void thread_removed(struct thread *thread)
{
    thread_timer_delete(thread, TIMER_FOR_WALL);
    visit_settle(thread);
}

static void configure(const struct conf *conf)
{
    const bool was_on = on;

    on = conf && conf->wall.enabled;
    has_rounds = conf && (on || conf->lock.enabled);
    virtual_configure(conf);
    if (conf)
        throttle = conf->wall.throttle;
    if (on) {
        /* A repeat has the link that its first sample had, and links may just have been turned on or off. */
        for (uint32_t i = 0; i < threads_slot_count(); i++)
            thread_slot(i)->wall.stack = 0;
        last_round = was_on ? last_round : ring_now();
        schedule(last_round, plan_round().interval);
    } else if (was_on) {
        atomic_store(&ring_file->state->wall_period_ns, 0);
        threads_lock();
        for (uint32_t i = 0; i < threads_slot_count(); i++)
            if (thread_slot(i)->tid)
                thread_removed(thread_slot(i));
        threads_unlock();
    }
}

const struct source wall_source = {.configure = configure, .tend = tend, .thread_removed = thread_removed};
