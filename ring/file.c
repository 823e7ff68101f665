#include "ring/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hex.h"
#include "ring/probes.h"

/* glibc 2.17 predates these. */
#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif
#ifndef O_TMPFILE
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif

enum {
    SECTION_ALIGN = 256,
    RING_SIZE_WANTED = 256 * 1024,
    /* A writer that is preempted keeps its ring meanwhile, and on a busy machine several can be at once. */
    SPARE_RINGS = 6,
    RING_SIZE_MIN = RING_MAX_RECORD,
    RING_SIZE_MAX = 1 << 30,
    GENERATION_SIZE_MIN = 4096,
    GENERATION_SIZE_MAX = 1 << 29,
    /* Room for so many files is ample: it lasts although other JVMs start at the same moment. */
    AMPLE_FILES = 64,
    STAT_BLOCK_SIZE = 512,
};

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high)
{
    if (value > high)
        value = high;
    return value < low ? low : value;
}

static uint64_t section_size(const struct ring_header *header, enum ring_section_id id)
{
    const uint64_t sizes[RING_SECTIONS_KNOWN] = {
        [RING_SECTION_STATE] = sizeof(struct ring_state),
        [RING_SECTION_COUNTERS] = RING_MAX_COUNTERS * sizeof(uint64_t),
        [RING_SECTION_SEALS] = sizeof(struct ring_seals),
        [RING_SECTION_SETTINGS] = sizeof(struct ring_text),
        [RING_SECTION_RESOURCE] = sizeof(struct ring_text),
        [RING_SECTION_MESSAGES] = sizeof(struct ring_messages),
        [RING_SECTION_MAILBOX] = sizeof(struct ring_mailbox),
        [RING_SECTION_STATUS] = RING_STATUS_SIZE,
        [RING_SECTION_CURSORS] = header->ring_count * sizeof(struct ring_cursors),
        [RING_SECTION_NAMES] = 2 * (uint64_t)header->generation_size,
        [RING_SECTION_DATA] = (uint64_t)header->ring_count * header->ring_size,
        [RING_SECTION_PROBES] = sizeof(struct ring_probes),
    };
    return sizes[id];
}

static void choose_run_id(struct ring_header *header)
{
    uint64_t salt[2] = {header->start_epoch_ns, header->start_time ^ ((uint64_t)header->pid << 40)};
    const uint8_t *from_exec = (const uint8_t *)getauxval(AT_RANDOM);

#ifdef SYS_getrandom
    if (syscall(SYS_getrandom, header->run_id, RING_RUN_ID_SIZE, 1 /* GRND_NONBLOCK */) == RING_RUN_ID_SIZE)
        return;
#endif
    /* libc takes its stack canary from the bytes given at exec, so only a lossy mix of them may be shown. */
    for (size_t i = 0; from_exec && i < RING_RUN_ID_SIZE; i++)
        salt[i % 2] ^= (uint64_t)ring_text_digest(from_exec, RING_RUN_ID_SIZE) << 32 >> i;
    memcpy(header->run_id, salt, RING_RUN_ID_SIZE);
}

static void plan_header(const struct ring_plan *plan, struct ring_header *header)
{
    uint64_t count =
        clamp((uint64_t)plan->cpus + SPARE_RINGS, 2, clamp(plan->rings_size / RING_SIZE_WANTED, 2, RING_MAX_RINGS));
    uint64_t offset = sizeof(*header);

    memcpy(header->magic, RING_MAGIC, sizeof(header->magic));
    header->version = RING_LAYOUT_VERSION;
    header->header_size = sizeof(*header);
    header->start_time = ring_now();
    header->start_epoch_ns = clock_ns(CLOCK_REALTIME);
    header->pid = (uint32_t)getpid();
    header->processors = plan->cpus;
    header->ring_count = (uint32_t)count;
    header->ring_size =
        (uint32_t)clamp(plan->rings_size / count, RING_SIZE_MIN, RING_SIZE_MAX) & -(uint32_t)SECTION_ALIGN;
    header->generation_size =
        (uint32_t)clamp(plan->names_size / 2, GENERATION_SIZE_MIN, GENERATION_SIZE_MAX) & -(uint32_t)SECTION_ALIGN;
    memset(header->protocol_versions, RING_PROTOCOL_VERSION, RING_PROTOCOL_COUNT);
    header->section_count = RING_SECTIONS_KNOWN;
    for (enum ring_section_id id = 0; id < RING_SECTIONS_KNOWN; id++) {
        header->sections[id] = (struct ring_section){offset, section_size(header, id)};
        offset = (offset + header->sections[id].size + SECTION_ALIGN - 1) & -(uint64_t)SECTION_ALIGN;
    }
    header->file_size = offset;
    choose_run_id(header);
}

