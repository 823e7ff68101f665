/* The followed blocks, taken together by stack. For the agent's thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As `carry_names` in struct source. The heaviest stacks come first, and have their share of the room. */
bool snapshot_carry(uint32_t generation);

/* Writes one record, unless nothing has changed and it is not `needed`. Return: false if it should be tried again. */
bool snapshot_write(bool needed);
