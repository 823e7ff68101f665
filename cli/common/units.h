/* Units and times as people read them. */
#pragma once

#include <stdint.h>

#include "lib/analysis/label.h"

/* Of a --type. */
enum unit unit_of_type(const char *type);

/* Epoch ns, in the local zone and in a form that --since and --until take. */
struct label label_moment(int64_t time);

/* "A to B", widened to whole seconds. */
struct label label_period(int64_t start, int64_t end);
