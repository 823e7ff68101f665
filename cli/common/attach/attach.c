#include "cli/common/attach/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/slice.h"
#include "cli/common/attach/listener.h"
#include "cli/common/attach/payload.h"
#include "cli/common/attach/readiness.h"
#include "cli/common/command.h"
#include "cli/common/interrupt.h"
#include "lib/util/file.h"
#include "ring/layout.h"

#define START_PATIENCE_NS (5 * NS_PER_S)
#define START_POLL_NS (50 * NS_PER_MS)

void attach_relay(const struct target *target, const char *lines)
{
    for (struct slice rest = slice_of(lines); rest.length > 0;) {
        const struct slice line = slice_take(&rest, "\n");

        cli_message("JVM %d: %.*s", target->pid, (int)line.length, line.at);
    }
}

static int act_as(const struct target *target)
{
    const int err = target_act_as(target);

    return err ? cli_fail("cannot act as the user of process %d: %s; run this as %u:%u, or with CAP_SETUID and "
                          "CAP_SETGID",
                          target->pid, strerror(-err), target->uid, target->gid)
               : CLI_OK;
}

/* Return: a socket, or a negative number after a message. */
static int connect_when_ready(const struct target *target, int tmp)
{
    for (const uint64_t deadline = ring_now() + START_PATIENCE_NS;; interrupt_sleep(START_POLL_NS)) {
        const struct readiness readiness = readiness_of(target);
        int socket = -ENOENT;

        if (readiness.may_listen) {
            socket = act_as(target) == CLI_OK ? listener_connect(target, tmp, !readiness.obstacle) : -ECANCELED;
            target_stop_acting();
        }
        if (socket != -ENOENT)
            return socket;
        if (!readiness.may_pass || ring_now() >= deadline || interrupt_came()) {
            cli_message("process %d %s", target->pid, readiness.obstacle);
            return -ECANCELED;
        }
    }
}

/* The agent has no other way to tell us why it did not start. */
static int load_and_listen(const struct target *target, int tmp, int socket, const char *agent, const char *options)
{
    struct buffer all = {0};
    struct buffer said = {0};
    char name[64];

    snprintf(name, sizeof(name), ".ringprof-reply-%llx", (unsigned long long)clock_ns(CLOCK_REALTIME));
    buffer_printf(&all, RING_STANDBY_OPTION "/tmp/%s%s", name, options);

    const int reply = openat(tmp, name, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const char *text = buffer_text(&all);
    const int status = all.failed ? cli_fail("out of memory") : listener_load(target, socket, agent, text);

    if (reply >= 0) {
        (void)file_read_fd(reply, RING_REQUEST_SIZE, &said);
        attach_relay(target, buffer_text(&said));
        (void)unlinkat(tmp, name, 0);
        close(reply);
    }
    buffer_release(&all);
    buffer_release(&said);
    return status;
}

static int try_attach(const struct target *target, const char *options, const char *folder)
{
    /* HotSpot has this path built in, whatever java.io.tmpdir and TMPDIR say. */
    const int tmp = target_resolve(target, "/tmp");
    struct payload payload = {0};
    struct target_mapping agent;
    /* A copy that was loaded with enabled=false still knows its options. */
    const bool is_loaded = target_find_mapping(target, "/libringprof.so", &agent);
    int status = is_loaded ? CLI_OK : payload_read(&payload, target);
    const int socket = status == CLI_OK ? connect_when_ready(target, tmp) : -1;

    status = socket < 0 ? CLI_FAILED : act_as(target);
    if (status == CLI_OK && !is_loaded)
        status = payload_place(&payload, target, folder, agent.path);
    if (status == CLI_OK)
        status = load_and_listen(target, tmp, socket, agent.path, options);
    target_stop_acting();
    payload_release(&payload);
    if (socket >= 0)
        close(socket);
    if (tmp >= 0)
        close(tmp);
    return status;
}

int attach_agent(const struct target *target, const char *options, const char *folder)
{
    for (const uint64_t deadline = ring_now() + START_PATIENCE_NS;; interrupt_sleep(START_POLL_NS)) {
        const int status = try_attach(target, options, folder);

        if (status != -EAGAIN)
            return status;
        if (ring_now() >= deadline || interrupt_came())
            return cli_fail("process %d is starting or ending; try again once it has started", target->pid);
    }
}
