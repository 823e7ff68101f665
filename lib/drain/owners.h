/* The owners of locks. The agent gives only their ids, since their other samples have their names. */
#pragma once

#include "lib/window/window.h"
#include "ring/records.h"

uint32_t owners_add_lock(struct window *window, const struct ring_awaited *lock, uint32_t class_name);

/* Call once the window has all its samples. */
void owners_name(struct window *window);
