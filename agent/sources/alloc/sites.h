/* The objects that the live heap follows, taken together by stack and class. The caller keeps the list still. */
#pragma once

#include <jni.h>

#include "agent/sources/alloc/collections.h"
#include "agent/walk/scratch.h"

struct tracked {
    struct tracked *next;
    jweak object;
    uint64_t bytes; /* that it stands for */
    uint64_t size;
    struct birth birth;
    uint32_t generation; /* of the names below */
    bool survived;
    ring_ref class;
    uint32_t word_count;
    uint32_t words[]; /* Java frames, native frames and marks */
};

/*
 * sites_carry() - bring the names of those of the generation before into `generation`. The heaviest sites come first;
 * once they have taken their share of the room, the others lose their callers.
 * Return: false if it should be tried again.
 */
bool sites_carry(struct tracked *list, uint32_t generation);

/* Writes those that have survived as one record. Return: false if it should be tried again. */
bool sites_write(struct tracked *list);
