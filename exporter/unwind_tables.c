#include "exporter/unwind_tables.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "lib/store/retention.h"
#include "lib/store/unwind_cache.h"
#include "lib/symbols/derivation.h"
#include "lib/symbols/locate.h"
#include "lib/util/array.h"
#include "ring/control.h"
#include "ring/names.h"

enum {
    /* Any lower, and a JVM that keeps every core busy would wait many seconds for its tables. */
    NICENESS = 4,
    MAX_WAITING = 256,
    STORE_MAX_SIZE = 32 * 1024 * 1024,
    FALLBACK_MAX_SIZE = 8 * 1024 * 1024, /* it is memory */
    MAX_AGE_S = 7 * 24 * 60 * 60,
};

struct native_tables {
    const struct ring_file *file;
    char *store_dir;
    struct table_cache store, fallback;
    uint64_t derive_from, write_from;
    pthread_t thread;
    int wake_fd;
    _Atomic bool stopping;
    _Atomic uint64_t stored_bytes; /* that retention has not been told of */
    uint32_t wanted;               /* as of the last poke */

    /* The thread's own. */
    uint32_t generation;
    ring_ref listed; /* the newest mapping met in that generation */
    ARRAY(struct ring_name_mapping *) waiting;
    bool pruned;
    uint64_t cpu_counted;
};

static struct table_cache fallback_cache(const struct ring_file *file)
{
    return (struct table_cache){file->path, UNWIND_FALLBACK_FOLDER, CONF_ACCESS_OWNER, FALLBACK_MAX_SIZE,
                                MAX_AGE_S,  {.size = UINT64_MAX}};
}

static struct binary *locate(const struct native_tables *tables, const struct ring_name_mapping *mapping)
{
    return locate_library(mapping, (pid_t)tables->file->header.pid);
}

/* Return: whether the library has a table. The agent is then told to look. */
static bool announce(const struct native_tables *tables, const struct ring_name_mapping *mapping)
{
    const struct library_key key = library_key(mapping);

    if (!table_cache_has(&tables->store, &key) && !table_cache_has(&tables->fallback, &key))
        return false;
    atomic_fetch_add(&tables->file->state->tables_built, 1);
    ring_bell(&tables->file->state->agent_bell);
    return true;
}

static void meet(struct native_tables *tables, const struct ring_name_mapping *mapping)
{
    const size_t size = sizeof(*mapping) + mapping->path_length;
    struct ring_name_mapping *copy, **place;

    /* Finding the file now keeps it within reach, for its symbols too, should it be deleted. */
    binary_free(locate(tables, mapping));
    if (announce(tables, mapping) || tables->waiting.count >= MAX_WAITING)
        return;
    copy = malloc(size);
    place = copy ? array_push(&tables->waiting) : NULL;
    if (place)
        *place = memcpy(copy, mapping, size);
    else
        free(copy);
}

static void meet_new_mappings(struct native_tables *tables)
{
    const uint32_t generation = atomic_load(&tables->file->state->generation);
    /* Acquire, pairs with (G) in ring_names_append_mapping(). */
    const ring_ref newest = atomic_load(&ring_generation(tables->file, generation)->last_mapping);
    const ring_ref known = generation == tables->generation ? tables->listed : 0;
    size_t steps_left = tables->file->header.generation_size / sizeof(struct ring_name_mapping);
    union ring_name_buffer *name = newest != known ? malloc(sizeof(*name)) : NULL;

    if (!name)
        return;
    for (ring_ref ref = newest; ref && ref != known && steps_left-- && !tables->stopping;
         ref = name->mapping.previous) {
        if (ring_names_read(tables->file, generation, ref, name) != RING_NAME_MAPPING)
            break;
        meet(tables, &name->mapping);
    }
    free(name);
    tables->generation = generation;
    tables->listed = newest;
}

