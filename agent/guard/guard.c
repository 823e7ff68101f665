#include "agent/guard/guard.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/guard/chain.h"

/* Each is relative to its own address. */
struct guard_entry {
    int32_t load;
    int32_t resume;
};

extern const struct guard_entry table_start[] __asm__("__start_guard_table") __attribute__((visibility("hidden")));
extern const struct guard_entry table_end[] __asm__("__stop_guard_table") __attribute__((visibility("hidden")));

static const int fault_signals[] = {SIGSEGV, SIGBUS};
static struct sigaction previous[2];
static uintptr_t lowest_load = UINTPTR_MAX;
static uintptr_t highest_load;

static uintptr_t absolute(const int32_t *relative)
{
    return (uintptr_t)relative + (uintptr_t)(intptr_t)*relative;
}

/* The JVM takes faults by design, for null checks and safepoints, so a foreign one must pass through quickly. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    const uintptr_t pc = context_pc(context);

    if (pc >= lowest_load && pc <= highest_load && info->si_code > 0) {
        for (const struct guard_entry *entry = table_start; entry < table_end; entry++) {
            if (absolute(&entry->load) == pc) {
                context_resume_at(context, absolute(&entry->resume));
                return;
            }
        }
    }
    if (!chain_signal(&previous[number == SIGBUS], number, info, context)) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

/* A preloaded libjsig would keep the JVM's handler in front and only note ours, so ask libc itself. */
static sigaction_function *real_sigaction(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    void *found = libc ? dlsym(libc, "sigaction") : NULL;

    if (libc)
        dlclose(libc);
    return found ? (sigaction_function *)found : sigaction;
}

static sigaction_function *set_action;

int guard_install(void)
{
    set_action = real_sigaction();
    for (const struct guard_entry *entry = table_start; entry < table_end; entry++) {
        uintptr_t load = absolute(&entry->load);

        lowest_load = load < lowest_load ? load : lowest_load;
        highest_load = load > highest_load ? load : highest_load;
    }
    for (size_t i = 0; i < 2; i++) {
        struct sigaction ours;

        if (set_action(fault_signals[i], NULL, &previous[i]) != 0)
            return -errno;
        /* The same mask and flags, so that the JVM's handler runs as it asked to. */
        ours = previous[i];
        ours.sa_sigaction = on_fault;
        ours.sa_flags |= SA_SIGINFO;
        if (set_action(fault_signals[i], &ours, NULL) != 0)
            return -errno;
    }
    return 0;
}

bool guard_is_first(void)
{
    for (size_t i = 0; i < 2; i++) {
        struct sigaction current;

        if (set_action(fault_signals[i], NULL, &current) != 0 || current.sa_sigaction != on_fault)
            return false;
    }
    return true;
}

bool guard_copy(void *to, uintptr_t from, size_t size)
{
    return guard_copy_bytes(to, from, size) == 0;
}
