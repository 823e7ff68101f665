/* The file NAME.unsent, which says that NAME.jfr.zst is still to be sent, and where. Paths here are the window's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "conf/conf.h"
#include "lib/util/buffer.h"

#define MARKER_MAGIC "RPUNSENT"

enum {
    MARKER_VERSION = 1,
    MARKER_SLIPS_MAX = 2 * 3 * CONF_PROTOCOL_COUNT,
    MARKER_PARTS_MAX = 224, /* parts beyond these are sent again at each attempt */
};

/* Where one signal goes. Credentials are no part of it, since they rotate. */
struct destination {
    enum conf_signal signal;
    uint64_t url;                     /* hash; 0: it is not sent */
    uint64_t tenant;                  /* hash of X-Scope-OrgID, or of its absence; 0: not known */
    uint32_t host;                    /* hash, as in MARKER_HOST_BITS */
    uint64_t slips[MARKER_SLIPS_MAX]; /* hashes of this host's URLs with another scheme, protocol or usual port */
    bool takes_any;                   /* an operator wants it to have what was meant for any other */
    bool again;                       /* what it has refused is to be sent too */
};

/* In a marker's `signals`: the signal waits to be sent, or was refused and waits for an operator. */
#define MARKER_WAITS(signal) (1U << (signal))
#define MARKER_REFUSED(signal) (1U << 8 << (signal))
#define MARKER_ANY_WAITS (MARKER_WAITS(CONF_SIGNAL_COUNT) - 1)

/* These numbers are stored. They fix the requests, whoever sends them. */
enum marker_option {
    MARKER_THREAD_NAMES = 1 << 0,
    MARKER_ATTACH_JFR = 1 << 1,
    MARKER_ATTACH_PPROF = 1 << 2,
    MARKER_ATTACH_JVM = 1 << 3,
};

/* Of `options`: a hash of the host whose port spoke another protocol, or 0. Any endpoint there may have the window. */
#define MARKER_HOST_BITS 0xffffff00U

struct marker_parts {
    uint32_t count;                     /* of requests; 0 before the first attempt */
    uint8_t done[MARKER_PARTS_MAX / 8]; /* a bit for each that was accepted, whole or in part */
};

/* The file, byte for byte, little-endian. It is updated in place, by the holder of its flock(). */
struct marker {
    char magic[8];
    uint32_t version;
    uint32_t signals;     /* MARKER_WAITS() or MARKER_REFUSED() of each that is outstanding */
    uint64_t url, tenant; /* of profiles */
    uint32_t options;
    uint32_t attempts;         /* that failed, by any process */
    uint64_t other_urls[2];    /* of logs and metrics */
    uint32_t other_tenants[2]; /* the low halves of their hashes */
    struct marker_parts parts[CONF_SIGNAL_COUNT];
};

_Static_assert(sizeof(struct marker) == 160 && offsetof(struct marker, parts) == 64, "stored format");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored format");

/* @headers is NULL where they are not known. */
struct destination destination_of(const struct conf *conf, enum conf_signal signal, const struct conf_headers *headers);

/* The marker of a window that was recorded under @conf. */
struct marker marker_for(const struct conf *conf, struct destination destination);

/* Makes another signal outstanding, if it has a URL. */
void marker_add(struct marker *marker, struct destination destination);

/* Whether its signal is outstanding for @destination. */
bool marker_is_for(const struct marker *marker, struct destination destination);

/* The cure is another port or protocol, and the window must not be lost to it. */
void marker_note_misdirected(struct marker *marker, struct destination destination);

/* Leaves the signal to an operator. A tenant may be the cure, so if there was none, any may send it. */
void marker_refuse(struct marker *marker, struct destination destination);

/* Each returns 0 or a negative errno. */
int marker_create(const char *path, const struct marker *marker);
int marker_remove(const char *path);

/* -ENOENT if there is none; -EBADMSG if damaged; -ENOTSUP for a later version; -EPERM if no file of this user's. */
int marker_read(const char *path, struct marker *marker);

/* Locks and reads it. Return: a descriptor for marker_release(); -EAGAIN if another has it; or as marker_read(). */
int marker_claim(const char *path, struct marker *marker);
void marker_release(int fd);

/* Records progress in a claimed marker, or removes it once no signal is outstanding. */
int marker_update(int fd, const char *path, const struct marker *marker);

/* Appends the window's bytes. As for a marker, a symbolic link or a file of another user is -EPERM. */
int marker_read_window(const char *path, struct buffer *out);