static int check_header(const struct ring_header *header, uint64_t file_size)
{
    uint64_t end = sizeof(*header);

    if (memcmp(header->magic, RING_MAGIC, sizeof(header->magic)) != 0)
        return -EPROTO;
    if (header->version > RING_LAYOUT_VERSION)
        return -ENOTSUP;
    for (size_t i = 0; i < RING_PROTOCOL_COUNT; i++)
        if (header->protocol_versions[i] > RING_PROTOCOL_VERSION)
            return -ENOTSUP;
    if (header->file_size > file_size || header->section_count < RING_SECTION_COUNT || header->ring_count == 0 ||
        header->ring_count > RING_MAX_RINGS || header->ring_size < RING_SIZE_MIN || header->ring_size > RING_SIZE_MAX ||
        header->ring_size % SECTION_ALIGN || header->generation_size < GENERATION_SIZE_MIN ||
        header->generation_size > GENERATION_SIZE_MAX || header->generation_size % SECTION_ALIGN)
        return -EPROTO;
    for (enum ring_section_id id = 0; id < RING_SECTIONS_KNOWN && id < header->section_count; id++) {
        const struct ring_section *section = &header->sections[id];

        if (section->offset < end || section->offset % SECTION_ALIGN || section->offset > header->file_size ||
            section->size < section_size(header, id) || section->size > header->file_size - section->offset)
            return -EPROTO;
        end = section->offset + section->size;
    }
    return 0;
}

static void *section(const struct ring_file *file, enum ring_section_id id)
{
    return id < file->header.section_count ? (uint8_t *)file->mapping + file->header.sections[id].offset : NULL;
}

static int map(struct ring_file *file)
{
    void *mapping = mmap(NULL, file->header.file_size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);

    if (mapping == MAP_FAILED)
        return -errno;
    /* The mapping keeps the locks, and a forked child must not make a dead owner look alive. */
    (void)madvise(mapping, file->header.file_size, MADV_DONTFORK);
    file->mapping = mapping;
    file->state = section(file, RING_SECTION_STATE);
    file->counters = section(file, RING_SECTION_COUNTERS);
    file->seals = section(file, RING_SECTION_SEALS);
    file->settings = section(file, RING_SECTION_SETTINGS);
    file->resource = section(file, RING_SECTION_RESOURCE);
    file->messages = section(file, RING_SECTION_MESSAGES);
    file->mailbox = section(file, RING_SECTION_MAILBOX);
    file->status = section(file, RING_SECTION_STATUS);
    file->cursors = section(file, RING_SECTION_CURSORS);
    file->names = section(file, RING_SECTION_NAMES);
    file->data = section(file, RING_SECTION_DATA);
    file->probes = section(file, RING_SECTION_PROBES);
    return 0;
}

static void write_first_state(struct ring_file *file)
{
    const struct ring_header *header = &file->header;
    struct ring_generation *first = (struct ring_generation *)(file->names + header->generation_size);

    memcpy(file->mapping, header, sizeof(*header));
    file->seals->slots[0].end_time = header->start_time;
    file->seals->slots[0].end_epoch_ns = header->start_epoch_ns;
    atomic_store(&file->state->heartbeat, header->start_time);
    atomic_store(&file->state->epoch_offset, (int64_t)(header->start_epoch_ns - header->start_time));
    atomic_store(&first->used, sizeof(*first));
    atomic_store(&first->number, 1);
    atomic_store(&file->state->generation, 1);
}

