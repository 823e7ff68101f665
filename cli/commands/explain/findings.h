/* Causes and their stacks, for people and as JSON. */
#pragma once

#include "cli/common/json.h"
#include "lib/analysis/causes.h"

/* Each cause starts with an empty line. */
void findings_print(struct causes *causes, const struct ledger *ledger);

/* Adds `causes`. */
void findings_add_json(struct causes *causes, struct cli_json *json, cJSON *parent);

void site_print_frames(const struct site *site, int indent);

/* Adds `thread`, `stack` and `lines`. */
void site_add_json(const struct site *site, struct cli_json *json, cJSON *parent);
