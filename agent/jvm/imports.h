/* Redirecting the calls that libjvm, or the library that an entry names, makes to libc. No other is affected. */
#pragma once

#include "agent/jvm/patches.h"

/*
 * imports_redirect() - point that library's entries for a function at `replacement`, for good.
 * `*original` is set first, to what they led to, which the replacement must call.
 * Return: 0, -ENOENT if it is not loaded or does not import it, or another negative errno.
 */
int imports_redirect(enum patch patch, void *replacement, void **original);
