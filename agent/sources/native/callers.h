/*
 * A throttle for each caller of malloc(). A leak that shared one with a busy site would get hardly a sample for as long
 * as the JVM lives, so a busy caller keeps its own, and a newcomer takes over the one that has least to do.
 *
 * Context: any. Nothing here waits. Callers that race for a throttle share it for a sample, which adds no bias.
 */
#pragma once

#include <stdint.h>

#include "agent/sample/throttle.h"

/* Gives each caller so many samples a second, or with 0 no limit. `unit` is as in struct throttle. */
void callers_configure(uint64_t rate, uint64_t unit);

/* `caller` is a hash. */
struct throttle *callers_throttle(uint64_t caller);
