/* The constant pools of a chunk being written. Only what an event refers to gets a key, and is written. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

struct jfr_pools;

/* Keys start above `last_key`. NULL when out of memory. */
struct jfr_pools *jfr_pools_new(const struct window *window, uint32_t last_key);
void jfr_pools_free(struct jfr_pools *pools);

/* Each takes an id in the window, and returns the key to write: 0, which is null, for id 0. */
uint32_t jfr_thread_key(struct jfr_pools *pools, uint32_t thread);
uint32_t jfr_stack_key(struct jfr_pools *pools, uint32_t stack);
uint32_t jfr_method_key(struct jfr_pools *pools, uint32_t method);
uint32_t jfr_class_key(struct jfr_pools *pools, uint32_t name);
uint32_t jfr_symbol_key(struct jfr_pools *pools, uint32_t string);
uint32_t jfr_pooled_string_key(struct jfr_pools *pools, const struct event_value_type *type, uint32_t string);

/* Appends the checkpoint block, after all events. Returns the highest key used. */
uint32_t jfr_put_checkpoint(struct buffer *out, struct jfr_pools *pools);
