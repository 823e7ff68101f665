/* The stubs through which a library calls others. They have no symbols, so each takes the name of its target. */
#pragma once

#include "lib/symbols/binary.h"

/* The sections of stubs. Those that the library lacks are NULL. */
struct plt {
    const Elf64_Shdr *lazy, *second, *direct;
};

struct plt_stub {
    uint64_t address, offset, size;
};

struct plt plt_of(const struct binary *library);

/* Return: whether `address` lies in a stub. It reads nothing. */
bool plt_find_stub(const struct plt *plt, uint64_t address, struct plt_stub *stub);

/* Return: whether the stub leads to a symbol. */
bool plt_target(const struct binary *library, const struct plt_stub *stub, char name[BINARY_MAX_NAME]);
