/* Gives each chunk that the JVM's recorder opens a second name, as ring/bridge.h describes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once, from a JNI job. Return: 0 or a negative errno. */
int tap_install(void);

/* Whether the chunks that are opened from now on are ours. */
void tap_set(bool on);

/* The recorder has closed the last chunk that was ours. */
void tap_finish(void);

/* How many chunks have been ours. Each new one rings `bridge_bell`. */
uint32_t tap_count(void);

/* Return: why a chunk could not be linked since the last call, as a negative errno, or 0. */
int tap_take_error(void);

/* Whether so many chunks wait that the exporter cannot be taking them. */
bool tap_is_clogged(void);

/* Copies the path of the latest chunk's repository into PATH_MAX bytes, if there has been one. */
void tap_repository(char *path);
