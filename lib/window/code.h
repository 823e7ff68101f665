/* The events in which a window keeps machine code: see docs/formats.md. */
#pragma once

#include "lib/window/window.h"

/* Whether it holds code, or its frames or targets. Such an event serves the whole window, whatever its time. */
static inline bool window_event_describes_code(const struct window_event *event)
{
    return event->type->id == EVENT_CODE || event->type->id == EVENT_CODE_SCOPE || event->type->id == EVENT_CODE_TARGET;
}

/* These two take the places of samples for code too. */
bool window_has_code(const struct window *window);
void window_remove_code(struct window *window);
