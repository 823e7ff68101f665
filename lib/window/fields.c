#include "lib/window/fields.h"

#include <string.h>

#include "lib/util/text.h"
#include "lib/window/code.h"

bool window_event_is(const struct window_event *event, const char *type_name)
{
    return strcmp(event->type->name, type_name) == 0;
}

bool window_event_describes_jvm(const struct window_event *event)
{
    return text_ends_with(event->type->name, "Flag") || text_ends_with(event->type->name, "Configuration") ||
           text_ends_with(event->type->name, "Agent") || window_event_is(event, "jdk.JVMInformation") ||
           window_event_describes_code(event);
}

const struct event_field *window_event_field(const struct window *window, const struct window_event *event,
                                             const char *name, union window_value *value)
{
    const struct event_field *fields[EVENT_MAX_VALUES];
    size_t count = event_type_flatten(event->type, fields);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(fields[i]->name, name) == 0) {
            *value = window->values.items[event->first_value + i];
            return fields[i];
        }
    }
    return NULL;
}

int64_t window_event_number(const struct window *window, const struct window_event *event, const char *name)
{
    union window_value value;
    return window_event_field(window, event, name, &value) && value.number != INT64_MIN ? value.number : 0;
}

const char *window_event_text(const struct window *window, const struct window_event *event, const char *name)
{
    return window_string(window, (uint32_t)window_event_number(window, event, name));
}
