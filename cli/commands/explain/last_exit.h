/* ringprof explain --last-exit: how the latest JVM to end did so. */
#pragma once

#include "cli/common/selection.h"

/* Narrows the selection to that run. Return: the exit status. */
int last_exit_explain(struct selection *selection, bool as_json);
