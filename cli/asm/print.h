/* Regions as text and as JSON, on stdout. Each returns 0 or -ENOMEM. */
#ifndef RINGPROF_CLI_ASM_PRINT_H
#define RINGPROF_CLI_ASM_PRINT_H

#include "cli/asm/regions.h"

int regions_print(const struct gathered *gathered, const regions *found);
int regions_print_json(const struct gathered *gathered, const regions *found);

#endif
