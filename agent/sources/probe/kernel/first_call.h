/*
 * While a probe waits for its library, the first call of a native method after a library was loaded is held up until
 * the probe has had a look at it. Otherwise the library's first calls would be missed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void first_calls_hold(bool on);

/* Every probe that waits has looked at the libraries that symbol_libraries_digest() gave this for. */
void first_calls_admit(uint64_t digest);
