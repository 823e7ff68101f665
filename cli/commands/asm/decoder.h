/* One instruction at a time, of either processor, through capstone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INSTRUCTION_TEXT_SIZE = 96,
};

enum flow {
    FLOW_ON,
    FLOW_CALL,
    FLOW_BRANCH, /* to its target, or on */
    FLOW_JUMP,
    FLOW_END, /* a return or a trap */
};

struct instruction {
    uint32_t size;                    /* 0 if not even that is known */
    char text[INSTRUCTION_TEXT_SIZE]; /* "" if it is not known */
    enum flow flow;
    uint64_t target;    /* of a direct call, branch or jump; else 0 */
    uint32_t target_at; /* where the target starts in `text`, which it ends */
};

static inline bool instruction_goes_on(const struct instruction *instruction)
{
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_END;
}

struct decoder;

/* `architecture` is as in ringprof.Code. Return: 0; -ENOTSUP for one that this build cannot decode; or -ENOMEM. */
int decoder_new(const char *architecture, bool att_syntax, struct decoder **decoder);
void decoder_free(struct decoder *decoder);

/* Decodes the instruction that `bytes`, from `address`, start with. */
void decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                  struct instruction *out);
