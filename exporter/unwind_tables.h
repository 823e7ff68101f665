/* The low-priority thread that keeps an unwind table ready for each library that the agent has met. */
#pragma once

#include "conf/conf.h"
#include "lib/store/room.h"
#include "ring/file.h"

struct native_tables;

/*
 * native_tables_start() - start the thread, for a JVM that is alive. `file` must outlast it.
 * It writes nothing until the JVM is `min_uptime_ns` old, or one second if that is less. It makes `store_dir`, with
 * `access`, if need be. Its CPU time goes to RING_COUNTER_COST_TABLES_NS. Nearly all of that is spent in child
 * processes, which the exporter's own CPU clock leaves out.
 * Return: 0 or a negative errno.
 */
int native_tables_start(const struct ring_file *file, const char *store_dir, enum conf_access access,
                        struct room_ceiling ceiling, uint64_t min_uptime_ns, struct native_tables **out);

/* Call on each turn of the main loop: it costs one load unless `tables_wanted` has grown. Takes NULL. */
void native_tables_poke(struct native_tables *tables);

/*
 * native_tables_stop() - abandon the table in hand, and end the thread. Takes NULL.
 * On a busy machine that thread may be slow to run, so call this after setting `exporter_done`.
 */
void native_tables_stop(struct native_tables *tables);

/* The bytes that the store has gained since the last call, as retention counts them. */
uint64_t native_tables_take_growth(struct native_tables *tables);
