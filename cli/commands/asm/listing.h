/* A routine's code as lines, each with its samples, its Java frames and its target. */
#pragma once

#include "cli/commands/asm/decoder.h"
#include "cli/commands/asm/gather.h"

enum {
    LINE_BYTES = 16,
};

/* An instruction, or bytes that were not decoded. */
struct line {
    uint32_t offset;
    struct instruction instruction;
    uint8_t bytes[LINE_BYTES];
    bool has_label; /* a jump leads here */
    struct hits hits;
    struct chain chain;
    struct target target;
};

typedef ARRAY(struct line) listing;

/*
 * Decodes only from offsets that are known to start an instruction, so no line is made from the middle of another or
 * from data. Each sample goes to the line before the one that its thread stopped at, unless `raw`, or unless it may
 * have come by a jump. Samples in code that was not kept are on no line. Return: 0 or -ENOMEM.
 */
int listing_make(const struct routine *routine, struct decoder *decoder, bool raw, listing *lines);

/* Whether the line jumps or calls within its routine, and to which offset. */
bool line_stays_within(const struct line *line, const struct routine *routine, uint32_t *offset);

static inline bool line_follows(const struct line *line, const struct line *before)
{
    return before->offset + before->instruction.size == line->offset;
}