static int write_zeros(const struct ring_file *file)
{
    static const char zeros[4096];

    for (uint64_t at = 0; at < file->header.file_size;) {
        const uint64_t size = clamp(file->header.file_size - at, 0, sizeof(zeros));
        const ssize_t written = pwrite(file->fd, zeros, size, (off_t)at);

        if (written < 0 && errno != EINTR)
            return -errno;
        at += written > 0 ? (uint64_t)written : 0;
    }
    return 0;
}

static int allocate(int fd, uint64_t offset, uint64_t size)
{
    return TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)offset, (off_t)size)) == 0 ? 0 : -errno;
}

static bool has_ample_room(const struct ring_file *file)
{
    struct statfs volume;

    return fstatfs(file->fd, &volume) == 0 && volume.f_type == TMPFS_MAGIC &&
           volume.f_bavail * (uint64_t)volume.f_bsize / AMPLE_FILES >= file->header.file_size;
}

/* All but the rings, and of the names only the head of the first generation. */
static bool allocate_small_sections(const struct ring_file *file)
{
    const struct ring_header *header = &file->header;
    const uint64_t names = header->sections[RING_SECTION_NAMES].offset;
    const uint64_t rest = header->sections[RING_SECTION_DATA + 1].offset;

    return allocate(file->fd, 0, names) == 0 &&
           allocate(file->fd, names + header->generation_size, sizeof(struct ring_generation)) == 0 &&
           allocate(file->fd, rest, header->file_size - rest) == 0;
}

/* The kernel would look up every page of a file that is whole, so its count of blocks is asked first. */
static int allocate_whole(int fd, uint64_t size)
{
    struct stat status;

    return fstat(fd, &status) == 0 && (uint64_t)status.st_blocks * STAT_BLOCK_SIZE >= size ? 0 : allocate(fd, 0, size);
}

int ring_file_allocate(const struct ring_file *file)
{
    if (file->fd >= 0)
        return allocate_whole(file->fd, file->header.file_size);

    const int fd = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    struct ring_header found;
    int err = -ESTALE;

    if (fd < 0)
        return -errno;
    if (pread(fd, &found, sizeof(found), 0) == (ssize_t)sizeof(found) &&
        memcmp(found.run_id, file->header.run_id, RING_RUN_ID_SIZE) == 0)
        err = allocate_whole(fd, file->header.file_size);
    close(fd);
    return err;
}

static int preallocate(struct ring_file *file, const struct ring_plan *plan)
{
    struct rlimit limit;
    int err;

    /* Growing a file past this limit raises SIGXFSZ, which ends the process. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        limit.rlim_cur < file->header.file_size)
        return -EFBIG;
    file->is_sparse = plan->may_be_sparse && has_ample_room(file) && allocate_small_sections(file);
    if (file->is_sparse)
        return 0;
    do
        err = posix_fallocate(file->fd, 0, (off_t)file->header.file_size);
    while (err == EINTR);
    /* A seccomp filter may deny the call, and musl does not stand in for a file system that lacks it. */
    return err == ENOSYS || err == EPERM || err == EOPNOTSUPP ? write_zeros(file) : -err;
}

static int prepare(struct ring_file *file, const struct ring_plan *plan)
{
    int err = fchmod(file->fd, 0600) == 0 ? 0 : -errno;

    if (!err)
        err = ring_file_try_lock(file, RING_LOCK_JVM);
    if (!err)
        err = preallocate(file, plan);
    if (!err)
        err = map(file);
    if (file->mapping)
        write_first_state(file);
    return err;
}

static void release(struct ring_file *file)
{
    if (file->mapping)
        munmap(file->mapping, file->header.file_size);
    if (file->fd >= 0)
        close(file->fd);
    file->mapping = NULL;
    file->fd = -1;
}

/* A file that starts with no name leaves nothing behind if the JVM is killed now. */
static int create_unnamed(struct ring_file *file, const char *dir, const struct ring_plan *plan)
{
    char self[32];
    int err;

    file->fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->fd < 0)
        return -errno;
    err = prepare(file, plan);
    (void)snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
    if (!err && linkat(AT_FDCWD, self, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) != 0)
        err = -errno;
    return err;
}

