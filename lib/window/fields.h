/* Events by their JFR names, and their values by the names of their fields. */
#pragma once

#include "lib/window/window.h"

bool window_event_is(const struct window_event *event, const char *type_name);

/* How many events it stands for: 1, or more in a thinned window. Whoever adds events up multiplies by this. */
static inline int64_t window_event_count(const struct window_event *event)
{
    return window_sum(event->others, 1);
}

/* Whether it is recorded once in a window, and holds for all of it. */
bool window_event_describes_jvm(const struct window_event *event);

/* `name` may be that of a struct's member. NULL if the event has no such field. */
const struct event_field *window_event_field(const struct window *window, const struct window_event *event,
                                             const char *name, union window_value *value);

/* A number, or the id of a thread, method or stack. 0 if there is no such field, or its value is not known. */
int64_t window_event_number(const struct window *window, const struct window_event *event, const char *name);

/* Of a field that holds a string. "" if there is none. */
const char *window_event_text(const struct window *window, const struct window_event *event, const char *name);
