/* Moving on to the next generation of names before the current one is full. For the agent's thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Copies the names that are still needed from the generation before. Return: false to be called again later. */
typedef bool renewal_carry(uint32_t generation);

/* Cheap when there is nothing to do. */
void renewal_tend(renewal_carry *carry);