static int create_and_rename(struct ring_file *file, const struct ring_plan *plan)
{
    char draft[PATH_MAX + 8];
    int err;

    (void)snprintf(draft, sizeof(draft), "%s.new", file->path);
    file->fd = open(draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file->fd < 0)
        return -errno;
    err = prepare(file, plan);
    if (!err && rename(draft, file->path) != 0)
        err = -errno;
    if (err)
        unlink(draft);
    return err;
}

static struct ring_file *ring_file_new(void)
{
    struct ring_file *file = calloc(1, sizeof(*file));

    if (file)
        file->fd = -1;
    return file;
}

static int finish(struct ring_file *file, int err, struct ring_file **out)
{
    if (err)
        ring_file_close(file);
    *out = err ? NULL : file;
    return err;
}

int ring_file_create(const char *dir, const struct ring_plan *plan, struct ring_file **out)
{
    struct ring_file *file = ring_file_new();
    char id[2 * RING_RUN_ID_SIZE + 1];
    char path[PATH_MAX];
    int err;

    if (!file)
        return finish(NULL, -ENOMEM, out);
    plan_header(plan, &file->header);
    hex_format(id, file->header.run_id, RING_RUN_ID_SIZE);
    if (snprintf(path, sizeof(path), "%s/" RING_FILE_PREFIX "%s" RING_FILE_SUFFIX, dir, id) >= (int)sizeof(path))
        return finish(file, -ENAMETOOLONG, out);
    file->path = strdup(path);
    if (!file->path)
        return finish(file, -ENOMEM, out);
    err = create_unnamed(file, dir, plan);
    if (err && err != -ENOSPC) {
        release(file);
        err = create_and_rename(file, plan);
    }
    return finish(file, err, out);
}

static int open_and_check(struct ring_file *file)
{
    struct stat status;
    int err;

    file->fd = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (file->fd < 0)
        return errno == ELOOP || errno == EISDIR ? -EPERM : -errno;
    if (fstat(file->fd, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || (status.st_mode & 022) || (status.st_uid != geteuid() && geteuid() != 0))
        return -EPERM;
    if (pread(file->fd, &file->header, sizeof(file->header), 0) != (ssize_t)sizeof(file->header))
        return -EPROTO;
    err = check_header(&file->header, (uint64_t)status.st_size);
    return err ? err : map(file);
}

int ring_file_open(const char *path, struct ring_file **out)
{
    struct ring_file *file = ring_file_new();

    if (file)
        file->path = strdup(path);
    return finish(file, file && file->path ? open_and_check(file) : -ENOMEM, out);
}

void ring_file_close(struct ring_file *file)
{
    if (!file)
        return;
    release(file);
    free(file->path);
    free(file);
}

bool ring_file_name_matches(const char *name)
{
    const size_t prefix = strlen(RING_FILE_PREFIX);
    const size_t digits = 2 * (size_t)RING_RUN_ID_SIZE;

    return strncmp(name, RING_FILE_PREFIX, prefix) == 0 && strspn(name + prefix, "0123456789abcdef") == digits &&
           strcmp(name + prefix + digits, RING_FILE_SUFFIX) == 0;
}

/* Return: the lock's type after the call, or a negative errno. */
static int lock_byte(const struct ring_file *file, int command, short type, enum ring_lock lock)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1};

    while (fcntl(file->fd, command, &range) != 0)
        if (errno != EINTR)
            return -errno;
    return range.l_type;
}

int ring_file_try_lock(const struct ring_file *file, enum ring_lock lock)
{
    int result = lock_byte(file, F_OFD_SETLK, F_WRLCK, lock);

    if (result == -EACCES)
        return -EAGAIN;
    return result < 0 ? result : 0;
}

void ring_file_unlock(const struct ring_file *file, enum ring_lock lock)
{
    (void)lock_byte(file, F_OFD_SETLK, F_UNLCK, lock);
}

/* Owners hold write locks; watchers ask with read locks, so that one watcher never looks like an owner to another. */
bool ring_file_is_locked(const struct ring_file *file, enum ring_lock lock)
{
    return lock_byte(file, F_OFD_GETLK, F_RDLCK, lock) != F_UNLCK;
}

int ring_file_await_death(const struct ring_file *file)
{
    int result = lock_byte(file, F_OFD_SETLKW, F_RDLCK, RING_LOCK_JVM);

    return result < 0 ? result : 0;
}
