/* Keeping the cost of agent and exporter under budget.cpu. */
#ifndef AGENT_CORE_BUDGET_H
#define AGENT_CORE_BUDGET_H

#include "conf/conf.h"

/* For the agent's thread, about once a second. */
void budget_tend(const struct conf *conf, uint64_t now);

/* By how much each source must lengthen its period, or lower its rate; 1 while within budget. Context: any. */
double budget_slowdown(void);

#endif
