/* Amounts and times as people read them. A result lasts to the end of the expression that made it. */
#pragma once

#include <stdint.h>

#include "schema/profile_types.h"

struct label {
    char text[64];
};

/* Of a --type. */
enum unit unit_of_type(const char *type);

/* Such as "1.25 s" or "340 MiB". */
struct label label_amount(enum unit unit, double amount);
struct label label_duration(double ns);

/* Epoch ns, in the local zone and in a form that --since and --until take. */
struct label label_moment(int64_t time);

/* "A to B", widened to whole seconds. */
struct label label_period(int64_t start, int64_t end);
