/* What `ringprof run` prints at the end. */
#pragma once

#include "conf/conf.h"

/* The resource attribute that tells one command's JVMs from the others that share their store. */
#define RUN_ATTRIBUTE "ringprof.launch.id"

/* Prints on stderr the hottest methods of the windows since @start (epoch ns) whose RUN_ATTRIBUTE is @launch_id. */
void run_report(struct conf *conf, const char *launch_id, int64_t start);
