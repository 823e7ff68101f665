/*
 * A holder that is not running is walked from here. One that is may have let go by its next signal, so the time becomes
 * the lock's debt, which the first thread pays that a signal finds holding it.
 */
#include "agent/sources/wall/blame.h"

#include "agent/jvm/heap/unmounted.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/sample/holders.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/link.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/sample.h"
#include "agent/sample/source.h"
#include "agent/sample/stillness.h"
#include "agent/sources/wall/deadlock.h"
#include "agent/sources/wall/glimpse.h"
#include "agent/sources/wall/seek.h"
#include "agent/walk/intern.h"

#define DEBT_PATIENCE_NS (2 * NS_PER_S)
#define NOMINAL_WAIT_NS (100 * NS_PER_MS)

enum {
    MOST_LOCKS = 16, /* in a round; each takes a look at every thread */
    MOST_DEBTS = 16,
};

static _Atomic bool is_wanted, is_understood;

static struct contended {
    struct lock lock;
    uint64_t weight;
    bool has_path;
    struct path path; /* to one of its waiters */
} contended[MOST_LOCKS];
static uint32_t contended_count;
static uint64_t unplaced; /* the weight of locks that found no room, or could not be read */

/* The agent's thread changes `lock` only while `weight` is 0. */
static struct debt {
    _Atomic uint64_t weight;
    struct lock lock;
    uint64_t since;
} debts[MOST_DEBTS];
static _Atomic uint32_t debts_in_use; /* none is at or above this */

static bool is_on(void)
{
    return atomic_load(&is_wanted) && atomic_load(&is_understood);
}

static void write_blame(struct scratch *scratch, struct thread *thread, const struct lock *lock, uint64_t weight)
{
    const uint64_t each = weight < NOMINAL_WAIT_NS ? weight : NOMINAL_WAIT_NS;
    const struct sample sample = {
        .kind = RING_SAMPLE_BLAME,
        .time = ring_now(),
        .weight = weight,
        .subject = lock->class ? intern_text(scratch, class_name(lock->class)) : 0,
        .lock.address = lock->address,
        .tally = {weight / each, each},
    };

    sample_write(scratch, thread, &sample);
    ring_count(ring_file, RING_COUNTER_SAMPLES_BLAME, 1);
}

static void write_unknown(struct scratch *scratch, const struct lock *lock, uint64_t weight)
{
    if (!weight)
        return;
    scratch_clear_stack(scratch);
    scratch_mark(scratch, RING_MARK_NO_HOLDER);
    write_blame(scratch, NULL, lock, weight);
}

/* Context: signal handler, with the thread's stack in the scratch. */
static void pay_debts(struct scratch *scratch, struct thread *thread)
{
    const uintptr_t java_thread = atomic_load_explicit(&thread->java_thread, memory_order_relaxed);
    const uint64_t id = scratch->virtual_thread ? scratch->virtual_thread : thread->java_id;
    uint32_t collections;

    for (struct debt *debt = debts; debt < debts + atomic_load_explicit(&debts_in_use, memory_order_relaxed); debt++) {
        /* (A) Acquire, pairs with (B): the lock is the one that this weight is for. */
        uint64_t weight = atomic_load_explicit(&debt->weight, memory_order_acquire);
        const struct lock lock = debt->lock;

        if (weight && heap_begin(&collections) && holder_is(lock_holder(&lock), java_thread, id) &&
            heap_unmoved(collections) && atomic_compare_exchange_strong(&debt->weight, &weight, 0))
            write_blame(scratch, thread, &lock, weight);
    }
}

static bool add_debt(const struct contended *entry, uint64_t now)
{
    struct debt *chosen = NULL;

    for (struct debt *debt = debts + MOST_DEBTS; debt-- > debts;) {
        if (!atomic_load(&debt->weight)) {
            chosen = debt;
        } else if (debt->lock.address == entry->lock.address) {
            if (!atomic_fetch_add(&debt->weight, entry->weight))
                debt->since = now;
            return true;
        }
    }
    if (!chosen)
        return false;
    chosen->lock = entry->lock;
    chosen->since = now;
    /* (B) Release, pairs with (A). */
    atomic_store_explicit(&chosen->weight, entry->weight, memory_order_release);
    if (atomic_load(&debts_in_use) <= (uint32_t)(chosen - debts))
        atomic_store(&debts_in_use, (uint32_t)(chosen - debts) + 1);
    return true;
}

static void write_off_debts(struct scratch *scratch, uint64_t before)
{
    uint32_t in_use = 0;

    for (uint32_t i = 0; i < atomic_load(&debts_in_use); i++) {
        if (debts[i].since < before)
            write_unknown(scratch, &debts[i].lock, atomic_exchange(&debts[i].weight, 0));
        in_use = atomic_load(&debts[i].weight) ? i + 1 : in_use;
    }
    atomic_store(&debts_in_use, in_use);
}

/* Return: the lock's entry if it is new in this round. */
static struct contended *add_wait(const struct lock *lock, uint64_t weight)
{
    for (struct contended *entry = contended; entry < contended + contended_count; entry++) {
        if (entry->lock.address == lock->address) {
            entry->weight += weight;
            return NULL;
        }
    }
    if (contended_count == MOST_LOCKS) {
        unplaced += weight;
        return NULL;
    }

