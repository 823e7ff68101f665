/* Keeping the cost of agent and exporter under budget.cpu. */
#pragma once

#include "conf/conf.h"

/* About what the kernel spends on a timer's expiry and its signal in a virtual machine. No handler can time it. */
#define BUDGET_SIGNAL_NS 16000.0
#define BUDGET_MOST_SLOWDOWN 64.0

/* Before the sources are configured. */
void budget_configure(const struct conf *conf);

/* For the agent's thread, about once a second. */
void budget_tend(const struct conf *conf, uint64_t now);

/* By how much each source must lengthen its period, or lower its rate; 1 while within budget. Context: any. */
double budget_slowdown(void);

/* How many times less often to do the work that goes by the clock. It is 1 until sampling has slowed a lot. */
uint64_t budget_chore_slowdown(void);

/* The CPUs that breakpoints may spend in traps, which no slowdown lessens. For the agent's thread. */
double budget_trap_cpus(void);

/* What budget_weigh() remembers; it starts as zeros. */
struct budget {
    struct budget_average {
        uint64_t last_total;
        double cpus; /* as it would be with no slowdown, with the past fading out */
    } agent, exporter;
    uint64_t last_traps_ns;
    uint64_t windows, exporter_ns; /* as of the last window that budget_stretch() saw */
    double window_cost_ns;
};

struct budget_reading {
    uint64_t agent_ns, exporter_ns, traps_ns; /* all that each has cost so far */
    uint64_t elapsed_ns, window_ns;
    uint64_t windows; /* sealed so far */
    double allowed_cpus;
    double slowdown; /* in force since the last reading */
};

/* The arithmetic of budget_tend(). Return: the slowdown from now on. */
double budget_weigh(struct budget *budget, const struct budget_reading *reading);

/* Return: how many times `window_ns` a window must last for the exporter to need only half of the budget. */
uint32_t budget_stretch(struct budget *budget, const struct budget_reading *reading);
