/* Sharing a signal with the handler that was there before ours. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Context: signal handler. Return: false if `previous` was the default action, which is left to the caller. */
static inline bool chain_signal(const struct sigaction *previous, int number, siginfo_t *info, void *context)
{
    if (previous->sa_handler == SIG_DFL)
        return false;
    if (previous->sa_handler == SIG_IGN)
        return true;
    if (previous->sa_flags & SA_SIGINFO)
        previous->sa_sigaction(number, info, context);
    else
        previous->sa_handler(number);
    return true;
}