    struct contended *entry = &contended[contended_count++];

    entry->lock = *lock;
    entry->weight = weight;
    entry->has_path = false;
    return entry;
}

bool blame_note(struct thread *waiter, uint64_t weight)
{
    uint32_t collections;
    struct lock lock;

    /* It is asked again in the next round. */
    if (!is_on() || !heap_begin(&collections))
        return true;
    if (!thread_awaits(waiter, &lock))
        return !heap_unmoved(collections);

    struct contended *entry = add_wait(&lock, weight);

    if (entry && !lock.is_monitor)
        entry->has_path = lock_path_from(&entry->path, atomic_load(&waiter->java_thread));
    return true;
}

void blame_note_unmounted(const struct path *waiter, const struct lock *lock, uint64_t weight)
{
    struct contended *entry = is_on() ? add_wait(lock, weight) : NULL;

    if (entry && !lock->is_monitor) {
        entry->path = *waiter;
        entry->has_path = true;
    }
}

static bool blame_still_holder(struct scratch *scratch, const struct contended *entry, struct thread *thread)
{
    struct stillness stillness;

    if (!stillness_begin(thread, &stillness) || !stillness_walk(scratch, &stillness) ||
        !holder_is_thread(lock_holder(&entry->lock), thread))
        return false;
    link_capture(scratch, thread);
    if (!stillness_holds(scratch, thread, &stillness))
        return false;
    write_blame(scratch, thread, &entry->lock, entry->weight);
    deadlock_look(scratch, thread, thread->java_id);
    return true;
}

static bool blame_unmounted_holder(struct scratch *scratch, struct contended *entry)
{
    if (glimpse_prepare() != GLIMPSE_READY)
        return false;

    const uint64_t id = entry->has_path ? lock_holder(&entry->lock).value : seek_holder(&entry->lock, &entry->path);

    if (entry->has_path)
        lock_step_to_holder(&entry->path);
    if (!id || !glimpse_read(scratch, &entry->path, &(struct unmounted){.id = id}) ||
        !seek_confirm(&entry->lock, &entry->path, id))
        return false;
    scratch->virtual_thread = id;
    write_blame(scratch, NULL, &entry->lock, entry->weight);
    deadlock_look(scratch, NULL, id);
    return true;
}

/* Between two holders a lock is free for a moment. One that readers share names nobody for as long as they have it. */
static bool is_exclusive(const struct lock *lock)
{
    return lock->is_monitor || symbol_starts_with(class_name(lock->class), "java/util/concurrent/locks/ReentrantLock$");
}

static bool blame_holder(struct scratch *scratch, struct contended *entry, uint64_t now)
{
    const struct holder holder = lock_holder(&entry->lock);
    struct thread *thread = holder_find(holder);

    if (thread)
        return blame_still_holder(scratch, entry, thread) || add_debt(entry, now);
    if (holder.kind != HOLDER_NONE && blame_unmounted_holder(scratch, entry))
        return true;

    const struct holder again = lock_holder(&entry->lock);

    /* A holder that stays out of reach would leave its debt to the next one. */
    if (holder.kind != HOLDER_NONE && again.kind == holder.kind && again.value == holder.value && !holder_find(again))
        return false;
    return is_exclusive(&entry->lock) && add_debt(entry, now);
}

void blame_settle(uint64_t now)
{
    struct scratch *scratch = contended_count || unplaced || atomic_load(&debts_in_use) ? scratch_claim() : NULL;

    if (scratch) {
        write_off_debts(scratch, now - DEBT_PATIENCE_NS);
        for (struct contended *entry = contended; entry < contended + contended_count; entry++)
            if (!blame_holder(scratch, entry, now))
                write_unknown(scratch, &entry->lock, entry->weight);
        write_unknown(scratch, &(struct lock){0}, unplaced);
        scratch_release(scratch);
    }
    contended_count = 0;
    unplaced = 0;
    if (is_on())
        deadlock_tend(now);
}

static void learn(JNIEnv *jni)
{
    if (jni_jobs_exiting())
        return;
    if (!locks_start(jni)) {
        obstacle_keep(OBSTACLE_HOLDERS,
                      "this JVM's locks or heap cannot be read, so holders and deadlocks are not found");
        return;
    }
    atomic_store(&interrupt_hooks.walked, pay_debts);
    atomic_store(&is_understood, true);
    source_publish(RING_SOURCE_BLAME, is_on());
}

static void configure(const struct conf *conf)
{
    static struct jni_job learning = {.run = learn};
    static bool was_ever_on;
    const bool on = conf && conf->blame.enabled && conf->wall.enabled;
    struct scratch *scratch = !on && atomic_load(&debts_in_use) ? scratch_claim() : NULL;

    atomic_store(&is_wanted, on);
    source_publish(RING_SOURCE_BLAME, is_on());
    if (on && !was_ever_on) {
        was_ever_on = true;
        jni_job_run(&learning);
    }
    if (scratch) {
        write_off_debts(scratch, UINT64_MAX);
        scratch_release(scratch);
    }
    if (!on)
        atomic_store(&ring_file->state->deadlocked_threads, 0);
}

const struct source blame_source = {.configure = configure};
