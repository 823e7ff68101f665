/* What `status` found, and its two ways of printing that. */
#pragma once

#include "cli/commands/status/health.h"
#include "lib/util/array.h"
#include "lib/util/intern.h"

struct survey {
    const char *dir;
    uint32_t pid; /* only the JVM that knows itself by this id, or 0 for all */
    ARRAY(struct health) jvms;
    struct intern failures; /* of files that could not be opened */
    bool well;
};

/* Return: 0 or -ENOMEM. */
int survey_print_table(const struct survey *survey);
int survey_print_json(const struct survey *survey);
