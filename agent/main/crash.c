/*
 * Once it has started, HotSpot sets a handler of SIGSEGV for one reason only: its error reporter is about to write
 * hs_err. That is how a crash is noticed.
 */
#include "agent/main/crash.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/guard/guard.h"
#include "agent/base/own_code.h"
#include "agent/base/say.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/imports.h"
#include "agent/jvm/threads/thread.h"
#include "agent/sources/probe/kernel/watch.h"
#include "agent/walk/scratch.h"
#include "base/clock.h"
#include "ring/control.h"

#define REPEAT_NS (600 * NS_PER_S)

enum {
    NOTE_VERSION = 1,
    DRAIN_TRIES = 20,
};

/* Stored format: the note has one of these for each crash. */
struct note_entry {
    uint32_t version;
    uint32_t signal;
    uint64_t epoch_ns;
};

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);
typedef void *dlsym_function(void *, const char *);

static char note_path[PATH_MAX];
static void *jvm_sigaction;
static void *jvm_dlsym;

/* The folder may be open to all users, so a link or a foreign file of that name counts for nothing. */
static int open_note(int flags, struct stat *status)
{
    const int fd = open(note_path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
                   status->st_nlink == 1 && !(status->st_mode & 077)))
        return fd;
    close(fd);
    return -1;
}

bool crash_note_forbids(const struct conf *conf)
{
    struct note_entry last[2];
    struct stat status;
    bool forbids;
    int fd;

    /* Each release has its own note, so an upgrade gets a fresh chance. */
    (void)snprintf(note_path, sizeof(note_path), "%.4000s/ringprof-" RINGPROF_VERSION "-%u-%08x.crashes",
                   conf->ring.dir, (unsigned)geteuid(),
                   ring_text_digest((const uint8_t *)conf->service_name, strlen(conf->service_name)));
    fd = open_note(O_RDONLY, &status);
    if (fd < 0)
        return false;
    forbids = pread(fd, last, sizeof(last), status.st_size - (off_t)sizeof(last)) == sizeof(last) &&
              last[0].version == NOTE_VERSION && last[1].version == NOTE_VERSION &&
              last[1].epoch_ns - last[0].epoch_ns + REPEAT_NS <= 2 * REPEAT_NS;
    close(fd);
    if (forbids)
        say("not profiling: %s crashed twice in ten minutes with a thread inside the agent; please report it with the "
            "hs_err files. To profile again, remove %s",
            conf->service_name, note_path);
    return forbids;
}

static void add_to_note(int signal)
{
    const struct note_entry entry = {NOTE_VERSION, (uint32_t)signal, clock_ns(CLOCK_REALTIME)};
    struct stat status;
    const int fd = open_note(O_WRONLY | O_CREAT | O_APPEND, &status);

    if (fd < 0)
        return;
    while (write(fd, &entry, sizeof(entry)) < 0 && errno == EINTR)
        continue;
    close(fd);
}

static bool is_inside_agent(uintptr_t pc)
{
    return is_own_code(pc) || scratch_is_held_here() || agent_thread_is_here();
}

/* Context: the crashing thread, mostly in a signal handler. */
static void on_crash(void)
{
    static atomic_flag seen = ATOMIC_FLAG_INIT;
    const struct guard_fault fault = guard_fault_in_hand();
    uint32_t running = RING_PHASE_RUNNING;

    /* A child forked by native code has no ring file. */
    if ((uint32_t)getpid() != ring_file->header.pid || atomic_flag_test_and_set(&seen))
        return;
    guard_close(GUARD_CRASHING);
    watchers_halt();
    if (is_inside_agent(fault.pc))
        add_to_note(fault.signal);
    /* A walk that is under way on another thread still needs the guard. */
    for (int i = 0; i < DRAIN_TRIES && !scratch_drained(); i++)
        continue;
    atomic_store(&ring_file->state->end_detail, (uint32_t)fault.signal);
    if (atomic_compare_exchange_strong(&ring_file->state->phase, &running, RING_PHASE_CRASHED))
        ring_bell(&ring_file->state->exporter_bell);
}

static RELAY int watched_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result;

    if (number == SIGSEGV && action)
        on_crash();
    result = ((sigaction_function *)jvm_sigaction)(number, action, old);
    if (result == 0 && old)
        guard_hide(number, old);
    return result;
}

static RELAY void *watched_dlsym(void *library, const char *name)
{
    if (library == RTLD_DEFAULT && strcmp(name, "sigaction") == 0)
        return (void *)watched_sigaction;
    return ((dlsym_function *)jvm_dlsym)(library, name);
}

void crash_watch(void)
{
    /* Without it a crash is stored as a kill. */
    if (imports_redirect(PATCH_SIGACTION, (void *)watched_sigaction, &jvm_sigaction) != 0)
        return;
    /* -Xcheck:jni looks sigaction up by name, and would warn on stdout that the guard has replaced its handler. */
    if (flag_is_on("CheckJNICalls"))
        (void)imports_redirect(PATCH_DLSYM, (void *)watched_dlsym, &jvm_dlsym);
}
