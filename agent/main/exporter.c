#include "agent/main/exporter.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/say.h"
#include "agent/main/spawn.h"
#include "base/clock.h"
#include "ring/control.h"

#define PROGRAM "ringprof-exporter"
#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
#define LONGEST_START_NS (30 * NS_PER_S)
#define EXIT_CHECK_NS (50 * NS_PER_MS)

static const struct ring_file *ring;
static char program[PATH_MAX + sizeof(PROGRAM)];
static bool running;     /* as far as we know */
static pid_t started_as; /* or 0 */
static uint32_t predecessor;
static uint64_t started_at;
static uint64_t restart_at;
static uint64_t pause_ns;

static bool locate(void)
{
    Dl_info agent;

    if (!dladdr((void *)locate, &agent) || !realpath(agent.dli_fname, program))
        return false;
    memcpy(strrchr(program, '/') + 1, PROGRAM, sizeof(PROGRAM));
    return true;
}

static bool is_for_the_jvm(const char *variable)
{
    static const char *const prefixes[] = {"LD_PRELOAD=", "LD_LIBRARY_PATH=", "JAVA_TOOL_OPTIONS="};

    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char **filter(char *const *environment)
{
    size_t count = 0;
    char **kept;

    while (environment[count])
        count++;
    kept = (char **)calloc(count + 1, sizeof(*kept));
    for (size_t i = 0, next = 0; kept && i < count; i++)
        if (!is_for_the_jvm(environment[i]))
            kept[next++] = environment[i];
    return kept;
}

/* Return: 0 or a negative errno. */
static int spawn(void)
{
    predecessor = atomic_load(&ring->state->exporter_pid);

    const pid_t pid = spawn_unseen();

    running = pid >= 0;
    started_as = running ? pid : 0;
    started_at = ring_now();
    return running ? 0 : pid;
}

bool exporter_start(const struct ring_file *file, char *const *environment)
{
    static char *arguments[] = {program, NULL, NULL};
    static char **kept;
    int err;

    ring = file;
    arguments[1] = file->path;
    kept = filter(environment);
    if (!kept || !locate()) {
        say("not profiling: cannot tell which folder the agent is in: %s", strerror(errno));
        return false;
    }
    spawn_prepare(arguments, kept);
    err = spawn();
    if (err)
        say("not profiling: cannot start %s: %s; it must be beside the agent, and executable", program, strerror(-err));
    return err == 0;
}

/* The agent may hold no descriptor of the file. When in doubt it says `doubt`. */
static bool holds_its_lock(bool doubt)
{
    const struct ring_file opened = {.fd = open(ring->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    const bool locked = opened.fd < 0 ? doubt : ring_file_is_locked(&opened, RING_LOCK_DRAIN);

    if (opened.fd >= 0)
        close(opened.fd);
    return locked;
}

/* It is not our child, so its lock tells. Its id would not: nobody may reap it, and another may get that id. */
static bool is_alive(uint64_t now)
{
    const bool starting = atomic_load(&ring->state->exporter_pid) == predecessor && now - started_at < LONGEST_START_NS;

    return (starting && (!started_as || kill(started_as, 0) == 0)) || holds_its_lock(true);
}

static void note_death(uint64_t now)
{
    if (!running || is_alive(now))
        return;
    running = false;
    if (atomic_load(&ring->state->exporter_done))
        return;
    if (now - started_at > LONGEST_PAUSE_NS)
        pause_ns = 0;
    if (!pause_ns)
        say("the exporter has ended early; starting another, and nothing is lost. If this lasts, run %s to see why",
            program);
    restart_at = now + pause_ns;
    pause_ns = pause_ns ? 2 * pause_ns : FIRST_PAUSE_NS;
    pause_ns = pause_ns < LONGEST_PAUSE_NS ? pause_ns : LONGEST_PAUSE_NS;
}

static void restart(uint64_t now)
{
    ring_count(ring, RING_COUNTER_EXPORTER_RESTARTS, 1);
    if (spawn() != 0)
        restart_at = now + LONGEST_PAUSE_NS / 4;
}

void exporter_tend(uint64_t now)
{
    note_death(now);
    if (!running && now >= restart_at && atomic_load(&ring->state->phase) == RING_PHASE_RUNNING)
        restart(now);
}

void exporter_await(uint64_t deadline, bool alone)
{
    _Atomic uint32_t *done = &ring->state->exporter_done;
    bool restarted = false;

    for (uint64_t now = ring_now(); now < deadline && !atomic_load(done); now = ring_now()) {
        if (alone)
            note_death(now);
        if (alone && !running) {
            if (restarted || atomic_load(done))
                break;
            restart(now);
            restarted = true;
        }
        ring_wait(done, 0, deadline - now < EXIT_CHECK_NS ? deadline : now + EXIT_CHECK_NS);
    }
    /* Where no exporter can run, none would ever clear the file away. */
    if (alone && !running && !atomic_load(&ring->state->exporter_pid))
        (void)unlink(ring->path);
}

void exporter_relay_messages(void)
{
    char line[RING_MESSAGE_SIZE];

    for (int i = 0; i < RING_MESSAGE_SLOTS && ring_message_take(ring, line); i++)
        say_line(line);
}

void exporter_dismiss(void)
{
    /* It has nothing to finish, and may be unable to learn that from a file that was cut short. */
    if (running && started_as && holds_its_lock(false))
        (void)kill(started_as, SIGKILL);
    running = false;
}
