/* Which account each sample belongs to. */
#include "lib/analysis/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"

#define WORKING_SHARE 0.01 /* of a window, in CPU time */
#define STUCK_SHARE 0.9    /* of a window, in one wait */

enum {
    WAKING_NS = 50000000, /* that threads may take to go on after a pause */
    PAUSE_SLOTS = 4096,
};

enum trait {
    IS_KNOWN = 1,
    IS_JAVA = 2,
    IS_IDLE = 4, /* it waits for work, not at it */
    IS_LOCK = 8,
    IS_COMPILER = 16,
};

/* Each name is a prefix. */
static const struct {
    const char *class_name, *method;
    enum trait trait;
} marks[] = {
    {"java/util/concurrent/locks/Reentrant", "lock", IS_LOCK},
    {"java/util/concurrent/locks/StampedLock", "acquire", IS_LOCK},
    {"java/util/concurrent/ThreadPoolExecutor", "getTask", IS_IDLE},
    {"java/util/concurrent/ForkJoinPool", "awaitWork", IS_IDLE},
    {"java/util/concurrent/DelayScheduler", "loop", IS_IDLE},
    {"java/lang/VirtualThread", "unblockVirtualThreads", IS_IDLE},
    {"sun/nio/ch/Poller", "subPollerLoop", IS_IDLE},
    {"java/lang/Thread", "join", IS_IDLE},
    {"java/lang/ref/Reference", "", IS_IDLE},
    {"java/lang/ProcessHandleImpl", "waitForProcessExit", IS_IDLE},
    {"java/net/ServerSocket", "accept", IS_IDLE},
    {"sun/nio/ch/ServerSocketChannelImpl", "accept", IS_IDLE},
    {"sun/nio/ch/SelectorImpl", "lockAndDoSelect", IS_IDLE},
    {"sun/nio/ch/EPoll", "wait", IS_IDLE},
    {"sun/nio/ch/EPoll", "epollWait", IS_IDLE},
    {"sun/nio/fs/LinuxWatchService", "poll", IS_IDLE},
    {"io/netty/channel/epoll/Native", "epollWait", IS_IDLE},
    /* Reading a thread's CPU clock never blocks, but it is where the kernel takes the CPU away. */
    {"sun/management/ThreadImpl", "getThreadTotalCpuTime", IS_IDLE},
    {"", "CompileBroker::compiler_thread_loop", IS_COMPILER},
};

struct sorting {
    struct ledger *ledger;
    const struct window *window;
    double length;
    uint8_t *traits; /* by method */
    double *cpu;     /* by thread */
    bool has_lock_samples;
    bool paused[PAUSE_SLOTS];
    struct buffer label;
};

static unsigned method_traits(const struct window *window, const struct window_method *method)
{
    const char *class_name = window_string(window, method->class_name);
    unsigned traits = IS_KNOWN | (*class_name ? IS_JAVA : 0);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (*class_name == *marks[i].class_name && text_starts_with(class_name, marks[i].class_name) &&
            text_starts_with(window_string(window, method->name), marks[i].method))
            traits |= marks[i].trait;
    }
    return traits;
}

static unsigned traits_of(const struct sorting *sorting, const struct window_sample *sample)
{
    struct window_stack stack = window_stack(sorting->window, sample->stack);
    unsigned traits = 0;
    for (size_t i = 0; i < stack.depth; i++) {
        uint32_t method = window_frame(sorting->window, stack.frames[i])->method;
        if (!sorting->traits[method])
            sorting->traits[method] = (uint8_t)method_traits(sorting->window, window_method(sorting->window, method));
        traits |= sorting->traits[method];
    }
    return traits;
}

static size_t slot_of(const struct sorting *sorting, int64_t time)
{
    double slot = ((double)time - (double)sorting->window->start) / sorting->length * PAUSE_SLOTS;
    if (slot <= 0)
        return 0;
    return slot < PAUSE_SLOTS ? (size_t)slot : PAUSE_SLOTS - 1;
}

/* A thread that is held at a safepoint looks like one that waits for a monitor. */
static void mark_pauses(struct sorting *sorting)
{
    for (size_t i = 0; i < sorting->window->events.count; i++) {
        const struct window_event *event = &sorting->window->events.items[i];
        if (event->duration <= 0 ||
            !(window_event_is(event, "jdk.SafepointBegin") || window_event_is(event, "jdk.GCPhasePause")))
            continue;
        size_t first = slot_of(sorting, event->time);
        memset(sorting->paused + first, true,
               slot_of(sorting, window_sum(event->time, window_sum(event->duration, WAKING_NS))) - first + 1);
    }
}

static void book(struct sorting *sorting, enum account account, const struct window_sample *sample)
{
    sorting->label.size = 0;
    names_append_class(&sorting->label, window_string(sorting->window, sample->subject));
    sites_add(&sorting->ledger->accounts[account], buffer_text(&sorting->label), sorting->window, sample);
}

