/* The settings that a JVM started from this environment would have. */
#pragma once

#include "conf/conf.h"
#include "lib/util/buffer.h"

/* Prints each error on stderr. */
extern const struct conf_reporter cli_error_printer;

/*
 * Loads the settings, with the agent's options from JAVA_TOOL_OPTIONS, and from the file at @path unless that is NULL.
 * Return: the number of errors.
 */
unsigned cli_load_settings(struct conf *conf, const char *path, const struct conf_reporter *reporter);

/* Makes this process's variables follow the -Dotel.* properties in JAVA_TOOL_OPTIONS, as a JVM's exporter's do. */
void cli_adopt_otel_properties(const char *path);

/* Writes the store that the agent would use, and makes nothing. Return: CLI_OK, or CLI_FAILED after a message. */
int cli_default_store(char path[CONF_PATH_MAX]);

/*
 * Splits the value of JAVA_TOOL_OPTIONS as the JVM does. Appends the options of our agent to @agent_options, and the
 * other words, each after a space and quoted as they were, to @others (if not NULL).
 */
void cli_split_tool_options(const char *variable, struct buffer *agent_options, struct buffer *others);

/* Fills @given with the defaults and these KEY=VALUE words. Return: CLI_OK, or CLI_USAGE after a message. */
int cli_read_arguments(struct conf *given, char *const *words, size_t count);

/*
 * Appends those settings as agent options, each after a comma; with @only_fixed, those that need a restart.
 * Return: CLI_OK, or CLI_USAGE after a message.
 */
int cli_append_options(struct buffer *options, const struct conf *given, bool only_fixed);
