#include "cli/common/target.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/command.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

#define DELETED " (deleted)"

enum {
    PROC_FILE_MAX = 256 << 20,
    LINKS_MAX = 40,
    GROUPS_MAX = 256,
};

static struct {
    bool is_acting;
    gid_t gid;
    gid_t groups[GROUPS_MAX];
    int group_count;
} own;

struct descriptor_path descriptor_path(int fd)
{
    struct descriptor_path path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}

const char *target_read(const struct target *target, const char *name, struct buffer *out)
{
    const int fd = openat(target->proc, name, O_RDONLY | O_CLOEXEC);

    out->size = 0;
    if (fd >= 0) {
        (void)file_read_fd(fd, PROC_FILE_MAX, out);
        close(fd);
    }
    return buffer_text(out);
}

const char *target_status_field(const char *status, const char *name)
{
    for (const char *line = status; (line = strchr(line, '\n')); line++)
        if (text_starts_with(line + 1, name) && line[1 + strlen(name)] == ':')
            return line + strlen(name) + 2;
    return "";
}

/* Reads the numbers on a line of the status file. Return: how many. */
static size_t read_numbers(const char *status, const char *name, unsigned numbers[GROUPS_MAX])
{
    char *at = (char *)target_status_field(status, name);
    size_t count = 0;

    for (at += strspn(at, " \t"); count < GROUPS_MAX && *at >= '0' && *at <= '9'; at += strspn(at, " \t"))
        numbers[count++] = (unsigned)strtoul(at, &at, 10);
    return count;
}

static int identify(struct target *target, const char *status)
{
    unsigned numbers[GROUPS_MAX];
    size_t count;

    if (read_numbers(status, "Tgid", numbers) && (int)numbers[0] != target->pid)
        return cli_fail("%d is a thread; name its process, %u", target->pid, numbers[0]);
    /* The second is the effective one. */
    if (read_numbers(status, "Uid", numbers) < 2)
        return cli_fail("there is no process %d", target->pid);
    target->uid = numbers[1];
    target->gid = read_numbers(status, "Gid", numbers) < 2 ? 0 : numbers[1];
    count = read_numbers(status, "NSpid", numbers);
    target->inner_pid = count ? (int)numbers[count - 1] : target->pid;
    if (geteuid() != 0 && geteuid() != target->uid)
        return cli_fail("process %d belongs to user %u; run this as that user or as root", target->pid, target->uid);
    return CLI_OK;
}

