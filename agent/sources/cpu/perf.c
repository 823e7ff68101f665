/* A perf event for each thread: periods finer than the kernel's tick, and kernel frames where it allows them. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/base/descriptors.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/sample.h"
#include "agent/sources/cpu/engine.h"
#include "agent/sources/cpu/phase.h"
#include "base/clock.h"
#include "base/perf.h"

enum {
    KERNEL_FRAMES = 127,
    SHORTEST_PERIOD_NS = 10000,
};

static size_t page_size;
static bool with_kernel;
static int overflow_signal;
static struct phases points = {.step = PHASE_STEP_GOLDEN};

static int open_event(pid_t tid, uint64_t first_period)
{
    struct perf_event_attr event = {
        .size = sizeof(event),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = first_period,
        .sample_type = with_kernel ? PERF_SAMPLE_CALLCHAIN : 0,
        .wakeup_events = 1,
        .disabled = 1,
        .exclude_kernel = !with_kernel,
        .exclude_hv = 1,
        .exclude_callchain_user = 1,
    };

    return perf_open(&event, tid);
}

/* Adds the kernel frames of the newest record. The page after `control` is the kernel's ring of records. */
static void add_kernel_frames(struct scratch *scratch, struct perf_event_mmap_page *control)
{
    const uint64_t *ring = (const uint64_t *)((const uint8_t *)control + page_size);
    const uint64_t mask = page_size / sizeof(*ring) - 1;
    const uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

    for (uint64_t tail = control->data_tail; tail < head;) {
        const uint64_t at = tail / sizeof(*ring);
        const struct perf_event_header *header = (const struct perf_event_header *)&ring[at & mask];
        const uint64_t count = header->type == PERF_RECORD_SAMPLE ? ring[(at + 1) & mask] : 0;

        scratch_clear_stack(scratch);
        for (uint64_t i = 0; i < count && scratch->depth < KERNEL_FRAMES; i++) {
            const uint64_t pc = ring[(at + 2 + i) & mask];

            if (pc >= (uint64_t)PERF_CONTEXT_MAX)
                continue;
            scratch->words[scratch->word_count++] = RING_WORD_KERNEL;
            scratch->words[scratch->word_count++] = (uint32_t)(pc - (scratch->depth > 0));
            scratch->words[scratch->word_count++] = (uint32_t)((pc - (scratch->depth > 0)) >> 32);
            scratch->depth++;
        }
        tail = header->size ? tail + header->size : head;
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

/* Return: how long after `now` the thread's next sample is due. */
static uint64_t plan_period(struct thread *thread, uint64_t now, uint64_t period)
{
    const uint64_t expiry = thread->cpu.covered + phase_below(&points, period);

    thread->cpu.period = period;
    thread->cpu.expiry = expiry > now + SHORTEST_PERIOD_NS ? expiry : now + SHORTEST_PERIOD_NS;
    thread->cpu.perf_aligning = true;
    return thread->cpu.expiry - now;
}

/*
 * A sample weighs its period, and the clock adds what it came late by: periods that end in the kernel give no signal
 * where that is excluded.
 */
static uint64_t weigh(struct thread *thread, int fd)
{
    const uint64_t wanted = cpu_period();
    const uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t due = thread->cpu.expiry;
    const uint64_t weight = now + thread->cpu.period > due ? now + thread->cpu.period - due : 0;
    uint64_t distance = thread->cpu.perf_aligning ? wanted : 0;

    thread->cpu.covered += weight;
    thread->cpu.expiry = now + thread->cpu.period;
    thread->cpu.perf_aligning = false;
    if (wanted && wanted != thread->cpu.period)
        distance = plan_period(thread, now, wanted);
    if (distance && perf_id(fd) == thread->cpu.perf_id)
        (void)ioctl(fd, PERF_EVENT_IOC_PERIOD, &distance);
    return wanted ? weight : 0;
}

static void take_sample(struct thread *thread, int fd, const ucontext_t *context)
{
    const int saved_errno = errno;
    const uint64_t start = ring_now();
    /* The pages are read only while a scratch is held, which is what detach() waits for. */
    struct scratch *scratch = scratch_claim();
    void *pages = atomic_load(&thread->cpu.perf_pages);

    if (scratch && pages && guard_works_under(&context->uc_sigmask))
        add_kernel_frames(scratch, pages);
    interrupt_sample(scratch, thread, context, start, weigh(thread, fd));
    sample_charge(start);
    errno = saved_errno;
}

static bool on_overflow(const siginfo_t *info, const ucontext_t *context)
{
    struct thread *thread = thread_find((pid_t)bare_syscall(SYS_gettid, 0, 0, 0));

    if (!thread || atomic_load(&thread->cpu.perf_fd) != info->si_fd + 1)
        return false;

    const struct paused_watches pause = interrupt_pause_watches();

    take_sample(thread, info->si_fd, context);
    interrupt_resume_watches(pause);
    return true;
}

static int start(void)
{
    int fd;

    page_size = (size_t)sysconf(_SC_PAGESIZE);
    with_kernel = true;
    fd = open_event(0, cpu_period());
    if (fd < 0) {
        with_kernel = false;
        fd = open_event(0, cpu_period());
    }
    if (fd < 0)
        return fd;
    close(fd);
    phases_shuffle(&points);
    overflow_signal = interrupt_share_signal(OVERFLOW_FOR_CPU, on_overflow);
    return overflow_signal ? 0 : -EBUSY;
}

static int attach(struct thread *thread, bool own)
{
    const uint64_t now = thread_cpu_time(thread);
    void *pages = MAP_FAILED;
    int fd;

    (void)own;
    thread->cpu.covered = now;
    fd = descriptor_keep(open_event(thread->tid, plan_period(thread, now, cpu_period())));
    if (fd < 0)
        return fd;
    if (with_kernel)
        pages = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    thread->cpu.perf_id = perf_id(fd);
    atomic_store(&thread->cpu.perf_pages, pages == MAP_FAILED ? NULL : pages);
    atomic_store(&thread->cpu.perf_fd, fd + 1);
    if (perf_send_signal(fd, thread->tid, overflow_signal) != 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return -errno;
    return 0;
}

static void detach(struct thread *thread)
{
    const int fd = atomic_exchange(&thread->cpu.perf_fd, 0) - 1;
    void *pages = atomic_exchange(&thread->cpu.perf_pages, NULL);
    bool ours;
    bool unused;

    if (fd < 0)
        return;
    ours = perf_id(fd) == thread->cpu.perf_id;
    if (ours)
        (void)ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    unused = thread->tid == current_tid() || scratch_drained();
    /* Two pages and a descriptor are better leaked than taken from under a handler. */
    if (unused && pages)
        munmap(pages, 2 * page_size);
    if (unused)
        descriptor_close(ours ? fd : -1);
}

const struct engine perf_engine = {.id = RING_ENGINE_PERF, .start = start, .attach = attach, .detach = detach};
