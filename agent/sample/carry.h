/* Copying names from the generation before into a new one, for those who keep references. For the agent's thread. */
#pragma once

#include "agent/walk/scratch.h"

struct carry;

/* `room` is how many bytes of names it may add. The generation before must be intact. Return: NULL if out of memory. */
struct carry *carry_new(uint32_t generation, uint32_t room);
void carry_free(struct carry *carry);

/* For a text, method, frame or mapping. Return: its reference in the new generation, or 0 if there is no more room. */
ring_ref carry_name(struct carry *carry, ring_ref old);
