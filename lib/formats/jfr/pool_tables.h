/* What pools.c and code_pools.c share: the tables that give out keys, and the framing of entries. */
#pragma once

#include <string.h>

#include "lib/formats/jfr/output.h"
#include "lib/formats/jfr/pools.h"

/* A JFR method stands for one of the window's, in frames of one kind if JFR has no frame type for that kind. */
struct method_use {
    uint32_t method;
    int32_t kind; /* enum frame_kind, or JFR_KIND_FROM_FRAME */
};

/* Each table numbers the entries of one pool. A key is `base` plus that number. */
struct jfr_pools {
    const struct window *window;
    uint32_t base;
    struct intern threads, stacks, mappings; /* of ids in the window */
    struct intern methods;                   /* of struct method_use */
    struct intern classes;                   /* of symbol keys */
    struct intern symbols;                   /* of text */
    struct intern pooled_strings;            /* of struct pooled_string */
    bool has_kernel_frames;

    struct buffer *out; /* the chunk itself: stacks are most of it, and a copy would double the memory */
    size_t pool_count;
    size_t pool_start; /* in `out`, of the pool at hand */
    size_t entry_count;
    bool failed;
};

static inline uint32_t key_of_id(const struct jfr_pools *pools, struct intern *table, uint32_t id)
{
    return id ? pools->base + intern_add(table, &id, sizeof(id)) : 0;
}

static inline uint32_t id_at(const struct intern *table, uint32_t number)
{
    return *(const uint32_t *)intern_key(table, number);
}

static inline uint32_t key_of_text(struct jfr_pools *pools, const char *text)
{
    return pools->base + intern_add(&pools->symbols, text, strlen(text));
}

static inline uint32_t key_of_method(struct jfr_pools *pools, uint32_t method, int32_t kind)
{
    struct method_use use = {method, kind};
    return method ? pools->base + intern_add(&pools->methods, &use, sizeof(use)) : 0;
}

/* Returns where the entry's fields go. */
static inline struct buffer *begin_entry(struct jfr_pools *pools, uint32_t key)
{
    pools->entry_count++;
    jfr_put_varint(pools->out, key);
    return pools->out;
}

/* A pool without entries is left out: the JDK fails on one. */
static inline void end_pool(struct jfr_pools *pools, unsigned type)
{
    if (!pools->entry_count)
        return;
    pools->pool_count++;
    jfr_insert_varint(pools->out, pools->pool_start, pools->entry_count);
    jfr_insert_varint(pools->out, pools->pool_start, type);
    pools->pool_start = pools->out->size;
    pools->entry_count = 0;
}

/* Writes stacks, methods and mappings. They add to the classes and symbols. */
void jfr_put_code_pools(struct jfr_pools *pools);
