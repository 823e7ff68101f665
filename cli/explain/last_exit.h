/* ringprof explain --last-exit: how the latest JVM to end did so. */
#ifndef RINGPROF_CLI_EXPLAIN_LAST_EXIT_H
#define RINGPROF_CLI_EXPLAIN_LAST_EXIT_H

#include "cli/selection.h"

/* Narrows the selection to that run. Return: the exit status. */
int last_exit_explain(struct selection *selection, bool as_json);

#endif
