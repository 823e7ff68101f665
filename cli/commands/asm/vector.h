/* x86-64's VEX and EVEX instructions, of which capstone knows only some, and misreads a few. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Return: 0 for any other instruction, and for one that is cut short. */
size_t vector_size(const uint8_t *bytes, size_t size);

/* Whether an instruction, in which capstone found these operands, is of a kind that it gets wrong. */
bool vector_is_misread(const uint8_t *bytes, const char *operands);
