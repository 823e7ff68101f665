/* Amounts by where they arose: a label, and the few frames that tell a stack from others. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

struct site {
    const char *label;  /* followed by the frames, leaf first, each after a NUL */
    size_t size;        /* of all that */
    const char *thread; /* of the largest occurrence */
    double value, largest;
    double count;
};

/* All zeros is empty. */
struct sites {
    struct intern keys; /* numbers `list` */
    struct intern threads;
    ARRAY(struct site) list;
    double value, largest, count; /* of all */
    struct buffer text;
    bool failed;
};

/* Takes `value`, `count`, `thread` and `stack` from the occurrence. */
void sites_add(struct sites *sites, const char *label, const struct window *window,
               const struct window_sample *occurrence);

/* The value of the site in `sites` that equals `like`, or 0. */
double sites_value(const struct sites *sites, const struct site *like);

void sites_release(struct sites *sites);

/* The frame after `previous`, or NULL. Start with the label. */
const char *site_next_frame(const struct site *site, const char *previous);
