/* Copying a kilobyte of a routine into the rings, with its Java frames and the names of what it calls. */
#pragma once

#include "agent/sources/code/routine.h"

enum {
    PIECE_SIZE = 1024,
};

/* Return: 0 or a negative errno. */
int piece_start(void);

static inline uint32_t piece_index(uint32_t offset)
{
    return offset / PIECE_SIZE;
}

/*
 * piece_write() - record a piece, and a margin on either side. It uses up the scratch's stack.
 * Context: the handler of a signal that stopped a thread in `routine`; one at a time in the process.
 * Return:  whether the rings took it.
 */
bool piece_write(struct scratch *scratch, const struct routine *routine, uint32_t index);
