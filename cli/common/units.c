#include "cli/common/units.h"

#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "lib/window/window.h"

enum unit unit_of_type(const char *type)
{
    return profile_types[profile_type_named(type)].unit;
}

struct label label_moment(int64_t time)
{
    time_t seconds = (time_t)(time / (int64_t)NS_PER_S);
    struct tm local;
    struct label label = {""};
    if (localtime_r(&seconds, &local))
        strftime(label.text, sizeof(label.text), "%Y-%m-%dT%H:%M:%S%z", &local);
    return label;
}

struct label label_period(int64_t start, int64_t end)
{
    struct label label;
    snprintf(label.text, sizeof(label.text), "%.28s to %.28s", label_moment(start).text,
             label_moment(window_sum(end, NS_PER_S - 1)).text);
    return label;
}
