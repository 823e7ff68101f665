#include "agent/jvm/patches.h"

#include <errno.h>
#include <stddef.h>

#define NAMED(id, ...) {.name = __VA_ARGS__},
#define HANDLER(number) {.name = #number, .signal = (number)},

const struct patch_entry patches[PATCH_COUNT] = {PATCHES(NAMED, NAMED, NAMED, NAMED, HANDLER)};

int patch_handler(enum patch patch, const struct sigaction *action)
{
    return sigaction(patches[patch].signal, action, NULL) == 0 ? 0 : -errno;
}
