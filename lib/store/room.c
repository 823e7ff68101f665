#include "lib/store/room.h"

#include <linux/magic.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/cgroup.h"

enum {
    RESERVE_PARTS = 20,
    RESERVE_MAX = 64 << 20,
    /* Each store yields as the free space shrinks, so any number of them leave some. */
    DISK_PARTS = 4,
    MEMORY_PARTS = 64,
    /* Twice the least that a file counts as: a store within its share then takes half of the inodes at most. */
    BYTES_PER_INODE = 8192,
};

struct room_ceiling room_ceiling_of(const struct conf *conf)
{
    return (struct room_ceiling){conf->retention.size, conf_level_of(conf, "retention.size") != CONF_LEVEL_DEFAULT};
}

static uint64_t memory_allowed(void)
{
    const uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t limit = cgroup_memory_limit();

    return limit ? MIN(limit, machine) : machine;
}

static struct room measure_space(const struct statfs *status)
{
    const uint64_t block = (uint64_t)(status->f_frsize ? status->f_frsize : status->f_bsize);
    struct room room = {.total = status->f_blocks * block, .free = status->f_bavail * block};

    if (status->f_files && status->f_ffree < room.free / BYTES_PER_INODE)
        room.free = status->f_ffree * BYTES_PER_INODE;
    return room;
}

struct room room_measure(int folder)
{
    struct statfs status;

    if (fstatfs(folder, &status) != 0)
        return (struct room){0};

    struct room room = measure_space(&status);

    if (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC)
        room.memory = memory_allowed();
    return room;
}

static uint64_t reserve_of(struct room room)
{
    return MIN(room.total / RESERVE_PARTS, (uint64_t)RESERVE_MAX);
}

uint64_t room_limit(struct room room, struct room_ceiling ceiling, uint64_t used)
{
    /* Without a share to keep it clear, a store must give way before the reserve stops its writes. */
    const uint64_t spared = reserve_of(room) * (ceiling.chosen ? 2 : 1);
    const uint64_t within_reach = room.free + used - MIN(room.free + used, spared);
    uint64_t limit = ceiling.size;

    if (room.total)
        limit = MIN(limit, ceiling.chosen ? within_reach : within_reach / DISK_PARTS);
    if (room.memory && !ceiling.chosen)
        limit = MIN(limit, room.memory / MEMORY_PARTS);
    return limit;
}

bool room_has(int folder, uint64_t size)
{
    struct statfs status;

    if (fstatfs(folder, &status) != 0)
        return true;

    const struct room room = measure_space(&status);

    return !room.total || room.free >= reserve_of(room) + size;
}
