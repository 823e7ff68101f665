/* What `top` has read, and its three kinds of table. */
#pragma once

#include "cli/common/ranking.h"

struct top {
    struct ranking ranking;
    bool by_total;
    struct selection selection;
    struct tally tally;
    struct tally around[FOCUS_CALLEES + 1]; /* with --method, by enum focus_part */
};

/* For --by endpoints. Each returns 0 or -ENOMEM. */
int endpoints_print(const struct top *top);
int endpoints_add_rows(const struct top *top, struct cli_json *json, cJSON *list);

/* For --method. The first is a selection_visitor's first step, and leaves the samples as they were. */
int neighbours_add(struct top *top, struct window *window);
int neighbours_print(const struct top *top);
void neighbours_add_json(const struct top *top, struct cli_json *json);
