/* What pprof and OTLP call a sample type: one number that a window's samples carry. */
#pragma once

#include "lib/window/window.h"

enum {
    MEASURE_MAX_PROBES = 256,
};

struct measure {
    enum sample_type type;
    bool is_count; /* the sample's `count`, not its `value` */
    const char *name, *unit;
    const char *period_name, *period_unit; /* Pyroscope files a profile under these */
};

/* All zeros is an empty list. */
struct measures {
    ARRAY(struct measure) list;
    struct intern probe_names;
};

/* Each adds those that are not in the list yet. Return: 0, -ENOMEM, or -E2BIG for too many probes. */
int measures_add_type(struct measures *measures, enum sample_type type);
int measures_add_window(struct measures *measures, const struct window *window);
void measures_release(struct measures *measures);

/* How much of the measure the sample has: 0 if it is of another type or probe. */
int64_t measure_of(const struct measure *measure, const struct window *window, const struct window_sample *sample);

/* Whether a backend could name this method's code, which has no name here. */
bool method_is_left_to_backend(const struct window *window, const struct window_method *method);
