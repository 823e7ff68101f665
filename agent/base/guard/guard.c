/*
 * Our handler must be the first to see a fault. When a library installs its own later, we cannot know whether it
 * passes faults on, so we step in front of it again. Each step is a layer with an entry point of its own, because that
 * library may call, or put back, the entry point that it found.
 */
#include "agent/base/guard/guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/base/guard/chain.h"
#include "agent/base/mix.h"
#include "agent/base/own_code.h"

enum {
    LAYERS = 4,
    FAULT_SLOTS = 256,
};

/* Each is relative to its own address. */
struct guard_entry {
    int32_t load;
    int32_t resume;
};

extern const struct guard_entry table_start[] __asm__("__start_guard_table") __attribute__((visibility("hidden")));
extern const struct guard_entry table_end[] __asm__("__stop_guard_table") __attribute__((visibility("hidden")));

typedef void handler_function(int, siginfo_t *, void *);
typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

/* For one signal: what each layer passes foreign faults to. An entry is never changed once it is counted. */
struct chain {
    struct sigaction previous[LAYERS];
    size_t layers;
};

static struct chain chains[2];
static sigaction_function *set_action;
static _Atomic enum guard_state state;
static uintptr_t lowest_load = UINTPTR_MAX;
static uintptr_t highest_load;
static void *covered;
static size_t covered_size;
static uintptr_t page_size;

/* Faults that are with another handler now, by a hash of the thread. A collision only loses the description. */
static struct fault_slot {
    _Atomic uintptr_t thread;
    struct guard_fault fault;
} faults[FAULT_SLOTS];

static struct chain *chain_of(int number)
{
    return &chains[number == SIGBUS];
}

static struct fault_slot *slot_of(uintptr_t thread)
{
    return &faults[mix(thread, 0) % FAULT_SLOTS];
}

static uintptr_t absolute(const int32_t *relative)
{
    return (uintptr_t)relative + (uintptr_t)(intptr_t)*relative;
}

static bool resume_guarded_load(void *context)
{
    const uintptr_t pc = context_pc(context);

    if (pc < lowest_load || pc > highest_load)
        return false;
    for (const struct guard_entry *entry = table_start; entry < table_end; entry++) {
        if (absolute(&entry->load) == pc) {
            context_resume_at(context, absolute(&entry->resume));
            return true;
        }
    }
    return false;
}

static bool is_covered(const siginfo_t *info)
{
    return (uintptr_t)info->si_addr - (uintptr_t)covered < covered_size;
}

