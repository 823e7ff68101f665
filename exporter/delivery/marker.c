#include "exporter/delivery/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/delivery/delivery.h"
#include "exporter/util/file.h"
#include "exporter/util/hash.h"
#include "exporter/util/text.h"

enum {
    WINDOW_FILE_MAX = 256 << 20,
};

static uint64_t nonzero_hash(const char *text)
{
    return hash64(text, strlen(text), 0) | 1;
}

struct destination destination_of(const struct conf *conf, const struct conf_headers *headers)
{
    static const char tenant_header[] = "X-Scope-OrgID: ";
    char url[CONF_PROFILES_URL_MAX];
    const char *tenant = "";

    if (!conf_profiles_url(conf, url))
        return (struct destination){0};
    for (const char *line = NULL; headers && (line = conf_next_header(headers, line));)
        if (strncasecmp(line, tenant_header, strlen(tenant_header)) == 0)
            tenant = line + strlen(tenant_header);
    return (struct destination){.url = nonzero_hash(url), .tenant = headers ? nonzero_hash(tenant) : 0};
}

struct marker marker_for(const struct conf *conf, struct destination destination)
{
    return (struct marker){
        .magic = MARKER_MAGIC,
        .version = MARKER_VERSION,
        .signals = 1U << MARKER_PROFILES,
        .destination = destination,
        .options = (conf->otlp.thread_names ? MARKER_THREAD_NAMES : 0U) |
                   (conf->otlp.attach == CONF_ATTACH_JFR ? MARKER_ATTACH_JFR : 0U) |
                   (conf->otlp.attach == CONF_ATTACH_PPROF ? MARKER_ATTACH_PPROF : 0U),
    };
}

bool marker_is_for(const struct marker *marker, struct destination destination)
{
    return (marker->signals & 1U << MARKER_PROFILES) && destination.url && marker->destination.url == destination.url &&
           (!marker->destination.tenant || marker->destination.tenant == destination.tenant);
}

static int name_marker(const char *path, char name[PATH_MAX])
{
    if (!text_ends_with(path, MARKER_WINDOW_SUFFIX))
        return -EINVAL;
    int stem = (int)(strlen(path) - strlen(MARKER_WINDOW_SUFFIX));
    return snprintf(name, PATH_MAX, "%.*s" DELIVERY_MARKER_SUFFIX, stem, path) < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int marker_create(const char *path, const struct marker *marker)
{
    char name[PATH_MAX];
    int error = name_marker(path, name);

    return error ? error : file_write_atomic(name, marker, sizeof(*marker), S_IRUSR | S_IWUSR);
}

/* What someone else put into a shared folder must not be sent under our credentials. */
static int open_own(const char *name, int access)
{
    struct stat status;
    int fd = open(name, access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return errno == ELOOP || errno == EISDIR ? -EBADMSG : -errno;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid())
        return fd;
    close(fd);
    return -EBADMSG;
}

static int open_marker(const char *path, int access)
{
    char name[PATH_MAX];
    int error = name_marker(path, name);

    return error ? error : open_own(name, access);
}

static int read_open(int fd, struct marker *marker)
{
    struct stat status;

    *marker = (struct marker){0};
    ssize_t size = pread(fd, marker, sizeof(*marker), 0);
    if (size < 0 || fstat(fd, &status) != 0)
        return -errno;
    if (status.st_nlink == 0) /* its last holder sent the window */
        return -ENOENT;
    if (memcmp(marker->magic, MARKER_MAGIC, sizeof(marker->magic)) != 0)
        return -EBADMSG;
    if (marker->version > MARKER_VERSION)
        return -ENOTSUP;
    return (size_t)size == sizeof(*marker) ? 0 : -EBADMSG;
}

int marker_read(const char *path, struct marker *marker)
{
    int fd = open_marker(path, O_RDONLY);

    if (fd < 0)
        return fd;
    int error = read_open(fd, marker);
    close(fd);
    return error;
}

int marker_claim(const char *path, struct marker *marker)
{
    int fd = open_marker(path, O_RDWR);

    /* A store that has turned read-only still has windows to send. */
    if (fd == -EROFS)
        fd = open_marker(path, O_RDONLY);
    if (fd < 0)
        return fd;
    /* Where the file system has no locks, a window may go twice, which the protocol allows. */
    int error = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? -EAGAIN : read_open(fd, marker);
    if (!error)
        return fd;
    close(fd);
    return error;
}

static int remove_marker(const char *path)
{
    char name[PATH_MAX];
    int error = name_marker(path, name);

    if (error)
        return error;
    return unlink(name) == 0 || errno == ENOENT ? 0 : -errno;
}

int marker_update(int fd, const char *path, const struct marker *marker)
{
    if (!marker->signals && remove_marker(path) == 0)
        return 0;
    ssize_t written = pwrite(fd, marker, sizeof(*marker), 0);
    if (written < 0)
        return -errno;
    return (size_t)written == sizeof(*marker) ? 0 : -EIO;
}

int marker_read_window(const char *path, struct buffer *out)
{
    int fd = open_own(path, O_RDONLY);

    if (fd < 0)
        return fd;
    int error = file_read_fd(fd, WINDOW_FILE_MAX, out);
    close(fd);
    return error;
}

bool delivery_is_unsent(const char *path)
{
    char name[PATH_MAX];
    struct stat status;

    return name_marker(path, name) == 0 && lstat(name, &status) == 0;
}

void delivery_unmark(const char *path)
{
    remove_marker(path);
}
