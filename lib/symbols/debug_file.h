/* The symbols that were stripped from a library. Each function returns a file that has a .symtab, or NULL. */
#pragma once

#include "lib/symbols/binary.h"

#define DEBUG_FILE_ROOT "/usr/lib/debug"

/* Looks where debuggers do: by build id under `root`; then by .gnu_debuglink beside `path`, and under `root`. */
struct binary *debug_file_find(const struct binary *library, const char *path, const char *root);

/* Unpacks MiniDebugInfo, which has only the symbols that .dynsym lacks. */
struct binary *debug_file_unpack(const struct binary *library);
