#include "lib/otlp/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store/folder.h"
#include "lib/util/file.h"
#include "lib/util/hash.h"

enum {
    WINDOW_FILE_MAX = 256 << 20,
};

static uint64_t nonzero_hash(const char *text)
{
    return hash64(text, strlen(text), 0) | 1;
}

/* A wrong scheme, protocol or one of OTLP's two ports is a slip, and its cure is no move to another backend. */
static void add_slips(struct destination *destination, const char *url)
{
    const struct conf_url parts = conf_split_url(slice_of(url));
    const struct slice ports[] = {parts.port, slice_of("4317"), slice_of("4318")};
    const bool usual_port = slice_is(parts.port, "4317") || slice_is(parts.port, "4318");
    bool usual_path = false;
    size_t count = 0;

    for (enum conf_protocol protocol = 0; protocol < CONF_PROTOCOL_COUNT; protocol++) {
        const char *path = conf_protocol_path(protocol, destination->signal);

        usual_path |= path && slice_is(parts.path, path);
    }
    /* Each of these numbers a scheme, a port and a protocol. */
    for (size_t slip = 0; slip < MARKER_SLIPS_MAX; slip++) {
        const struct slice port = ports[usual_port ? slip / 2 % 3 : 0];
        const char *path =
            usual_path ? conf_protocol_path((enum conf_protocol)(slip / 6), destination->signal) : parts.path.at;
        char other[CONF_SIGNAL_URL_MAX + 96];

        if (!path)
            continue;
        (void)snprintf(other, sizeof(other), "%s://%.*s%s%.*s%s", slip % 2 ? "https" : "http", (int)parts.host.length,
                       parts.host.at, port.length ? ":" : "", (int)port.length, port.at, path);
        destination->slips[count++] = nonzero_hash(other);
    }
}

/* A marker has room for one host, so there is none unless all signals go there. */
static uint32_t common_host(const struct conf *conf)
{
    char url[CONF_SIGNAL_URL_MAX];
    uint32_t common = 0;

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        if (!conf_signal_url(conf, signal, url))
            continue;

        const struct slice name = conf_split_url(slice_of(url)).host;
        const uint32_t host = ((uint32_t)hash64(name.at, name.length, 0) | 0x100) & MARKER_HOST_BITS;

        if (common && host != common)
            return 0;
        common = host;
    }
    return common;
}

struct destination destination_of(const struct conf *conf, enum conf_signal signal, const struct conf_headers *headers)
{
    static const char tenant_header[] = "X-Scope-OrgID: ";
    char url[CONF_SIGNAL_URL_MAX];
    const char *tenant = "";

    if (!conf_signal_url(conf, signal, url))
        return (struct destination){.signal = signal};
    for (const char *line = NULL; headers && (line = conf_next_header(headers, line));)
        if (strncasecmp(line, tenant_header, strlen(tenant_header)) == 0)
            tenant = line + strlen(tenant_header);

    struct destination destination = {
        .signal = signal,
        .url = nonzero_hash(url),
        .tenant = headers ? nonzero_hash(tenant) : 0,
        .host = common_host(conf),
    };

    add_slips(&destination, url);
    return destination;
}

struct marker marker_for(const struct conf *conf, struct destination destination)
{
    struct marker marker = {
        .magic = MARKER_MAGIC,
        .version = MARKER_VERSION,
        .options = (conf->otlp.thread_names ? MARKER_THREAD_NAMES : 0U) |
                   (conf->otlp.attach == CONF_ATTACH_JFR ? MARKER_ATTACH_JFR : 0U) |
                   (conf->otlp.attach == CONF_ATTACH_PPROF ? MARKER_ATTACH_PPROF : 0U) |
                   (conf->otlp.attach == CONF_ATTACH_JVM ? MARKER_ATTACH_JVM : 0U),
    };

    marker_add(&marker, destination);
    return marker;
}

void marker_add(struct marker *marker, struct destination destination)
{
    if (!destination.url)
        return;
    marker->signals |= MARKER_WAITS(destination.signal);
    if (destination.signal == CONF_PROFILES) {
        marker->url = destination.url;
        marker->tenant = destination.tenant;
    } else {
        marker->other_urls[destination.signal - CONF_LOGS] = destination.url;
        marker->other_tenants[destination.signal - CONF_LOGS] = (uint32_t)destination.tenant;
    }
}

