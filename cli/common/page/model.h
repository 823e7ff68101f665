/* What a page shows, gathered one window at a time. */
#pragma once

#include "cli/common/page/slots.h"
#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* A label is a name's id times LABEL_KINDS, plus an enum frame_kind or LABEL_CLASS. common.js has the same numbers. */
enum {
    LABEL_CLASS = FRAME_KIND_COUNT,
    LABEL_KINDS = 16,
};

/* A stack is its last frame under its caller's stack. Node 0 is the empty stack. */
struct node {
    uint32_t parent, label;
};

struct profile_key {
    uint32_t type; /* enum sample_type */
    uint32_t name;
    uint32_t side;
};

struct throttle_reading {
    int64_t time, total;
};

/* All zeros is empty. */
struct model {
    bool is_diff;
    uint32_t side;       /* of the windows now being added: 0, or 1 for a diff's "after" */
    double seconds[2];   /* that each side covers */
    size_t snapshots[2]; /* of the live heap, on each side */
    size_t damaged;
    struct buffer filter;   /* as filter_describe() gives it */
    struct buffer findings; /* as findings_append_json() gives them */

    struct intern names, nodes, services;
    struct intern profiles;    /* profile 1 is SERIES_FIRST_PROFILE */
    struct intern application; /* the ids of the names of its methods */
    struct slots slots;

    struct intern runs; /* numbers `throttling` */
    ARRAY(struct throttle_reading) throttling;
    struct buffer text;
};

void model_release(struct model *model);

/* A selection_visitor, whose context is the model. Return: 0 or -ENOMEM. */
int model_add_window(void *context, struct window *window);

/* Appends the `Data` of common.js, as JSON that holds no '<'. */
void model_append_json(struct buffer *out, struct model *model);
void model_append_string(struct buffer *out, const char *text);
