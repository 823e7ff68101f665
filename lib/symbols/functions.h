/* A library's functions, by address. It takes 8 bytes for each: sizes and names stay in the file until asked for. */
#pragma once

#include "lib/symbols/binary.h"

struct functions;

/* Takes over `library`, also on failure. `path` and `debug_root` lead to its separate debug file. */
struct functions *functions_new(struct binary *library, const char *path, const char *debug_root);
void functions_free(struct functions *functions);

/* Whether a file has been overwritten in place since it was indexed. No more names are then read. */
bool functions_are_stale(const struct functions *functions);

/* Finds the last function or PLT stub that starts at or before `address`, and reads nothing. It may end too soon. */
bool functions_find(const struct functions *functions, uint32_t address, uint32_t *start);

/* Appends the demangled name of the function at `start`. Return: its size; 0 if it has no name. */
uint32_t functions_read(const struct functions *functions, uint32_t start, struct buffer *name);

/* Appends a C++ symbol's name, without parameters. Return: false, with nothing appended, for any other symbol. */
bool functions_demangle(struct buffer *out, const char *symbol);

/* Whether a symbol's suffix, such as ".isra.0", marks a whole copy of a function, rather than a piece of one. */
bool functions_is_clone(const char *suffix);

/* `name` is demangled, and `symbol` as in the file, but for the suffix of a compiler's clone. */
typedef void functions_visitor(void *context, const char *name, const char *symbol, bool is_exported);

/* Visits every alias of every function. Pieces of a function, such as its ".cold", are left out. */
void functions_each(const struct functions *functions, functions_visitor *visit, void *context);
