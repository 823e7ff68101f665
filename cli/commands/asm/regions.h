/* The hottest stretches of code. */
#pragma once

#include "cli/commands/asm/listing.h"

struct region {
    const struct routine *routine;
    struct hits hits;
    struct line *lines;
    size_t line_count;
};

struct region_choice {
    const char *method; /* a pattern for the routine, or for a method that is inlined where it has samples; or NULL */
    size_t limit;
    bool whole; /* all that was kept of a routine is one region */
    bool raw, att_syntax;
};

typedef ARRAY(struct region) regions;

/* Fills `found`, the hottest first. Release it whatever the result. Return: 0, -ENOMEM, or -ECANCELED after a message.
 */
int regions_find(const struct gathered *gathered, const struct region_choice *choice, regions *found);
void regions_release(regions *found);

/* The samples whose code was kept. */
struct hits regions_covered(const struct gathered *gathered);