/* An unmounted virtual thread's value may be that of many, and its parks are lock samples even while they last. */
static double untimed_wait(const struct window *window, const struct window_sample *sample)
{
    const struct window_thread *thread = window_thread(window, sample->thread);
    if (!thread->is_virtual || thread->carrier)
        return (double)sample->value;
    return sample->state == THREAD_BLOCKED ? (double)sample->extent : 0;
}

static void sort_wall(struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    sorting->ledger->has_wall = true;
    bool of_span = sorting->ledger->of_span;
    if (!(traits & IS_JAVA) || ((traits & IS_IDLE) && !of_span) || sample->state == THREAD_UNKNOWN)
        return;
    if (sample->state == THREAD_RUNNING) {
        sorting->ledger->running_ns += (double)sample->value;
    } else if (sample->state == THREAD_BLOCKED || (sample->state == THREAD_PARKED && (traits & IS_LOCK))) {
        bool is_paused = sample->state == THREAD_BLOCKED && sorting->paused[slot_of(sorting, sample->time)];
        /* A lock sample is taken when its wait ends, so there is none of a wait that does not. */
        bool is_stuck = !of_span && untimed_wait(sorting->window, sample) >= STUCK_SHARE * sorting->length;
        if (is_stuck || (!sorting->has_lock_samples && !is_paused))
            book(sorting, ACCOUNT_LOCKS, sample);
    } else {
        book(sorting, sample->state == THREAD_NATIVE ? ACCOUNT_NATIVE : ACCOUNT_WAITING, sample);
    }
}

/* As the kernel has it, cut at its end or, from JDK 26 on, in its middle. */
static bool names_compiler(const char *thread)
{
    return strstr(thread, " CompilerThre") || strstr(thread, " Comp..");
}

/* Return: whether it is of ACCOUNT_CODE. */
static bool sort_sample(struct sorting *sorting, const struct window_sample *sample)
{
    unsigned traits = sample->type == SAMPLE_ALLOC ? 0 : traits_of(sorting, sample);
    if (sample->type == SAMPLE_CPU && (traits & IS_JAVA)) {
        sorting->cpu[sample->thread] += (double)sample->value;
        book(sorting, ACCOUNT_CODE, sample);
        return true;
    }
    if (sample->type == SAMPLE_CPU) {
        struct window_sample whole = {.value = sample->value, .thread = sample->thread};
        if ((traits & IS_COMPILER) || names_compiler(names_thread(sorting->window, sample->thread)))
            book(sorting, ACCOUNT_COMPILER, &whole);
    } else if (sample->type == SAMPLE_WALL) {
        sort_wall(sorting, sample, traits);
    } else if (sample->type == SAMPLE_ALLOC) {
        book(sorting, ACCOUNT_ALLOCATION, sample);
    } else if (sample->type == SAMPLE_BLAME) {
        if (sample->thread)
            book(sorting, ACCOUNT_HOLDERS, sample);
    } else if (sample->type == SAMPLE_LOCK) {
        /* The JDK records every park, whatever it was for. */
        if (sample->state == THREAD_BLOCKED || (traits & IS_LOCK))
            book(sorting, ACCOUNT_LOCKS, sample);
        else if (!(traits & IS_IDLE) && !sorting->window->counters.count)
            book(sorting, ACCOUNT_WAITING, sample);
    }
    return false;
}

static size_t pool_name_length(const char *thread)
{
    return strcspn(thread, "0123456789");
}

static void add_workers(const struct sorting *sorting)
{
    struct ledger *ledger = sorting->ledger;
    for (uint32_t thread = 0; thread <= sorting->window->threads.count; thread++) {
        const char *name = names_thread(sorting->window, thread);
        if (sorting->cpu[thread] > 0 && !intern_add(&ledger->workers, name, pool_name_length(name)))
            ledger->failed = true;
        if (sorting->cpu[thread] >= WORKING_SHARE * sorting->length)
            ledger->working_ns += sorting->length;
    }
}

bool ledger_has_worker(const struct ledger *ledger, const char *thread)
{
    return intern_find(&ledger->workers, thread, pool_name_length(thread)) != 0;
}

void ledger_add_samples(struct ledger *ledger, struct window *window)
{
    struct sorting sorting = {
        .ledger = ledger,
        .window = window,
        .length = (double)(window->end - window->start),
        .traits = calloc((size_t)window->methods.count + 1, sizeof(uint8_t)),
        .cpu = calloc((size_t)window->threads.count + 1, sizeof(double)),
    };
    if (sorting.traits && sorting.cpu) {
        for (size_t i = 0; i < window->samples.count; i++)
            sorting.has_lock_samples |= window->samples.items[i].type == SAMPLE_LOCK;
        mark_pauses(&sorting);
        size_t kept = 0;
        for (size_t i = 0; i < window->samples.count; i++) {
            if (sort_sample(&sorting, &window->samples.items[i]))
                window->samples.items[kept++] = window->samples.items[i];
        }
        window->samples.count = kept;
        add_workers(&sorting);
    }
    ledger->failed |= !sorting.traits || !sorting.cpu || sorting.label.failed;
    free(sorting.traits);
    free(sorting.cpu);
    buffer_release(&sorting.label);
}
