/*
 * Putting names into the scratch's generation, once each. A name is found by its content, so no address that the JVM
 * reuses can lead to a wrong one.
 *
 * Context: signal handler. Each returns the name's reference, or 0 if the generation is full or the text unreadable.
 */
#pragma once

#include "agent/jvm/method.h"
#include "agent/walk/scratch.h"

/* Return: 0 or a negative errno. */
int intern_start(void);

/* Empties the index of a generation that nobody is using. */
void intern_forget(uint32_t generation);

/* For the agent's thread: see pages_prefault(). */
void intern_prefault(uint32_t generation);

/* How much of a generation may be used before it is time for the next. */
uint32_t intern_renewal_mark(void);

/* Whether a generation has turned a name down. */
bool intern_is_full(uint32_t generation);

/* `name` has its kind and detail set, and room to be padded to a multiple of 4 bytes. */
ring_ref intern_name(const struct scratch *scratch, struct ring_name *name, size_t size);

ring_ref intern_text(struct scratch *scratch, struct symbol text);
ring_ref intern_method(struct scratch *scratch, const struct method_names *names, uint16_t modifiers);
ring_ref intern_frame(const struct scratch *scratch, enum ring_frame_kind kind, ring_ref method, ring_ref inlined_into,
                      uint16_t line, uint16_t bci);

/* The scratch's own stack, which stays as it is. */
ring_ref intern_stack(struct scratch *scratch);
