/* Whether a process may be sent SIGQUIT, which ends most programs and has a JVM that is deaf to attach dump threads. */
#pragma once

#include "cli/common/target.h"

struct readiness {
    const char *obstacle; /* cause and cure, to follow "process N"; NULL if it is ready */
    bool may_pass;        /* as the JVM starts */
    bool may_listen;      /* it is a JVM whose socket is worth a try */
};

struct readiness readiness_of(const struct target *target);
