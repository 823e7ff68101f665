/* Whoever sends the windows that are stored. A window's path is that of its .jfr.zst. */
#pragma once

#include "conf/conf.h"

struct delivery;
struct window;

/* `origin` is NULL for our own JVM. For a recovered one it is its settings, which say where its windows are to go. */
struct outbox {
    struct delivery *delivery;

    /* Before the window has its name: note that it is to be sent. Return: 0, or a negative errno; then keep() it. */
    int (*mark)(struct delivery *delivery, const char *path, const struct conf *origin);

    /* Just before committed(): takes over the window, so that it need not be read back from its file. */
    void (*hand_over)(struct delivery *delivery, const char *path, struct window *window);

    /* The marked window now has its name. */
    void (*committed)(struct delivery *delivery, const char *path);

    /* Sends a window that could not be stored or marked from a copy in memory. Return: 0 or a negative errno. */
    int (*keep)(struct delivery *delivery, const char *name, const void *data, size_t size, const struct conf *origin);
};
