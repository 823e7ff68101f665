/* Native code that waits for all its children. */
#include <sys/wait.h>
#include <unistd.h>

#include "steps.h"

STEP(reap_all)
{
    int reaped = 0;

    if (fork() == 0)
        _exit(0);
    while (wait(NULL) > 0)
        reaped++;
    print_fact("reaped", reaped);
}
