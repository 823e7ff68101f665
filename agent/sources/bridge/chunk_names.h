/* Gives each chunk that the JVM's recorder opens a second name, as ring/bridge.h describes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once, from a JNI job. Return: 0 or a negative errno. */
int chunks_watch(void);

/* Whether the chunks that are opened from now on are ours. */
void chunks_claim(bool on);

/* The recorder has closed the last chunk that was ours. */
void chunks_finish(void);

/* How many chunks have been ours. Each new one rings `bridge_bell`. */
uint32_t chunks_count(void);

/* Return: why a chunk could not be linked since the last call, as a negative errno, or 0. */
int chunks_take_error(void);

/* Whether so many chunks wait that the exporter cannot be taking them. */
bool chunks_are_clogged(void);

/* Copies the path of the latest chunk's repository into PATH_MAX bytes, if there has been one. */
void chunks_repository(char *path);
