/* Each writes a selection in one format, holding only a bounded part of it in memory. */
#pragma once

#include "cli/common/selection.h"

/*
 * What has been merged is written out whenever it takes `batch_memory` bytes. A stack may then appear again later.
 * Return: 0; -ENODATA, with nothing written, if the selection is empty; or as selection_read().
 */
typedef int dump_format(struct selection *selection, int fd, size_t batch_memory);

dump_format dump_collapsed, dump_jfr, dump_pprof, dump_otlp;
