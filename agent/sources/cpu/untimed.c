#include "agent/sources/cpu/untimed.h"

#include <errno.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/sample.h"

enum {
    THREADS_PER_LOOK = 512,
    SPARE_TIMERS = 16, /* kept free for new threads, as far as idle ones have any to give */
};

static int shortage; /* why a timer could not be made; 0 until that happens */
static uint32_t timers_wanted;

static void want_timer(void)
{
    timers_wanted += timers_wanted < SPARE_TIMERS;
}

void untimed_add(struct thread *thread, int err)
{
    shortage = err;
    want_timer();
    thread->cpu.untimed = true;
    thread->cpu.covered = thread_cpu_time(thread);
    ring_count(ring_file, RING_COUNTER_THREADS_UNSAMPLED, 1);
}

/* Return: whether the thread had run. */
static bool settle_until(struct thread *thread, uint64_t used)
{
    if (used <= thread->cpu.covered)
        return false;
    sample_write_mark(thread, RING_SAMPLE_CPU, used - thread->cpu.covered, RING_MARK_NO_TIMER);
    thread->cpu.covered = used;
    return true;
}

void untimed_settle(struct thread *thread)
{
    (void)settle_until(thread, thread_cpu_time(thread));
}

static void look_at(struct thread *thread, int (*start_timer)(struct thread *thread))
{
    const uint64_t used = thread->cpu.untimed || timers_wanted ? thread_cpu_time(thread) : 0;

    if (thread->cpu.untimed) {
        if (settle_until(thread, used) && start_timer(thread) != 0)
            want_timer();
    } else if (used && used == thread->cpu.last_seen) {
        thread_timer_delete(thread, TIMER_FOR_CPU);
        thread->cpu.untimed = true;
        thread->cpu.from_birth = false;
        thread->cpu.covered = used;
        timers_wanted--;
    }
    thread->cpu.last_seen = used;
}

static void say_shortage(void)
{
    const char *mark = ring_mark_name(RING_MARK_NO_TIMER);

    if (shortage == -EAGAIN)
        say("there are not enough timers for all threads, so the busy ones get them and other CPU time shows as %s; "
            "raise RLIMIT_SIGPENDING to twice the number of threads",
            mark);
    else if (shortage == -EBUSY)
        say("CPU time has no stacks and shows as %s: libraries have taken both SIGURG and SIGWINCH, and any other "
            "signal could end the process; have them leave one of the two",
            mark);
    else
        say("CPU time has no stacks and shows as %s: threads cannot have timers (%s); allow timer_create", mark,
            strerror(-shortage));
}

void untimed_tend(int (*start_timer)(struct thread *thread))
{
    static uint32_t cursor;
    static int said;
    const uint32_t slots = shortage ? threads_slot_count() : 0;

    if (shortage != said)
        say_shortage();
    said = shortage;
    for (uint32_t i = 0; i < slots && i < THREADS_PER_LOOK; i++) {
        struct thread *thread = thread_slot(cursor++ % slots);

        if (thread->tid)
            look_at(thread, start_timer);
    }
}
