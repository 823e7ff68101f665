/* A site's frames, for people and as JSON. */
#pragma once

#include "cli/common/json.h"
#include "lib/analysis/sites.h"

void site_print_frames(const struct site *site);

/* Adds `thread` and `stack`. */
void site_add_json(const struct site *site, struct cli_json *json, cJSON *parent);