static bool is_same_file(int folder, const char *theirs, const char *ours)
{
    struct stat a;
    struct stat b;

    return fstatat(folder, theirs, &a, 0) == 0 && stat(ours, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int target_look(struct target *target, int pid)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d", pid);
    *target = (struct target){.pid = pid, .proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    target->root = openat(target->proc, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (target->root < 0)
        return -errno;
    target->has_our_root =
        is_same_file(target->proc, "root", "/") && is_same_file(target->proc, "ns/mnt", "/proc/self/ns/mnt");
    return 0;
}

int target_open(struct target *target, int pid)
{
    struct buffer text = {0};
    const int err = target_look(target, pid);
    const int status = identify(target, target_read(target, "status", &text));

    buffer_release(&text);
    if (status != CLI_OK || !err)
        return status;
    if (err == -ENOENT)
        return cli_fail("process %d has ended", pid);
    return cli_fail("cannot look into process %d: %s; run this as its user and group, or as root with CAP_SYS_PTRACE",
                    pid, strerror(-err));
}

void target_close(struct target *target)
{
    if (target->proc >= 0)
        close(target->proc);
    if (target->root >= 0)
        close(target->root);
    target->proc = target->root = -1;
}

struct walk {
    int fd;
    char done[PATH_MAX]; /* the way to `fd`, free of links */
    char rest[PATH_MAX];
};

/* Goes back to the root, to take `first` and then `second`. */
static int restart(struct walk *walk, int root, const char *first, const char *second)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/%s", first, second) >= (int)sizeof(path))
        return -ENAMETOOLONG;
    memcpy(walk->rest, path, sizeof(path));
    walk->done[0] = '\0';
    if (walk->fd >= 0)
        close(walk->fd);
    walk->fd = fcntl(root, F_DUPFD_CLOEXEC, 0);
    return walk->fd < 0 ? -errno : 0;
}

/* The kernel is never given ".." or a link to follow. */
static int step(struct walk *walk, int root, const char *name)
{
    char link[PATH_MAX];
    char joined[2 * PATH_MAX];
    const size_t length = strlen(walk->done);

    if (strcmp(name, "..") == 0) {
        if (length)
            *strrchr(walk->done, '/') = '\0';
        return restart(walk, root, walk->done, walk->rest);
    }

    const ssize_t size = readlinkat(walk->fd, name, link, sizeof(link) - 1);

    if (size > 0) {
        link[size] = '\0';
        snprintf(joined, sizeof(joined), "%s/%s", link[0] == '/' ? "" : walk->done, link);
        return restart(walk, root, joined, walk->rest);
    }
    if (snprintf(walk->done + length, PATH_MAX - length, "/%s", name) >= (int)(PATH_MAX - length))
        return -ENAMETOOLONG;

    const int next = openat(walk->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (next < 0)
        return -errno;
    close(walk->fd);
    walk->fd = next;
    return 0;
}

int target_resolve(const struct target *target, const char *path)
{
    struct walk walk = {.fd = -1};
    int err = restart(&walk, target->root, "", path);

    for (unsigned restarts = 0; !err;) {
        char name[PATH_MAX];
        const char *start = walk.rest + strspn(walk.rest, "/");
        const size_t length = strcspn(start, "/");

        if (!length)
            return walk.fd;
        snprintf(name, sizeof(name), "%.*s", (int)length, start);
        memmove(walk.rest, start + length, strlen(start + length) + 1);
        if (strcmp(name, ".") == 0)
            continue;
        err = step(&walk, target->root, name);
        if (!err && !walk.done[0] && ++restarts > LINKS_MAX)
            err = -ELOOP;
    }
    if (walk.fd >= 0)
        close(walk.fd);
    return err;
}

int target_open_file(const struct target *target, const char *path)
{
    const int found = target_resolve(target, path);
    struct stat status;
    int fd = -EPERM;

    if (found < 0)
        return found;
    if (fstat(found, &status) == 0 && S_ISREG(status.st_mode)) {
        fd = open(descriptor_path(found).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        fd = fd < 0 ? -errno : fd;
    }
    close(found);
    return fd;
}

/* The paths of a process under chroot are shown as we would spell them. */
static void leave_out_root(const struct target *target, char *path)
{
    char root[PATH_MAX];
    const ssize_t length = target->has_our_root ? 0 : readlinkat(target->proc, "root", root, sizeof(root));

    if (length > 1 && strncmp(path, root, (size_t)length) == 0 && path[length] == '/')
        memmove(path, path + length, strlen(path + length) + 1);
}

bool target_next_mapping(const struct target *target, const char **maps, struct target_mapping *mapping)
{
    while (**maps) {
        const char *line = *maps;
        const size_t length = strcspn(line, "\n");
        const char *path = memchr(line, '/', length);

        *maps += length + (line[length] != '\0');
        if (!path)
            continue;
        /* The range, the permissions, the offset, the device and the inode. */
        for (int field = 1; field <= 4; field++) {
            line += strcspn(line, " ");
            line += strspn(line, " ");
            if (field == 1)
                snprintf(mapping->permissions, sizeof(mapping->permissions), "%.4s", line);
        }
        mapping->inode = strtoull(line, NULL, 10);
        snprintf(mapping->path, sizeof(mapping->path), "%.*s", (int)strcspn(path, "\n"), path);
        if (text_ends_with(mapping->path, DELETED))
            mapping->path[strlen(mapping->path) - strlen(DELETED)] = '\0';
        leave_out_root(target, mapping->path);
        mapping->name = strrchr(mapping->path, '/') + 1;
        return true;
    }
    return false;
}

bool target_find_mapping(const struct target *target, const char *text, struct target_mapping *mapping)
{
    struct buffer file = {0};
    const char *maps = target_read(target, "maps", &file);
    bool found = false;

    while (!found && target_next_mapping(target, &maps, mapping))
        found = strstr(mapping->path, text) != NULL;
    buffer_release(&file);
    return found;
}

int target_act_as(const struct target *target)
{
    struct buffer status = {0};
    gid_t groups[GROUPS_MAX];

    if (geteuid() != 0 || (target->uid == 0 && target->gid == getegid()))
        return 0;

    const size_t count = read_numbers(target_read(target, "status", &status), "Groups", groups);

    buffer_release(&status);
    own.gid = getegid();
    own.group_count = getgroups(GROUPS_MAX, own.groups);
    own.is_acting = true;
    /* A user namespace may forbid this one. */
    (void)setgroups(count, groups);
    if (setegid(target->gid) == 0 && seteuid(target->uid) == 0)
        return 0;

    const int err = -errno;

    target_stop_acting();
    return err;
}

void target_stop_acting(void)
{
    if (own.is_acting && seteuid(0) == 0 && setegid(own.gid) == 0 && own.group_count >= 0)
        (void)setgroups((size_t)own.group_count, own.groups);
    own.is_acting = false;
}
