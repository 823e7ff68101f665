#include "cli/common/attach/payload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/common/agent_path.h"
#include "cli/common/command.h"
#include "lib/util/array.h"
#include "lib/util/file.h"
#include "lib/util/hash.h"

#define AGENT "libringprof.so"

enum {
    FILE_SIZE_MAX = 1 << 30,
};

static const struct {
    const char *name;
    int access;
} parts[PAYLOAD_PARTS] = {{"ringprof-exporter", X_OK}, {AGENT, R_OK}};

struct part_path {
    char text[PATH_MAX + NAME_MAX];
};

static struct part_path path_of(const char *folder, size_t part)
{
    struct part_path path;

    snprintf(path.text, sizeof(path.text), "%s/%s", folder, parts[part].name);
    return path;
}

static bool has_file(const struct target *target, const char *path)
{
    const int fd = target_resolve(target, path);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* The exporter of the deb and the rpm needs glibc's loader, as this command does. Under musl, that is an imitation. */
static bool lacks_our_loader(const struct target *target)
{
    struct target_mapping musl;
    Dl_info loader;

    return getauxval(AT_BASE) && dladdr((void *)getauxval(AT_BASE), &loader) &&
           (!has_file(target, loader.dli_fname) || target_find_mapping(target, "/ld-musl-", &musl));
}

static struct part_path original_of(const char *folder, size_t part, const struct target *target)
{
    struct part_path spare;

    snprintf(spare.text, sizeof(spare.text), "%s/%s-static", folder, parts[part].name);
    return access(spare.text, R_OK) == 0 && lacks_our_loader(target) ? spare : path_of(folder, part);
}

int payload_read(struct payload *payload, const struct target *target)
{
    if (cli_find_agent(payload->folder) != CLI_OK)
        return CLI_FAILED;
    *strrchr(payload->folder, '/') = '\0';
    for (size_t i = 0; i < PAYLOAD_PARTS; i++) {
        const struct part_path path = original_of(payload->folder, i, target);
        struct stat status;
        const int err =
            stat(path.text, &status) == 0 ? file_read(path.text, FILE_SIZE_MAX, &payload->contents[i]) : -errno;

        if (err)
            return cli_fail("cannot read %s: %s; run this from a whole copy of ringprof", path.text, strerror(-err));
        payload->devices[i] = status.st_dev;
        payload->inodes[i] = status.st_ino;
    }
    return CLI_OK;
}

void payload_release(struct payload *payload)
{
    for (size_t i = 0; i < PAYLOAD_PARTS; i++)
        buffer_release(&payload->contents[i]);
}

static bool allows_programs(int fd)
{
    struct statvfs volume;

    return fstatvfs(fd, &volume) != 0 || !(volume.f_flag & ST_NOEXEC);
}

static bool is_in_reach(const struct payload *payload, const struct target *target)
{
    bool reaches = true;

    for (size_t i = 0; reaches && i < PAYLOAD_PARTS; i++) {
        const int fd = target_open_file(target, path_of(payload->folder, i).text);
        struct stat status;

        reaches = fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == payload->devices[i] &&
                  status.st_ino == payload->inodes[i] && allows_programs(fd) &&
                  (parts[i].access != X_OK || status.st_mode & (status.st_uid == target->uid ? S_IXUSR : S_IXOTH));
        if (fd >= 0)
            close(fd);
    }
    return reaches;
}

/* Another JVM may have the earlier copy mapped, so it is replaced by rename if at all. */
static int write_parts(const struct payload *payload, int folder)
{
    int err = 0;

    for (size_t i = 0; !err && i < PAYLOAD_PARTS; i++) {
        const struct buffer *contents = &payload->contents[i];
        struct stat status;

        if (fstatat(folder, parts[i].name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
            (size_t)status.st_size != contents->size)
            err =
                file_write_atomic(path_of(descriptor_path(folder).text, i).text, contents->data, contents->size, 0500);
    }
    return err;
}

/* Return: NULL, or why not. */
static const char *copy_to(const struct payload *payload, const struct target *target, const char *place,
                           const char *name)
{
    const int parent = target_resolve(target, place);
    const char *failure = NULL;
    struct stat status;
    int folder = -1;
    int err;

    if (parent < 0)
        return strerror(-parent);
    if (!allows_programs(parent))
        failure = "mounted noexec";
    else if ((mkdirat(parent, name, 0700) != 0 && errno != EEXIST) ||
             (folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
        failure = strerror(errno);
    else if (fstat(folder, &status) != 0 || status.st_uid != target->uid || status.st_mode & (S_IWGRP | S_IWOTH))
        failure = "another user has taken the name";
    else if ((err = write_parts(payload, folder)) != 0)
        failure = strerror(-err);
    if (folder >= 0)
        close(folder);
    close(parent);
    return failure;
}

int payload_place(const struct payload *payload, const struct target *target, const char *folder, char agent[PATH_MAX])
{
    const char *const usual[] = {"/tmp", "/var/tmp", "/dev/shm"};
    const char *const *places = folder ? &folder : usual;
    struct buffer failures = {0};
    uint64_t digest = 0;
    char name[64];

    if (!folder && is_in_reach(payload, target) && snprintf(agent, PATH_MAX, "%s/" AGENT, payload->folder) < PATH_MAX)
        return CLI_OK;
    for (size_t i = 0; i < PAYLOAD_PARTS; i++)
        digest = hash64(payload->contents[i].data, payload->contents[i].size, digest);
    snprintf(name, sizeof(name), ".ringprof-agent-%u-%016" PRIx64, target->uid, digest);
    for (size_t i = 0; i < (folder ? 1 : COUNT_OF(usual)); i++) {
        const char *failure = copy_to(payload, target, places[i], name);

        if (!failure &&
            snprintf(agent, PATH_MAX, "/%s/%s/" AGENT, places[i] + strspn(places[i], "/"), name) < PATH_MAX) {
            buffer_release(&failures);
            return CLI_OK;
        }
        buffer_printf(&failures, "%s%s: %s", i ? "; " : "", places[i], failure ? failure : strerror(ENAMETOOLONG));
    }
    cli_message("cannot copy the agent to where process %d sees it (%s); name a folder there in which it may write and "
                "run programs, with --agent-dir",
                target->pid, buffer_text(&failures));
    buffer_release(&failures);
    return CLI_FAILED;
}
