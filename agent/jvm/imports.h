/* Redirecting the calls that libjvm makes to a function of libc. No other library is affected. */
#pragma once

/*
 * imports_redirect() - point libjvm's entries for `name` at `replacement`, for good.
 * `*original` is set first, to what they led to, which the replacement must call.
 * Return: 0, -ENOENT if libjvm does not import it, or another negative errno.
 */
int imports_redirect(const char *name, void *replacement, void **original);

/* The same for another library of the JDK's, which must be loaded. */
int imports_redirect_in(const char *file_name, const char *name, void *replacement, void **original);
