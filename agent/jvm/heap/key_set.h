/*
 * Reading the key set of a ConcurrentHashMap in place, a bin at a time. Context: as for heap.h, but for the learning.
 *
 * A virtual thread's hash is its id, so neighbours in the table were started together and are doing the same. Bins are
 * therefore numbered here in an order in which any run of them is spread evenly over the table.
 */
#pragma once

#include "agent/jvm/heap/path.h"
#include "agent/jvm/reflection.h"

struct key_set {
    uint32_t bins; /* a power of two. A table never shrinks, so they may be far more than the keys */
    uint32_t size;
    uint32_t block;  /* this many bins stay together, a power of two */
    uint32_t stride; /* in blocks; odd, so that it reaches each */
};

typedef void key_visitor(struct path *key, void *context);

bool key_set_learn(const struct reflection *with);

/* Takes the path on from the set to its table. Return: false if it is empty, or no such set. */
bool key_set_open(struct path *path, struct key_set *set);

/* Return: the first bin from `bin` on that is in use, or else `end`. Bins past the table's last wrap around. */
uint32_t key_set_next_bin(const struct path *table, struct key_set set, uint32_t bin, uint32_t end);

/* The visitor may move the path's end. */
void key_set_visit_bin(struct path *table, struct key_set set, uint32_t bin, key_visitor *visit, void *context);

/* Visits the bin in which a key with that hashCode() would be. */
void key_set_visit_hash(struct path *table, struct key_set set, uint32_t hash, key_visitor *visit, void *context);