/* Waits for a poke, for `deadline` unless it is 0, and for `fd` unless it is -1. Return: whether `fd` is readable. */
static bool await(struct native_tables *tables, int fd, uint64_t deadline)
{
    struct pollfd sources[] = {{.fd = tables->wake_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    const uint64_t cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID), now = ring_now();
    const struct timespec timeout = timespec_from_ns(deadline > now ? deadline - now : 0);
    eventfd_t pokes;

    ring_count(tables->file, RING_COUNTER_COST_TABLES_NS, cpu - tables->cpu_counted);
    tables->cpu_counted = cpu;
    if (tables->stopping || ppoll(sources, COUNT_OF(sources), deadline ? &timeout : NULL, NULL) <= 0)
        return false;
    if (sources[0].revents && eventfd_read(tables->wake_fd, &pokes) == 0)
        meet_new_mappings(tables);
    return sources[1].revents != 0;
}

/* Return: false if the thread is to stop. */
static bool sleep_until(struct native_tables *tables, uint64_t time)
{
    while (!tables->stopping && ring_now() < time)
        await(tables, -1, time);
    return !tables->stopping;
}

static int derive(struct native_tables *tables, const struct ring_name_mapping *mapping, struct buffer *table)
{
    struct binary *library = locate(tables, mapping);
    struct derivation_job job;
    int result = library ? derivation_start(library, tables->file, &job) : -ENOENT;

    binary_free(library);
    if (result < 0)
        return result;
    for (result = 1; result > 0 && !tables->stopping;)
        if (await(tables, job.fd, 0))
            result = derivation_read(&job, table);
    ring_count(tables->file, RING_COUNTER_COST_TABLES_NS, derivation_end(&job));
    return result == 0 && table->size > sizeof(struct unwind_header) ? 0 : -EPROTO;
}

static bool put(struct native_tables *tables, const struct library_key *key, const struct buffer *table)
{
    if (table_cache_put(&tables->store, key, table) != 0)
        return table_cache_put(&tables->fallback, key, table) == 0;
    tables->stored_bytes += retention_footprint(table->size);
    return true;
}

static void build(struct native_tables *tables, const struct ring_name_mapping *mapping)
{
    const struct library_key key = library_key(mapping);
    struct buffer table = {0};

    /* Another JVM's exporter may have been quicker. */
    if (announce(tables, mapping))
        return;
    if (derive(tables, mapping, &table) == 0 && sleep_until(tables, tables->write_from) &&
        atomic_load(&tables->file->state->phase) == RING_PHASE_RUNNING && put(tables, &key, &table))
        announce(tables, mapping);
    buffer_release(&table);
}

static struct ring_name_mapping *take_most_urgent(struct native_tables *tables)
{
    static const char jvm[] = "/libjvm.so";
    struct ring_name_mapping **waiting = tables->waiting.items, *taken;
    size_t choice = 0;

    for (size_t i = 0; i < tables->waiting.count; i++)
        if (memmem(waiting[i]->path, waiting[i]->path_length, jvm, strlen(jvm)))
            choice = i;
    taken = waiting[choice];
    waiting[choice] = waiting[--tables->waiting.count];
    return taken;
}

static void *run(void *context)
{
    struct native_tables *tables = context;
    const id_t thread = (id_t)syscall(SYS_gettid);

    pthread_setname_np(pthread_self(), "ringprof-tables");
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICENESS);
    meet_new_mappings(tables);
    while (sleep_until(tables, tables->derive_from)) {
        if (tables->waiting.count) {
            struct ring_name_mapping *mapping = take_most_urgent(tables);

            build(tables, mapping);
            free(mapping);
        } else if (!tables->pruned && ring_now() >= tables->write_from) {
            table_cache_prune(&tables->store);
            tables->pruned = true;
        } else {
            await(tables, -1, tables->pruned ? 0 : tables->write_from);
        }
    }
    return NULL;
}

static void destroy(struct native_tables *tables)
{
    for (size_t i = 0; i < tables->waiting.count; i++)
        free(tables->waiting.items[i]);
    free(tables->waiting.items);
    if (tables->wake_fd >= 0)
        close(tables->wake_fd);
    free(tables->store_dir);
    free(tables);
}

/* Signals are the main loop's business. */
static int start_thread(struct native_tables *tables)
{
    return thread_start((struct thread_plan){.run = run, .argument = tables, .blocks_signals = true}, &tables->thread);
}

int native_tables_start(const struct ring_file *file, const char *store_dir, enum conf_access access,
                        struct room_ceiling ceiling, uint64_t min_uptime_ns, struct native_tables **out)
{
    const uint64_t hold = min_uptime_ns < NS_PER_S ? min_uptime_ns : NS_PER_S, now = ring_now();
    const uint64_t start = file->header.start_time < now ? file->header.start_time : now;
    struct native_tables *tables = calloc(1, sizeof(*tables));
    int error;

    *out = NULL;
    if (!tables)
        return -ENOMEM;
    tables->file = file;
    tables->store_dir = strdup(store_dir);
    tables->store =
        (struct table_cache){tables->store_dir, UNWIND_STORE_FOLDER, access, STORE_MAX_SIZE, MAX_AGE_S, ceiling};
    tables->fallback = fallback_cache(file);
    /* The shortest runs pay nothing, and libjvm's table is in hand by the time that it may be written. */
    tables->derive_from = start + hold / 2;
    tables->write_from = start + hold;
    tables->wanted = atomic_load(&file->state->tables_wanted);
    tables->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    error = tables->wake_fd < 0 ? -errno : tables->store_dir ? start_thread(tables) : -ENOMEM;
    if (error)
        destroy(tables);
    else
        *out = tables;
    return error;
}

void native_tables_poke(struct native_tables *tables)
{
    const uint32_t wanted = tables ? atomic_load(&tables->file->state->tables_wanted) : 0;

    if (tables && wanted != tables->wanted && eventfd_write(tables->wake_fd, 1) == 0)
        tables->wanted = wanted;
}

uint64_t native_tables_take_growth(struct native_tables *tables)
{
    return tables ? atomic_exchange(&tables->stored_bytes, 0) : 0;
}

void native_tables_stop(struct native_tables *tables)
{
    if (!tables)
        return;
    tables->stopping = true;
    eventfd_write(tables->wake_fd, 1);
    pthread_join(tables->thread, NULL);
    destroy(tables);
}
