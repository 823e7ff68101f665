/* Turns a chunk's constants into a window's strings, threads, methods and stacks: each once, when first used. */
#pragma once

#include "lib/formats/jfr/chunk.h"
#include "lib/window/window.h"

struct jfr_resolver;

/* NULL when out of memory. */
struct jfr_resolver *jfr_resolver_new(struct jfr_chunk *chunk, enum jfr_origin origin, struct window *window);
void jfr_resolver_free(struct jfr_resolver *resolver);

/* Each returns an id in the window: 0 for null, and for a value of the wrong type. */
uint32_t jfr_resolve_string(struct jfr_resolver *resolver, struct jfr_value value);
uint32_t jfr_resolve_class(struct jfr_resolver *resolver, struct jfr_value value);
uint32_t jfr_resolve_thread(struct jfr_resolver *resolver, struct jfr_value value);
uint32_t jfr_resolve_method(struct jfr_resolver *resolver, struct jfr_value value);
uint32_t jfr_resolve_stack(struct jfr_resolver *resolver, struct jfr_value value);

/* A string that need not stay in the window. It lasts until the next call of any of these functions. */
const char *jfr_resolve_text(struct jfr_resolver *resolver, struct jfr_value value);
