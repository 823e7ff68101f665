#include "cli/common/attach/readiness.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/slice.h"
#include "lib/store/list.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

#define AT_START "start it with -agentpath"

enum {
    COUNTERS_MAX = 4 << 20,
};

/* The start of an hsperfdata file, and of each counter in it. */
struct counters_header {
    uint8_t magic[4], byte_order, major, minor, accessible;
    uint32_t used, overflow;
    uint64_t modified;
    uint32_t first, count;
};

struct counter_header {
    uint32_t size, name, vector_length, type, data;
};

/* Return: the counter's value, of at least 8 bytes and followed by a NUL sooner or later; or NULL. */
static const char *find_counter(struct buffer *file, const char *name)
{
    const char *bytes = buffer_text(file);
    struct counters_header header;
    struct counter_header counter;

    if (file->failed || file->size < sizeof(header))
        return NULL;
    memcpy(&header, bytes, sizeof(header));
    for (size_t at = header.first, i = 0; i < header.count && at + sizeof(counter) <= file->size; i++) {
        memcpy(&counter, bytes + at, sizeof(counter));
        if (!counter.size || at + counter.name >= file->size || at + counter.data + sizeof(uint64_t) > file->size)
            break;
        if (strcmp(bytes + at + counter.name, name) == 0)
            return bytes + at + counter.data;
        at += counter.size;
    }
    return NULL;
}

static void read_counters(const struct target *target, struct buffer *out)
{
    struct target_mapping mapping;
    const int fd = target_find_mapping(target, "/hsperfdata_", &mapping) ? target_open_file(target, mapping.path) : -1;

    if (fd >= 0) {
        (void)file_read_fd(fd, COUNTERS_MAX, out);
        close(fd);
    }
}

/* From its command line and variables. Only its counters know those of an @argfile. */
static void read_options(const struct target *target, struct buffer *out)
{
    static const char *const variables[] = {"JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=", "_JAVA_OPTIONS="};
    struct buffer file = {0};
    const char *words = target_read(target, "cmdline", &file);

    for (size_t at = 0; !file.failed && at < file.size; at += strlen(words + at) + 1)
        buffer_printf(out, " %s", words + at);
    words = target_read(target, "environ", &file);
    for (size_t at = 0; !file.failed && at < file.size; at += strlen(words + at) + 1)
        for (size_t i = 0; i < COUNT_OF(variables); i++)
            if (text_starts_with(words + at, variables[i]))
                buffer_printf(out, " %s", words + at);
    buffer_release(&file);
}

struct census {
    const struct target *target;
    bool names_threads; /* which older JVMs do not */
    bool has_dispatcher;
};

static int note_thread(void *context, int folder, const char *tid)
{
    struct census *census = context;
    struct buffer file = {0};
    char path[NAME_MAX + 16];

    (void)folder;
    snprintf(path, sizeof(path), "task/%s/comm", tid);

    const char *name = target_read(census->target, path, &file);

    census->names_threads |= text_starts_with(name, "VM Thread");
    /* From JDK 26 on, a long name loses its middle and not its end. */
    census->has_dispatcher |= text_starts_with(name, "Signal Dispatch") || text_starts_with(name, "Signal ..atcher");
    buffer_release(&file);
    return census->has_dispatcher;
}

static bool lacks_dispatcher(const struct target *target)
{
    struct census census = {.target = target};
    const int tasks = openat(target->proc, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (tasks < 0)
        return true;
    (void)store_walk(tasks, DT_DIR, note_thread, &census);
    close(tasks);
    return census.names_threads && !census.has_dispatcher;
}

static struct readiness judge(const struct target *target, const char *status, struct buffer *counters,
                              struct buffer *options)
{
    static const char never[sizeof(uint64_t)];
    const char *state = target_status_field(status, "State");
    const char *abilities = find_counter(counters, "sun.rt.jvmCapabilities");
    const char *started = find_counter(counters, "sun.rt.createVmEndTime");
    const char *arguments = find_counter(counters, "java.rt.vmArgs");
    const bool catches = strtoull(target_status_field(status, "SigCgt"), NULL, 16) >> (SIGQUIT - 1) & 1;
    const struct readiness starting = {"is a JVM that does not catch SIGQUIT yet; try again once it has started", true,
                                       false};

    buffer_printf(options, " %s", arguments ? arguments : "");
    if (ascii_lower(state[strspn(state, " \t")]) == 't')
        return (struct readiness){.obstacle = "is stopped; let it go on first, as with kill -CONT"};
    if (counters->size && (!started || memcmp(started, never, sizeof(never)) == 0))
        return starting;
    if (abilities ? abilities[0] == '0' : strstr(buffer_text(options), "-XX:+DisableAttachMechanism") != NULL)
        return (struct readiness){.obstacle = "has -XX:+DisableAttachMechanism; leave that out, or " AT_START};
    if (strstr(buffer_text(options), "-Xrs") || strstr(buffer_text(options), "-XX:+ReduceSignalUsage"))
        return (struct readiness){"has -Xrs, and its socket in /tmp is gone for good; restart it", true, true};
    if (!catches || lacks_dispatcher(target))
        return (struct readiness){starting.obstacle, true, true};
    return (struct readiness){.may_listen = true};
}

struct readiness readiness_of(const struct target *target)
{
    struct target_mapping mapping;
    struct buffer status = {0};
    struct buffer counters = {0};
    struct buffer options = {0};

    if (target_find_mapping(target, "/libj9vm", &mapping))
        return (struct readiness){.obstacle = "is an OpenJ9 JVM, and ringprof needs HotSpot"};
    /* A program may link libjvm.so and never make a JVM, which is what loads libjava.so. The launcher soon will. */
    if (!target_find_mapping(target, "/libjvm.so", &mapping) || !target_find_mapping(target, "/libjava.so", &mapping))
        return (struct readiness){.obstacle = "is not a JVM; if it started one, name that one's process id",
                                  .may_pass = target_find_mapping(target, "/libjli.so", &mapping)};
    read_counters(target, &counters);
    read_options(target, &options);

    const struct readiness readiness = judge(target, target_read(target, "status", &status), &counters, &options);

    buffer_release(&status);
    buffer_release(&counters);
    buffer_release(&options);
    return readiness;
}
