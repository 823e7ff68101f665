/* The kernel's functions, by address. The index takes megabytes, so it lives in an unnamed temporary file. */
#pragma once

#include <stdint.h>

struct kernel_symbols;

/* Reads a list in the format of /proc/kallsyms. Return: NULL if it is missing, or hides its addresses. */
struct kernel_symbols *kernel_symbols_new(const char *path);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Return: a name that lasts as long as `symbols`, or NULL. */
const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address);

/* Drops the index's pages from the process. */
void kernel_symbols_rest(const struct kernel_symbols *symbols);
