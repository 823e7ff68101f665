/* The exporter's side of ring/bridge.h. It follows only links of this user's, and only into folders named as agreed. */
#pragma once

#include "lib/util/buffer.h"
#include "ring/file.h"

/* Has the agent finish its chunk, if it is recording, and waits a moment for that. */
void spool_rotate(const struct ring_file *file);

/* Whether there are finished chunks that spool_drain() has not seen. */
bool spool_has_news(const struct ring_file *file);

/*
 * `chunk` is NULL if it cannot be read, for the reason `error`. -ECANCELED says that it has killed exporters before.
 * Return: whether it is done with. Otherwise it stays for another spool_drain().
 */
typedef bool spool_taker(void *context, const struct buffer *chunk, int error);

/* Hands over each finished chunk, or with `all` the open one too, and removes it. */
void spool_drain(const struct ring_file *file, bool all, spool_taker *take, void *context);

/* Removes what is left. A dead JVM's repository goes too, unless it holds anything of another recording. */
void spool_remove(const struct ring_file *file);
