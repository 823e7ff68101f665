/* Keeping the cost of agent and exporter under budget.cpu. */
#pragma once

#include "conf/conf.h"

/* About what the kernel spends on a timer's expiry and its signal in a virtual machine. No handler can time it. */
#define BUDGET_SIGNAL_NS 16000.0

/* For the agent's thread, about once a second. */
void budget_tend(const struct conf *conf, uint64_t now);

/* By how much each source must lengthen its period, or lower its rate; 1 while within budget. Context: any. */
double budget_slowdown(void);

/* The CPUs that breakpoints may spend in traps, which no slowdown lessens. For the agent's thread. */
double budget_trap_cpus(void);