static bool replace_truncated(int number, const siginfo_t *info)
{
    if (number != SIGBUS || !is_covered(info))
        return false;
    guard_close(GUARD_TRUNCATED);
    return mmap(covered, covered_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
           covered;
}

/* A forked child lacks the mapping, and may go on to run Java code. The rest of the range may be in other use there. */
static bool replace_missing(int number, const siginfo_t *info)
{
    void *page = (void *)((uintptr_t)info->si_addr & -page_size);

    if (number != SIGSEGV || info->si_code != SEGV_MAPERR || !is_covered(info))
        return false;
    guard_close(GUARD_TRUNCATED);
    return mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page;
}

/*
 * A library that installs itself a second time passes faults to the layer that passes them to it. The kernel clears
 * uc_link for each signal and never reads it, so it can note the layers that a fault has been through.
 */
static size_t avoid_loop(size_t layer, ucontext_t *context)
{
    const uintptr_t seen = (uintptr_t)context->uc_link;

    if (layer == 0 || seen & 1U << layer)
        return 0;
    context->uc_link = (ucontext_t *)(seen | 1U << layer);
    return layer;
}

/* The JVM takes faults by design, for null checks and safepoints, so a foreign one must pass through quickly. */
static RELAY void on_fault(size_t layer, int number, siginfo_t *info, void *context)
{
    const uintptr_t self = (uintptr_t)pthread_self();
    struct fault_slot *slot = slot_of(self);

    if (info->si_code > 0 &&
        (replace_truncated(number, info) || replace_missing(number, info) || resume_guarded_load(context)))
        return;
    slot->fault = (struct guard_fault){number, context_pc(context)};
    atomic_store_explicit(&slot->thread, self, memory_order_relaxed);
    if (!chain_signal(&chain_of(number)->previous[avoid_loop(layer, context)], number, info, context)) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
    atomic_store_explicit(&slot->thread, 0, memory_order_relaxed);
}

#define ENTRY_POINT(layer)                                                   \
    static void on_fault_##layer(int number, siginfo_t *info, void *context) \
    {                                                                        \
        on_fault(layer, number, info, context);                              \
    }
ENTRY_POINT(0)
ENTRY_POINT(1)
ENTRY_POINT(2)
ENTRY_POINT(3)

static handler_function *const entry_points[LAYERS] = {on_fault_0, on_fault_1, on_fault_2, on_fault_3};

/* Return: LAYERS if the handler is not ours. */
static size_t layer_of(const struct sigaction *action)
{
    size_t layer = 0;

    while (layer < LAYERS && action->sa_sigaction != entry_points[layer])
        layer++;
    return layer;
}

/* Return: 0 or a negative errno. */
static int step_before(int number, const struct sigaction *current)
{
    struct chain *chain = chain_of(number);
    struct sigaction ours = *current; /* the same mask and flags, so that it runs as it asked to */
    struct sigaction replaced;
    size_t layer = 0;

    while (layer < chain->layers && chain->previous[layer].sa_sigaction != current->sa_sigaction)
        layer++;
    /* One of our own faults would use up a handler that is good for one signal. */
    if (layer == LAYERS || (unsigned)current->sa_flags & SA_RESETHAND)
        return -EBUSY;
    if (layer == chain->layers)
        chain->previous[chain->layers++] = *current;
    ours.sa_sigaction = entry_points[layer];
    ours.sa_flags |= SA_SIGINFO;
    if (set_action(number, &ours, &replaced) != 0)
        return -errno;
    if (replaced.sa_sigaction == current->sa_sigaction)
        return 0;
    (void)set_action(number, &replaced, NULL);
    return -EAGAIN;
}

/* Return: 0; -EAGAIN if the handler is being changed just now; or another negative errno. */
static int be_first(int number)
{
    static atomic_flag stepping = ATOMIC_FLAG_INIT;
    struct sigaction current;
    int err;

    if (set_action(number, NULL, &current) != 0)
        return -errno;
    if (layer_of(&current) < LAYERS)
        return 0;
    if (atomic_flag_test_and_set(&stepping))
        return -EAGAIN;
    err = atomic_load(&state) <= GUARD_OPEN ? step_before(number, &current) : -EAGAIN;
    atomic_flag_clear(&stepping);
    return err;
}

static bool stay_first(int number)
{
    const int saved_errno = errno;
    const int err = be_first(number);

    if (err && err != -EAGAIN)
        guard_close(GUARD_DISPLACED);
    errno = saved_errno;
    return !err;
}

/* A preloaded libjsig would keep the JVM's handler in front and only note ours, so ask libc itself. */
static sigaction_function *real_sigaction(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    void *found = libc ? dlsym(libc, "sigaction") : NULL;

    if (libc)
        dlclose(libc);
    return found ? (sigaction_function *)found : sigaction;
}

int guard_install(void)
{
    int err;

    set_action = real_sigaction();
    for (const struct guard_entry *entry = table_start; entry < table_end; entry++) {
        uintptr_t load = absolute(&entry->load);

        lowest_load = load < lowest_load ? load : lowest_load;
        highest_load = load > highest_load ? load : highest_load;
    }
    err = be_first(SIGSEGV);
    if (!err)
        err = be_first(SIGBUS);
    if (!err)
        atomic_store(&state, GUARD_OPEN);
    return err;
}

bool guard_ready(void)
{
    const enum guard_state now = atomic_load(&state);

    return now == GUARD_NOT_INSTALLED || (now == GUARD_OPEN && stay_first(SIGSEGV));
}

bool guard_was_ready(void)
{
    return atomic_load_explicit(&state, memory_order_relaxed) == GUARD_OPEN;
}

enum guard_state guard_tend(void)
{
    if (atomic_load(&state) == GUARD_OPEN)
        (void)stay_first(SIGBUS);
    return atomic_load(&state);
}

void guard_close(enum guard_state why)
{
    enum guard_state now = atomic_load(&state);

    while (now < why && !atomic_compare_exchange_weak(&state, &now, why))
        continue;
}

bool guard_is_crashing(void)
{
    return atomic_load(&state) == GUARD_CRASHING;
}

void guard_cover(void *mapping, size_t size)
{
    covered = mapping;
    covered_size = size;
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
}

struct guard_fault guard_fault_in_hand(void)
{
    const uintptr_t self = (uintptr_t)pthread_self();
    const struct fault_slot *slot = slot_of(self);

    return atomic_load(&slot->thread) == self ? slot->fault : (struct guard_fault){0};
}

void guard_hide(int number, struct sigaction *action)
{
    const size_t layer = layer_of(action);

    if (layer < LAYERS)
        *action = chain_of(number)->previous[layer];
}

bool guard_copy(void *to, uintptr_t from, size_t size)
{
    return guard_copy_bytes(to, from, size) == 0;
}
