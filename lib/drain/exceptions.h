/* What a sample of an exception needs beyond any other. */
#pragma once

#include "lib/window/window.h"

/* Cuts the exception's own constructors from its stack, and adds an event if it is an OutOfMemoryError. */
void exceptions_refine(struct window *window, struct window_sample *sample);
