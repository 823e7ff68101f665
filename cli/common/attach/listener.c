#include "cli/common/attach/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/command.h"
#include "cli/common/interrupt.h"
#include "lib/util/file.h"

#define SOCKET_PATIENCE_NS (20 * NS_PER_S)
#define POLL_NS (10 * NS_PER_MS)

enum {
    REPLY_PATIENCE_S = 60,
    REPLY_MAX = 64 << 10,
    ARGUMENT_MAX = 1024,
};

/* Return: a socket to this very process, or a negative errno. */
static int try_socket(const struct target *target, int tmp)
{
    const struct timeval patience = {.tv_sec = REPLY_PATIENCE_S};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat status;
    struct ucred peer;
    socklen_t size = sizeof(peer);
    char name[32];
    int err = 0;

    snprintf(name, sizeof(name), ".java_pid%d", target->inner_pid);

    const int file = openat(tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (file < 0)
        return -errno;

    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", descriptor_path(file).text);
    if (fstat(file, &status) != 0 || !S_ISSOCK(status.st_mode) || status.st_uid != target->uid)
        err = -EEXIST;
    else if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) != 0 ||
             setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) != 0 ||
             connect(fd, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
             getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        err = -errno;
    else if (peer.pid != target->pid)
        err = -EADDRINUSE; /* containers that share /tmp often share process ids too */
    close(file);
    if (err && fd >= 0)
        close(fd);
    return err ? err : fd;
}

static bool is_absent(int result)
{
    return result == -ENOENT || result == -ECONNREFUSED;
}

/* Through the descriptor where the kernel allows it, since a process id can be reused. */
static int send_quit(const struct target *target)
{
    if (syscall(SYS_pidfd_send_signal, target->proc, SIGQUIT, NULL, 0) == 0)
        return 0;
    return errno != ESRCH && kill(target->pid, SIGQUIT) == 0 ? 0 : -errno;
}

/* A second SIGQUIT would have the JVM dump its threads, so commands take turns by a lock on the trigger. */
static int trigger(const struct target *target, int tmp)
{
    const uint64_t deadline = ring_now() + SOCKET_PATIENCE_NS;
    struct stat status;
    char name[32];

    snprintf(name, sizeof(name), ".attach_pid%d", target->inner_pid);

    const int fd = openat(tmp, name, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);

    if (fd < 0)
        return errno == ELOOP ? -EEXIST : -errno;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != target->uid) {
        close(fd);
        return -EEXIST;
    }
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && ring_now() < deadline)
        interrupt_sleep(POLL_NS);

    int result = try_socket(target, tmp);

    if (is_absent(result)) {
        const int err = fstat(fd, &status) == 0 && status.st_nlink ? send_quit(target) : -ETIMEDOUT;

        /* Not even Ctrl-C takes the trigger away before the JVM has had its look. */
        while (!err && is_absent(result = try_socket(target, tmp)) && ring_now() < deadline)
            interrupt_sleep(POLL_NS);
        result = err ? err : result;
    }
    (void)unlinkat(tmp, name, 0);
    close(fd);
    return is_absent(result) ? -ETIMEDOUT : result;
}

static void explain(const struct target *target, int err)
{
    if (err == -ETIMEDOUT)
        cli_message("process %d did not open its attach socket; it may be in a long pause, have a full /tmp, or have "
                    "-XX:+DisableAttachMechanism in a file of options",
                    target->pid);
    else if (err == -EEXIST || err == -EADDRINUSE)
        cli_message("cannot attach to process %d: /tmp/.java_pid%d or /tmp/.attach_pid%d belongs to another process or "
                    "user; remove it, or give the JVM a /tmp of its own",
                    target->pid, target->inner_pid, target->inner_pid);
    else
        cli_message("cannot attach to process %d through its /tmp: %s; give it a writable /tmp, or start it with "
                    "-agentpath",
                    target->pid, strerror(-err));
}

int listener_connect(const struct target *target, int tmp, bool may_signal)
{
    int result = tmp < 0 ? tmp : try_socket(target, tmp);

    if (is_absent(result) && !may_signal)
        return -ENOENT;
    if (is_absent(result) && tmp >= 0)
        result = trigger(target, tmp);
    if (result < 0)
        explain(target, result);
    return result < 0 ? -ECANCELED : result;
}

/* The operation's status, and then that of Agent_OnAttach: bare on JDK 8. From 21 on, a failure's status is 0 too. */
static int judge_reply(const struct target *target, const char *library, char *reply)
{
    if (strcmp(reply, "0\n0\n") == 0 || strcmp(reply, "0\nreturn code: 0\n") == 0)
        return CLI_OK;
    if (!reply[0])
        return cli_fail("process %d hung up; it takes an attach only from its own user and group, %u:%u, or from root",
                        target->pid, target->uid, target->gid);
    if (strstr(reply, "only permitted in the live phase"))
        return -EAGAIN;
    if (strstr(reply, "Dynamic agent loading is not enabled"))
        return cli_fail("process %d loads no agent once it runs; start it with -XX:+EnableDynamicAgentLoading, or with "
                        "-agentpath",
                        target->pid);
    reply += strcspn(reply, "\n");
    for (char *end; (end = strchr(reply, '\n'));)
        *end = ' ';
    return cli_fail("process %d cannot load %s; if its image has another C library, use ringprof from a package, "
                    "which holds the portable build.%s",
                    target->pid, library, reply);
}

int listener_load(const struct target *target, int socket, const char *library, const char *options)
{
    struct buffer text = {0};
    int status;

    if (strlen(library) > ARGUMENT_MAX || strlen(options) > ARGUMENT_MAX)
        return cli_fail("a JVM takes no path or options of over %d bytes in an attach; shorten them", ARGUMENT_MAX);
    buffer_printf(&text, "1%cload%c%s%ctrue%c%s%c", 0, 0, library, 0, 0, options, 0);

    int err = buffer_status(&text);

    if (!err && send(socket, text.data, text.size, MSG_NOSIGNAL) < 0)
        err = -errno;
    text.size = 0;
    if (!err)
        err = file_read_fd(socket, REPLY_MAX, &text);
    buffer_append_byte(&text, '\0');
    if (text.failed || (err && err != -ECONNRESET && err != -EPIPE))
        status = cli_fail("process %d did not answer the attach: %s; see whether it is in a long pause", target->pid,
                          strerror(err == -EAGAIN ? ETIMEDOUT : -err));
    else
        status = judge_reply(target, library, (char *)text.data);
    buffer_release(&text);
    return status;
}
