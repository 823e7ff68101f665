/* The default store lies in a folder that all users share, where another may have taken its name first. */
#include "conf/store_dir.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/loader.h"

static int check_private(const char *path)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return -errno;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & S_IWOTH) ? 0 : -EEXIST;
}

static int check_writable(const char *folder)
{
    return access(folder, W_OK | X_OK) == 0 ? 0 : -errno;
}

/* Without @create, whether mkdir() would work. */
static int make_folder(char *path, mode_t mode, bool create)
{
    if (create)
        return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -errno;

    char *slash = strrchr(path, '/');
    *slash = '\0';
    int error = check_writable(slash == path ? "/" : path);
    *slash = '/';
    return error;
}

static int claim(struct conf *conf, bool create)
{
    char *path = conf->store.dir;
    int error = check_private(path);

    if (error == -ENOENT) {
        error = make_folder(path, conf->store.access == CONF_ACCESS_GROUP ? 0750 : 0700, create);
        return error || !create ? error : check_private(path);
    }
    /* A reader is content with a store on a read-only mount. */
    return error || !create ? error : check_writable(path);
}

static int claim_in(struct conf *conf, const char *folder, const char *prefix, bool create)
{
    struct textbuf path = textbuf_in(conf->store.dir, sizeof(conf->store.dir));
    size_t length = strlen(folder);

    while (length > 0 && folder[length - 1] == '/')
        length--;
    textbuf_format(&path, "%.*s/%s%u", (int)length, folder, prefix, (unsigned)geteuid());
    return path.overflowed ? -ENAMETOOLONG : claim(conf, create);
}

static int claim_in_system(struct conf *conf, const char *system, bool create)
{
    char buffer[CONF_PATH_MAX];
    struct textbuf parent = textbuf_in(buffer, sizeof(buffer));

    textbuf_add(&parent, slice_of(system));
    if (access(system, F_OK) == 0)
        return claim_in(conf, system, "", create);

    int error = make_folder(buffer, 0755, create);
    if (error)
        return error;
    error = claim_in(conf, system, "", create);
    return create ? error : 0;
}

int conf_choose_store_dir(struct conf *conf, const char *system, const char *temporary, bool create,
                          const struct conf_reporter *reporter)
{
    struct conf_loader loader = {.reporter = reporter, .where = "store.dir"};

    if (conf->store.dir[0] && conf_level_of(conf, "store.dir") != CONF_LEVEL_DEFAULT)
        return 0;
    /* The agent's choice holds for its exporter, unless that folder cannot be made yet. */
    if (conf->store.dir[0] == '/' && claim(conf, create) == 0)
        return 0;
    if (claim_in_system(conf, system, create) == 0)
        return 0;

    int error = claim_in(conf, temporary, "ringprof-", create);
    if (error == -EEXIST)
        conf_error(&loader, "%s is a link, another user's, or open to all; remove it, or set store.dir",
                   conf->store.dir);
    else if (error)
        conf_error(&loader, "cannot use %s: %s; set store.dir to a writable folder", conf->store.dir, strerror(-error));
    if (error)
        conf->store.dir[0] = '\0';
    return error;
}

int conf_resolve_store_dir(struct conf *conf, bool create, const struct conf_reporter *reporter)
{
    const char *temporary = getenv("TMPDIR");

    if (!temporary || temporary[0] != '/' || slice_has_control(slice_of(temporary)))
        temporary = "/tmp";
    return conf_choose_store_dir(conf, "/var/lib/ringprof", temporary, create, reporter);
}
