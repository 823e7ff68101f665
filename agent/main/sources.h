/* Calling each source in turn. */
#pragma once

#include "agent/sample/source.h"

void sources_load(const struct conf *conf);
void sources_start(void);
void sources_configure(const struct conf *conf);
uint64_t sources_tend(uint64_t now);
bool sources_carry_names(uint32_t generation);
extern const struct thread_observer sources_observer;
