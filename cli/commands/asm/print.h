/* Regions as text and as JSON, on stdout. Each returns 0 or -ENOMEM. */
#pragma once

#include "cli/commands/asm/regions.h"

int regions_print(const struct gathered *gathered, const regions *found);
int regions_print_json(const struct gathered *gathered, const regions *found);
