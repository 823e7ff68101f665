/*
 * Another process, perhaps another user's and in a container. Nothing in its file system is trusted: its paths are
 * resolved as it would resolve them, so that no link leads out of its root.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "lib/util/buffer.h"

struct target {
    int pid;
    int inner_pid; /* in its own namespace */
    uid_t uid;
    gid_t gid;
    int proc, root; /* descriptors of /proc/PID and of its root */
    bool has_our_root;
};

/* Close it whatever the result. Return: CLI_OK, or CLI_FAILED after a message. */
int target_open(struct target *target, int pid);

/* The same in silence, without its inner id, user and group. Return: 0 or a negative errno. */
int target_look(struct target *target, int pid);

void target_close(struct target *target);

/* Replaces `out` with a file of /proc/PID. Return: its text; "" if it cannot be read. */
const char *target_read(const struct target *target, const char *name, struct buffer *out);

/* What follows "NAME:" in the text of its status file; "" if there is no such line. */
const char *target_status_field(const char *status, const char *name);

/* Return: an O_PATH descriptor of what the process would find at that absolute path, or a negative errno. */
int target_resolve(const struct target *target, const char *path);

/* Return: a descriptor for reading, or a negative errno; -EPERM unless it is a regular file. */
int target_open_file(const struct target *target, const char *path);

struct target_mapping {
    char permissions[5];
    uint64_t inode;
    char path[PATH_MAX]; /* as the process sees it */
    const char *name;    /* its last component */
};

/* Steps to the next mapped file in the text of its maps. Return: false at the end. */
bool target_next_mapping(const struct target *target, const char **maps, struct target_mapping *mapping);

/* Return: whether it maps a file whose path holds `text`. */
bool target_find_mapping(const struct target *target, const char *text, struct target_mapping *mapping);

/* As root, acts as the process's user until target_stop_acting(). Return: 0 or a negative errno. */
int target_act_as(const struct target *target);
void target_stop_acting(void);

/* A path that leads to what a descriptor of ours is open on. It lasts to the end of the expression. */
struct descriptor_path {
    char text[32];
};
struct descriptor_path descriptor_path(int fd);
