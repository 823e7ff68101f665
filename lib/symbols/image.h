/* A stand-in for a library whose file is gone, as when a program deletes what it has unpacked from a jar and loaded. */
#pragma once

#include <sys/types.h>

#include "lib/symbols/binary.h"

/*
 * image_from_process() - copy the read-only segments of the library at `bias` out of a process. The copy has the
 * unwind data and the exported symbols. Check it with binary_matches().
 * Return: NULL if there is no library there, it is too large, or the kernel does not let us read the process.
 */
struct binary *image_from_process(pid_t process, uint64_t bias);