bool marker_is_for(const struct marker *marker, struct destination destination)
{
    const bool profiles = destination.signal == CONF_PROFILES;
    const uint64_t url = profiles ? marker->url : marker->other_urls[destination.signal - CONF_LOGS];
    const uint64_t tenant = profiles ? marker->tenant : marker->other_tenants[destination.signal - CONF_LOGS];
    const uint32_t wanted =
        MARKER_WAITS(destination.signal) | (destination.again ? MARKER_REFUSED(destination.signal) : 0);
    bool meant = url == destination.url || destination.takes_any ||
                 (destination.host && (marker->options & MARKER_HOST_BITS) == destination.host);

    for (size_t i = 0; i < MARKER_SLIPS_MAX; i++)
        meant |= url == destination.slips[i];
    return (marker->signals & wanted) && destination.url && url && meant &&
           (!tenant || destination.takes_any ||
            tenant == (profiles ? destination.tenant : (uint32_t)destination.tenant));
}

void marker_note_misdirected(struct marker *marker, struct destination destination)
{
    marker->options = (marker->options & ~MARKER_HOST_BITS) | destination.host;
}

void marker_refuse(struct marker *marker, struct destination destination)
{
    if (destination.tenant == nonzero_hash("")) {
        destination.tenant = 0;
        marker_add(marker, destination);
    }
    marker->signals = (marker->signals & ~MARKER_WAITS(destination.signal)) | MARKER_REFUSED(destination.signal);
}

/* Return: a descriptor of the folder that holds the window. */
static int open_folder(const char *path, struct store_name *name)
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];

    if (!slash || slash - path >= PATH_MAX || store_name_parse(slash + 1, name) != STORE_JFR)
        return -EINVAL;
    snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
    return store_open_folder(AT_FDCWD, folder);
}

int marker_create(const char *path, const struct marker *marker)
{
    struct store_name name;
    int folder = open_folder(path, &name);

    if (folder < 0)
        return folder;
    int error = store_write(folder, &name, STORE_MARKER, marker, sizeof(*marker), CONF_ACCESS_OWNER);
    close(folder);
    return error;
}

/* What someone else put into a shared folder must not be sent under our credentials. */
static int open_own(const char *path, enum store_file file, int flags)
{
    struct store_name name;
    struct stat status;
    int folder = open_folder(path, &name);

    if (folder < 0)
        return folder;
    int fd = store_open_file(folder, &name, file, flags);
    close(folder);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid()))
        return fd;
    close(fd);
    return -EPERM;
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
    int fd = open_own(path, STORE_MARKER, O_RDONLY);

    if (fd < 0)
        return fd;
    int error = read_open(fd, marker);
    close(fd);
    return error;
}

int marker_claim(const char *path, struct marker *marker)
{
    int fd = open_own(path, STORE_MARKER, O_RDWR);

    /* A store that has turned read-only still has windows to send. */
    if (fd == -EROFS || fd == -EACCES)
        fd = open_own(path, STORE_MARKER, O_RDONLY);
    if (fd < 0)
        return fd;
    /* Where the file system has no locks, a window may go twice, which the protocol allows. */
    int error = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? -EAGAIN : read_open(fd, marker);
    if (!error)
        return fd;
    marker_release(fd);
    return error;
}

/* A child that was forked meanwhile shares the lock, so closing alone would keep the window from its next signal. */
void marker_release(int fd)
{
    (void)flock(fd, LOCK_UN);
    close(fd);
}

int marker_remove(const char *path)
{
    struct store_name name;
    int folder = open_folder(path, &name);

    if (folder < 0)
        return folder;
    int error = store_remove(folder, &name, STORE_MARKER);
    close(folder);
    return error;
}

int marker_update(int fd, const char *path, const struct marker *marker)
{
    if (!marker->signals && marker_remove(path) == 0)
        return 0;
    ssize_t written = pwrite(fd, marker, sizeof(*marker), 0);
    if (written < 0)
        return -errno;
    return (size_t)written == sizeof(*marker) ? 0 : -EIO;
}

int marker_read_window(const char *path, struct buffer *out)
{
    int fd = open_own(path, STORE_JFR, O_RDONLY);

    if (fd < 0)
        return fd;
    int error = file_read_fd(fd, WINDOW_FILE_MAX, out);
    close(fd);
    return error;
}
