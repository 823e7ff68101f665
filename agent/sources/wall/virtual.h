/* Wall and lock samples of the virtual threads that have no carrier. Context: the agent's thread. */
#pragma once

#include "conf/conf.h"

/* NULL turns both off. */
void virtual_configure(const struct conf *conf);

/* Asks for a round of about that many visits, which stands for the time since the last, up to `longest`. */
void virtual_ask(uint64_t now, uint32_t visits, uint64_t longest);

/* Makes as much of the round as it can. Return: when to go on, or SOURCE_IDLE. */
uint64_t virtual_tend(uint64_t now);
