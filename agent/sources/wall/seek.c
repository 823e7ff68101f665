#include "agent/sources/wall/seek.h"

#include "agent/jvm/heap/containers.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/sources/wall/draw.h"
#include "agent/sources/wall/glimpse.h"
#include "base/clock.h"

#define DRAW_EVERY_NS (50 * NS_PER_MS)

enum {
    CONTAINER_BINS = 256, /* that a search looks into */
    THREADS_DRAWN = 512,
    REMEMBERED = 32,
};

struct search {
    uint64_t id;
    struct path *found;
    bool has_found;
};

/* Of the draw that is under way. */
static struct {
    const struct lock *lock;
    struct path *found;
    uint64_t id;
} locker;

static void compare(struct path *key, void *context)
{
    struct search *search = context;
    struct unmounted thread;

    if (unmounted_read(key->end.object, &thread) && thread.id == search->id) {
        *search->found = *key;
        search->has_found = true;
    }
}

/* A virtual thread's hash is its id. */
static void search_set(struct path *table, struct search *search)
{
    struct key_set set;

    if (!search->has_found && key_set_open(table, &set))
        key_set_visit_hash(table, set, (uint32_t)search->id, compare, search);
}

static void search_container(struct path *registered, void *search)
{
    containers_enter(registered);
    search_set(registered, search);
}

bool seek_by_id(uint64_t id, struct path *path)
{
    struct search search = {.id = id, .found = path};
    struct path table;
    struct key_set set;
    uint32_t collections;

    if (glimpse_prepare() != GLIMPSE_READY || !heap_begin(&collections))
        return false;
    containers_root(&table);
    search_set(&table, &search);
    containers_registry(&table);

    const uint32_t bins = search.has_found || !key_set_open(&table, &set) ? 0 : set.bins;
    const uint32_t end = bins < CONTAINER_BINS ? bins : CONTAINER_BINS;

    for (uint32_t bin = 0; end && (bin = key_set_next_bin(&table, set, bin, end)) < end; bin++)
        key_set_visit_bin(&table, set, bin, search_container, &search);
    return search.has_found;
}

bool seek_confirm(const struct lock *lock, const struct path *path, uint64_t id)
{
    struct unmounted thread;
    uint32_t collections;

    if (!heap_begin(&collections))
        return false;

    const struct holder holder = lock_holder(lock);

    if (holder.kind != HOLDER_BY_OBJECT)
        return holder.kind == HOLDER_BY_ID && holder.value == id;
    return unmounted_read(path_follow(path), &thread) && thread.id == id && thread.state != UNMOUNTED_NOT &&
           chunk_has_locked(thread.chunk, holder.value) && heap_unmoved(collections);
}

static bool visit_drawn(const struct path *key, double threads)
{
    struct unmounted thread;

    (void)threads;
    if (locker.id || !unmounted_read(key->end.object, &thread))
        return false;
    if (seek_confirm(locker.lock, key, thread.id)) {
        *locker.found = *key;
        locker.id = thread.id;
    }
    return true;
}

/* A monitor that a waiter made does not name its holder until that runs again. Only the holder's chunk tells. */
static uint64_t seek_locker(const struct lock *lock, struct path *path)
{
    static struct {
        uintptr_t monitor;
        uint64_t id;
    } found[REMEMBERED];
    static uint32_t found_count;
    static uint64_t next_draw;
    const uint64_t now = ring_now();

    for (uint32_t i = 0; i < REMEMBERED; i++)
        if (found[i].monitor == lock->address && seek_by_id(found[i].id, path) && seek_confirm(lock, path, found[i].id))
            return found[i].id;
    if (now < next_draw || draw_is_unfinished() || !draw_begin(THREADS_DRAWN, now))
        return 0;
    next_draw = now + DRAW_EVERY_NS;
    locker.lock = lock;
    locker.found = path;
    locker.id = 0;
    (void)draw_continue(visit_drawn);
    if (locker.id) {
        found[found_count % REMEMBERED].monitor = lock->address;
        found[found_count++ % REMEMBERED].id = locker.id;
    }
    return locker.id;
}

uint64_t seek_holder(const struct lock *lock, struct path *path)
{
    const struct holder holder = lock_holder(lock);

    if (holder.kind == HOLDER_BY_ID)
        return seek_by_id(holder.value, path) ? holder.value : 0;
    return holder.kind == HOLDER_BY_OBJECT && glimpse_prepare() == GLIMPSE_READY ? seek_locker(lock, path) : 0;
}
