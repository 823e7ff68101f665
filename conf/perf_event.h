/*
 * From a probe to the perf event that counts it, or to the reason why none can. The agent and the command both link
 * this folder, so that `list` and a refusal give the same reason.
 */
#pragma once

#include <sys/types.h>

#include "conf/probe.h"

/*
 * A signal that is sent while its thread is in the kernel wakes it, and makes its system call fail with EINTR. So an
 * event that happens there is `deferred`: the kernel holds a SIGTRAP back until the thread returns by itself.
 */
struct kernel_event {
    uint32_t type; /* these two as in struct perf_event_attr */
    uint64_t config;
    uint64_t address; /* these three for a breakpoint */
    uint32_t length;
    uint32_t access;
    bool with_kernel;
    bool deferred;
};

#define KERNEL_CALLS_WITHOUT_RETURN "exit exit_group execve execveat rt_sigreturn"

/* What comes with each SIGTRAP of ours. */
#define KERNEL_EVENT_MAGIC 0x72696e6770726f66ULL

/* What read() gives. The times are those of the thread on a CPU. */
struct kernel_reading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/*
 * kernel_event_prepare() - choose the event for a probe of any kind but Java, and open it on the calling thread.
 * `address` is that of the probe's symbol; with 0, a breakpoint is tried on a stand-in.
 * Return: the descriptor, disabled and silent, for the caller to close; or -1 with the cause and the cure in `why`.
 */
int kernel_event_prepare(const struct conf_probe *probe, uint64_t address, struct kernel_event *event,
                         struct textbuf *why);

/* The same for whoever only asks. Closing a tracepoint's last event takes the kernel some tens of milliseconds. */
bool kernel_event_try(const struct conf_probe *probe, struct textbuf *why);

/* Opens it, disabled, on a thread of this process. With no `period` it only counts. Return: or a negative errno. */
int kernel_event_open(const struct kernel_event *event, pid_t tid, uint64_t period);

bool kernel_event_needs_pmu(const struct kernel_event *event);

/* Adds the cause and the cure of a failure to open it. */
void kernel_event_explain(const struct kernel_event *event, int err, struct textbuf *why);

/* Return: the folder in which tracefs lists its events; or NULL, with the cause and the cure in `why`. */
const char *kernel_tracepoints_folder(struct textbuf *why);
