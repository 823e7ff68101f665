/* What watching costs and causes on this machine, measured on the calling thread. */
#pragma once

#include <stdint.h>

/* How often taking a sample makes the event itself occur, in the steps that no handler can leave out of the count. */
struct echo {
    uint32_t per_signal;
    uint32_t per_switch; /* an ioctl() that enables or disables an event */
};

/* For a handler that enables `watches` - 1 others after this event, and disables them before it. */
static inline uint64_t echo_among(const struct echo *echo, uint32_t watches)
{
    return echo->per_signal + (2 * (uint64_t)watches - 1) * echo->per_switch;
}

/* `fd` is the tracepoint's event on this thread, disabled. `signal` has our handler. */
struct echo calibrate_tracepoint(int fd, int signal);

/* Return: the nanoseconds that a hit takes when it is not sampled; never 0. `signal` has our handler. */
uint64_t calibrate_breakpoint(int signal, struct echo *echo);
