/* Whether a thread that calls malloc() has stack to spare. It may be on that of a coroutine or a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once, on a thread other than the process's first. Return: whether it can be told. */
bool stack_room_start(void);

/* False unless `sp` is in the calling thread's own stack. Context: any; it sets errno. */
bool stack_has_room(uintptr_t sp, uintptr_t size);
