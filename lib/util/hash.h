/* Hashes that are the same on every machine and in every release, so they may be stored. Not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash64(const void *data, size_t size, uint64_t seed);
void hash128(const void *data, size_t size, uint8_t digest[16]);
