#include "conf/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/perf.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define TRIAL_PERIOD (1ULL << 40)

/* The headers that the portable build uses predate these. */
enum {
    FLAGS_WORD = 5,
    FLAG_REMOVE_ON_EXEC = 36,
    FLAG_SIGTRAP = 37,
    SIG_DATA_WORD = 15,
};

#ifdef __x86_64__
#define INSTRUCTION_LENGTH sizeof(long)
#else
#define INSTRUCTION_LENGTH 4
#endif

int kernel_event_open(const struct kernel_event *event, pid_t tid, uint64_t period)
{
    union {
        struct perf_event_attr attributes;
        uint64_t words[SIG_DATA_WORD + 1];
    } request;
    struct perf_event_attr *attributes = &request.attributes;

    memset(&request, 0, sizeof(request));
    attributes->size = sizeof(request);
    attributes->type = event->type;
    attributes->config = event->config;
    attributes->sample_period = period;
    attributes->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes->disabled = 1;
    attributes->exclude_kernel = !event->with_kernel;
    attributes->exclude_hv = 1;
    attributes->wakeup_events = 1;
    attributes->bp_type = event->access;
    attributes->bp_addr = event->address;
    attributes->bp_len = event->access == CONF_PROBE_EXECUTE ? INSTRUCTION_LENGTH : event->length;
    if (event->deferred && period) {
        request.words[FLAGS_WORD] |= 1ULL << FLAG_REMOVE_ON_EXEC | 1ULL << FLAG_SIGTRAP;
        request.words[SIG_DATA_WORD] = KERNEL_EVENT_MAGIC;
    }
    return perf_open(attributes, tid);
}

