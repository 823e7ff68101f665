#include "lib/window/code.h"

static bool is_code(const struct window_event *event)
{
    return window_event_describes_code(event) || event->type->id == EVENT_CODE_SAMPLE;
}

bool window_has_code(const struct window *window)
{
    for (size_t i = 0; i < window->events.count; i++) {
        if (is_code(&window->events.items[i]))
            return true;
    }
    return false;
}

void window_remove_code(struct window *window)
{
    size_t kept = 0;
    for (size_t i = 0; i < window->events.count; i++) {
        if (!is_code(&window->events.items[i]))
            window->events.items[kept++] = window->events.items[i];
    }
    window->events.count = kept;
}
