#include "agent/jvm/threads/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/base/pages.h"
#include "base/clock.h"
#include "base/utf8.h"
#include <string.h>

enum {
    DEPARTURES_KEPT = 256,
};

/* An ending thread is still listed by the kernel for a moment after it has left the table. */
#define DEPARTURE_NS (2 * NS_PER_S)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t own_slot;
static const struct thread_observer *observer;
static struct thread *slots;
static _Atomic pid_t *tids; /* the slots' ids again, close together for searching */
static _Atomic uint32_t slot_count;
static uint32_t first_free; /* index + 1, or 0 */
static uint32_t thread_count;
static _Atomic uint32_t found_count;
static _Atomic uint32_t java_count;
static pid_t process;
static _Atomic uintptr_t agent_thread;

static struct {
    pid_t tid;
    uint64_t time;
} departures[DEPARTURES_KEPT];
static uint32_t departure_count;

pid_t current_tid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

void agent_thread_set_here(void)
{
    atomic_store(&agent_thread, (uintptr_t)pthread_self());
}

bool agent_thread_is_here(void)
{
    return atomic_load(&agent_thread) == (uintptr_t)pthread_self();
}

void threads_lock(void)
{
    pthread_mutex_lock(&lock);
}

void threads_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

uint32_t threads_count(void)
{
    return thread_count;
}

uint32_t threads_java_count(void)
{
    return atomic_load(&java_count);
}

void thread_set_java(struct thread *thread, uintptr_t java_thread)
{
    const uintptr_t before = atomic_exchange(&thread->java_thread, java_thread);

    /* It may have ended with a scope open. */
    if (!java_thread)
        thread->trace.valid = 0;
    atomic_fetch_add(&java_count, (uint32_t)((java_thread != 0) - (before != 0)));
}

void thread_set_java_name(struct thread *thread, uint64_t java_id, const char *name)
{
    size_t length = strnlen(name, THREAD_NAME_SIZE);

    /* Cut between characters. */
    while (length && utf8_continues(name[length]))
        length--;
    /* (R) Sequentially consistent, pairs with (S): a reader sees an odd or changed edition around any of this. */
    atomic_fetch_add(&thread->edition, 1);
    atomic_thread_fence(memory_order_release);
    thread->java_id = java_id;
    thread->name_length = (uint8_t)length;
    memcpy(thread->name, name, length);
    atomic_fetch_add(&thread->edition, 1);
}

uint32_t threads_slot_count(void)
{
    return atomic_load_explicit(&slot_count, memory_order_acquire);
}

struct thread *thread_slot(uint32_t index)
{
    return &slots[index];
}

uint32_t thread_index(const struct thread *thread)
{
    return (uint32_t)(thread - slots);
}

struct thread *thread_find(pid_t tid)
{
    const uint32_t count = threads_slot_count();

    for (uint32_t i = 0; i < count; i++)
        if (atomic_load_explicit(&tids[i], memory_order_acquire) == tid)
            return &slots[i];
    return NULL;
}

static struct thread *add(pid_t tid, bool found, bool just_started)
{
    const uint32_t index = first_free ? first_free - 1 : atomic_load(&slot_count);
    struct thread *thread = &slots[index];

    if (index == MAX_THREADS)
        return NULL;
    first_free = thread->next_free;
    thread->tid = tid;
    thread->found = found;
    thread->next_free = 0;
    thread->names_asked = 0;
    atomic_store(&thread->cpu.timer, THREAD_NO_TIMER);
    atomic_store(&thread->wall.timer, THREAD_NO_TIMER);
    thread_set_java_name(thread, 0, "");
    atomic_store(&tids[index], tid);
    if (index == atomic_load(&slot_count))
        atomic_store(&slot_count, index + 1);
    thread_count++;
    found_count += found;
    observer->added(thread, just_started);
    return thread;
}

static bool has_just_left(pid_t tid)
{
    const uint64_t now = ring_now();

    for (size_t i = 0; i < DEPARTURES_KEPT; i++)
        if (departures[i].tid == tid && now - departures[i].time < DEPARTURE_NS)
            return true;
    return false;
}

struct thread *thread_add_found(pid_t tid)
{
    return has_just_left(tid) ? NULL : add(tid, true, false);
}

void thread_remove(struct thread *thread)
{
    const uint32_t departure = departure_count++ % DEPARTURES_KEPT;

    observer->removed(thread);
    departures[departure].tid = thread->tid;
    departures[departure].time = ring_now();
    thread_set_java(thread, 0);
    atomic_store(&tids[thread_index(thread)], 0);
    atomic_fetch_add(&thread->edition, 2);
    thread->tid = 0;
    thread->next_free = first_free;
    first_free = thread_index(thread) + 1;
    thread_count--;
    found_count -= thread->found;
}

static void on_thread_exit(void *slot)
{
    /* In a forked child the lock may be held by a thread that is not there. */
    if (getpid() != process)
        return;
    threads_lock();
    thread_remove(slot);
    threads_unlock();
}

struct thread *thread_enter(bool just_started)
{
    struct thread *thread = pthread_getspecific(own_slot);
    pid_t tid;

    if (thread)
        return thread;
    tid = current_tid();
    threads_lock();
    thread = found_count ? thread_find(tid) : NULL;
    if (thread) {
        found_count -= thread->found;
        thread->found = false;
    } else if (just_started || !has_just_left(tid)) {
        /* A library's destructor may attach or detach a thread after ours has taken it out. */
        thread = add(tid, false, just_started);
    }
    if (thread && pthread_setspecific(own_slot, thread) != 0) {
        thread->found = true;
        found_count++;
    }
    threads_unlock();
    return thread;
}

struct thread *thread_current(void)
{
    /* POSIX does not promise it, but in glibc and musl this only reads the thread's own descriptor. */
    struct thread *thread = pthread_getspecific(own_slot);

    return thread || !found_count ? thread : thread_find(current_tid());
}

int threads_start(const struct thread_observer *thread_observer)
{
    observer = thread_observer;
    process = getpid();
    slots = pages_reserve(MAX_THREADS * sizeof(*slots));
    tids = pages_reserve(MAX_THREADS * sizeof(*tids));
    if (!slots || !tids)
        return -ENOMEM;
    return -pthread_key_create(&own_slot, on_thread_exit);
}
