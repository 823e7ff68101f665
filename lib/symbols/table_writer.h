/* Packs rules into the format of schema/unwind_table.h. */
#pragma once

#include "lib/util/buffer.h"
#include "schema/unwind_table.h"

struct table_writer;

/* Return: NULL if out of memory. */
struct table_writer *table_writer_new(const struct library_key *key);
void table_writer_free(struct table_writer *writer);

/* Gives [start, end) a rule. Add by address: what lies before an earlier range's end, or outside the code, is ignored.
 */
void table_writer_add(struct table_writer *writer, uint64_t start, uint64_t end, const struct unwind_rule *rule);

/* Appends the table to `out`, which is empty. Return: 0 or -ENOMEM. */
int table_writer_finish(struct table_writer *writer, struct buffer *out);
