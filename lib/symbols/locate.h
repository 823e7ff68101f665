/* Finding the file that a library was loaded from. */
#pragma once

#include <sys/types.h>

#include "lib/symbols/binary.h"

/*
 * locate_library() - open the very file that `mapping` describes. `jvm` is the process that loaded it, or 0.
 * The process keeps a descriptor of each recent library, so one that was found once is found again after its deletion.
 * Context: any thread.
 * Return:  NULL if no file within reach matches.
 */
struct binary *locate_library(const struct ring_name_mapping *mapping, pid_t jvm);

/* Tells libraries apart by their code and their path. */
uint64_t locate_identity(const struct ring_name_mapping *mapping);
