#include "cli/common/interrupt.h"

#include <signal.h>

#include "base/clock.h"
#include "lib/util/array.h"

static volatile sig_atomic_t came;

static void note(int number)
{
    (void)number;
    came = 1;
}

void interrupt_catch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = note, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;

        /* As under nohup. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            (void)sigaction(numbers[i], &action, NULL);
    }
}

bool interrupt_came(void)
{
    return came;
}

void interrupt_sleep(uint64_t ns)
{
    const struct timespec time = timespec_from_ns(ns);

    (void)nanosleep(&time, NULL);
}
