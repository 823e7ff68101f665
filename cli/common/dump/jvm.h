/* ringprof dump --type jvm: joins the chunks that the JFR bridge stored. */
#pragma once

#include "cli/common/selection.h"

/*
 * dump_jvm() - write the selected chunks of one run: the latest whose id starts with `run`, which may be NULL.
 * Chunks of two JVMs cannot share a file: the JDK would read the second by the first one's clock and types.
 * Return: 0; -ECANCELED after a message; or another negative errno.
 */
int dump_jvm(struct selection *selection, const char *run, int fd);
