/* Collapsed stacks: a line for each, with its frames from the root joined by ';', a space, and its value. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* All zeros is empty. */
struct collapsed {
    struct intern names;
    struct intern stacks; /* of name ids, root first; numbers `values` */
    ARRAY(int64_t) values;
};

void collapsed_release(struct collapsed *collapsed);

/* Adds all of the window's samples, which should be of one type. A class becomes the leaf. Return: 0 or -ENOMEM. */
int collapsed_add(struct collapsed *collapsed, const struct window *window);

size_t collapsed_memory(const struct collapsed *collapsed);

/* Writes the lines, sorted, and leaves `collapsed` empty. Return: 0 or a negative errno. */
int collapsed_write(struct collapsed *collapsed, int fd);
