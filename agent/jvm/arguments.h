/* What the JVM was started with. */
#pragma once

#include <stddef.h>

#include "agent/jvm/structs.h"

struct arguments {
    const char *const *items;
    size_t count;
};

static inline struct arguments arguments_in(const char *array, const char *count)
{
    const char *const *const *items = (const char *const *const *)structs_address(array);
    const int32_t *length = (const int32_t *)structs_address(count);

    return items && *items && length ? (struct arguments){*items, (size_t)*length} : (struct arguments){0};
}

/* Those of the command line and of JAVA_TOOL_OPTIONS. */
static inline struct arguments arguments_options(void)
{
    return arguments_in("Arguments::_jvm_args_array", "Arguments::_num_jvm_args");
}

/* A static field that points to text; "" if there is none. */
static inline const char *static_text(const char *name)
{
    const char *const *text = (const char *const *)structs_address(name);

    return text && *text ? *text : "";
}