bool kernel_event_needs_pmu(const struct kernel_event *event)
{
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

static int read_number(const char *path, long *number)
{
    char text[32];

    errno = 0;
    const int err = machine_read(path, text, sizeof(text)) ? 0 : -errno;
    *number = strtol(text, NULL, 10);
    return err;
}

/* The kernel itself refuses a missing argument before it checks any right but that of paranoia above 2. */
static bool is_filtered(void)
{
    const int err = perf_open(NULL, 0);

    return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0 && (err == -EPERM || err == -ENOSYS);
}

static void explain_denial(const struct kernel_event *event, int err, struct textbuf *why)
{
    long paranoid;
    const bool has_perf = read_number(PARANOID, &paranoid) == 0;

    if (is_filtered())
        textbuf_format(why, "a seccomp filter denies perf_event_open; give the container CAP_PERFMON, or a seccomp "
                            "profile that allows the call");
    else if (err == -ENOSYS)
        textbuf_format(why, "this kernel has no perf events; use one built with CONFIG_PERF_EVENTS, outside a sandbox "
                            "such as gVisor");
    else if (has_perf && paranoid > 2 && err == -EACCES)
        textbuf_format(why,
                       "kernel.perf_event_paranoid is %ld; set it to 2, or give the process CAP_PERFMON (on "
                       "Debian and Ubuntu, CAP_SYS_ADMIN)",
                       paranoid);
    else if (has_perf && paranoid > 1 && event->with_kernel && err == -EACCES)
        textbuf_format(why,
                       "it happens in the kernel, where kernel.perf_event_paranoid at %ld lets this user count "
                       "nothing; set it to 1, or give the process CAP_PERFMON",
                       paranoid);
    else
        textbuf_format(why,
                       "the kernel does not permit this event (%s); give the process CAP_PERFMON, and check the "
                       "policy of SELinux or AppArmor",
                       strerror(-err));
}

void kernel_event_explain(const struct kernel_event *event, int err, struct textbuf *why)
{
    const bool is_breakpoint = event->type == PERF_TYPE_BREAKPOINT;

    if (err == -EPERM || err == -EACCES || err == -ENOSYS)
        explain_denial(event, err, why);
    else if (err == -EBADF)
        textbuf_format(why, "native code in the process has closed its descriptors; set the probe again");
    else if (err == -EMFILE || err == -ENFILE)
        textbuf_format(why, "it needs a descriptor for each thread, and too few are to spare; raise RLIMIT_NOFILE "
                            "(ulimit -n), or set fewer probes");
    else if (kernel_event_needs_pmu(event) &&
             (err == -ENOENT || err == -EOPNOTSUPP || err == -ENODEV || err == -EINVAL))
        textbuf_format(why, "this machine has no PMU that can sample it, as is usual in a virtual machine; use bare "
                            "metal, or a type of instance that exposes the PMU");
    else if (is_breakpoint && err == -ENOSPC)
        textbuf_format(why, "the processor's breakpoint registers, of which x86-64 has 4, are all in use; set fewer "
                            "probes on functions and memory");
    else if (is_breakpoint && err == -EINVAL && event->access == CONF_PROBE_READ)
        textbuf_format(why, "this processor cannot watch reads alone; end the probe with :rw");
    else if (is_breakpoint && err == -EINVAL)
        textbuf_format(why, "the processor cannot watch that address; give one in the process that is a multiple of "
                            "the length");
    else if (is_breakpoint && (err == -ENOENT || err == -EOPNOTSUPP || err == -ENODEV))
        textbuf_format(why, "this machine has no hardware breakpoints; probe a Java method or a tracepoint instead");
    else if (event->type == PERF_TYPE_TRACEPOINT && (err == -ENOENT || err == -EINVAL))
        textbuf_format(why, "this kernel has no tracepoint with that id that can be sampled; ids differ between "
                            "kernels, so read events/GROUP/EVENT/id in this machine's tracefs");
    else
        textbuf_format(why, "perf_event_open failed (%s); see whether `perf stat` can count it", strerror(-err));
}

const char *kernel_tracepoints_folder(struct textbuf *why)
{
    static const char *const folders[] = {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"};
    bool denied = false;

    for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++) {
        if (access(folders[i], X_OK) == 0)
            return folders[i];
        denied |= errno == EACCES;
    }
    textbuf_format(why, "tracefs is %s; %s, or write trace:ID with the number in events/GROUP/EVENT/id on the host",
                   denied ? "not readable by this user" : "not mounted",
                   denied ? "mount it with a gid and a mode that allow that" : "mount it on /sys/kernel/tracing");
    return NULL;
}

static int read_tracepoint_id(const char *folder, const char *group, const char *start, const char *end, long *id)
{
    char path[3 * CONF_PROBE_NAME_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s/%s%s/id", folder, group, start, end);
    return read_number(path, id);
}

/* A system call is counted as it returns, if it does: the stack is the same, and a signal then disturbs nothing. */
static bool find_tracepoint(const struct conf_probe *probe, struct kernel_event *event, struct textbuf *why)
{
    const char *folder = kernel_tracepoints_folder(why);
    struct slice call = slice_of(probe->symbol);
    const bool at_exit = strcmp(probe->scope, "syscalls") == 0 && slice_take_prefix(&call, "sys_enter_") &&
                         slice_word_index(call, KERNEL_CALLS_WITHOUT_RETURN) < 0;
    long id;

    if (!folder)
        return false;

    const int err =
        read_tracepoint_id(folder, probe->scope, at_exit ? "sys_exit_" : "", at_exit ? call.at : probe->symbol, &id);

    if (err == -EACCES)
        return textbuf_refuse(why, "its id in tracefs is not readable by this user; write trace:ID with the number "
                                   "that root finds in events/GROUP/EVENT/id");
    if (err)
        return textbuf_refuse(why, "this kernel has no such tracepoint; `ringprof list 'trace:*'` shows those it has");
    event->config = (uint64_t)id;
    /* Only those of system calls are seen as the thread's own doing, and so can be counted without the kernel's. */
    event->with_kernel = strcmp(probe->scope, "syscalls") != 0;
    event->deferred = event->with_kernel || !(at_exit || slice_take_prefix(&call, "sys_exit_"));
    return true;
}

/* The kernel takes a filter only if the tracepoint has the fields that it names. Return: 0 or a negative errno. */
static int try_filter(int fd, const char *filter)
{
    return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) == 0 ? 0 : -errno;
}

/* An ordinary user may see the arguments of system calls, and of no other tracepoint. */
static bool shows_arguments(uint64_t id)
{
    const struct perf_event_attr attributes = {.size = sizeof(attributes),
                                               .type = PERF_TYPE_TRACEPOINT,
                                               .config = id,
                                               .sample_type = PERF_SAMPLE_RAW,
                                               .disabled = 1,
                                               .exclude_kernel = 1};
    const int fd = perf_open(&attributes, 0);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* For one that is given by its id. Newer kernels take no filter from an ordinary user. */
static void classify_tracepoint(int fd, struct kernel_event *event)
{
    const int err = try_filter(fd, "__syscall_nr >= 0 && ret != 0");

    event->deferred = err != 0;
    if (err == -EACCES || err == -EPERM)
        event->with_kernel = !shows_arguments(event->config);
    else
        event->with_kernel = err && try_filter(fd, "__syscall_nr >= 0") != 0;
}

static bool kernel_can_defer(struct textbuf *why)
{
    struct utsname system;
    char *rest;

    if (uname(&system) != 0)
        return textbuf_refuse(why, "the kernel does not tell its version; allow uname");

    const long major = strtol(system.release, &rest, 10);

    /* Earlier ones send that signal from an interrupt, in the middle of the system call. */
    if (major > 6 || (major == 6 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 11))
        return true;
    return textbuf_refuse(why, "it happens in the kernel, where before Linux 6.11 a sample would interrupt the "
                               "application's system calls; use a newer kernel, or a tracepoint "
                               "trace:syscalls:sys_exit_NAME");
}

static bool describe(const struct conf_probe *probe, uint64_t address, struct kernel_event *event, struct textbuf *why)
{
    static const uint64_t stand_in;

    *event = (struct kernel_event){0};
    if (probe->kind == CONF_PROBE_PERF) {
        event->type = probe->event->type;
        event->config = probe->event->config;
        event->deferred = event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
        event->with_kernel = event->deferred;
    } else if (probe->kind == CONF_PROBE_TRACEPOINT) {
        event->type = PERF_TYPE_TRACEPOINT;
        event->config = probe->number;
        return probe->number || find_tracepoint(probe, event, why);
    } else {
        event->type = PERF_TYPE_BREAKPOINT;
        event->address = probe->number ? probe->number : address ? address : (uintptr_t)&stand_in;
        event->length = probe->length;
        event->access = probe->access;
    }
    return true;
}

int kernel_event_prepare(const struct conf_probe *probe, uint64_t address, struct kernel_event *event,
                         struct textbuf *why)
{
    int first = -1, fd = 0;

    if (!describe(probe, address, event, why))
        return -1;
    if (event->type == PERF_TYPE_TRACEPOINT && probe->number)
        fd = first = kernel_event_open(event, 0, 0);
    if (first >= 0)
        classify_tracepoint(first, event);
    if (fd >= 0) {
        struct kernel_event silent = *event;

        silent.deferred = false;
        fd = kernel_event_open(&silent, 0, TRIAL_PERIOD);
    }
    if (first >= 0)
        close(first);
    if (fd < 0) {
        kernel_event_explain(event, fd, why);
        return -1;
    }
    if (!event->deferred || kernel_can_defer(why))
        return fd;
    close(fd);
    return -1;
}

bool kernel_event_try(const struct conf_probe *probe, struct textbuf *why)
{
    struct kernel_event event;
    const int fd = kernel_event_prepare(probe, 0, &event, why);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}
