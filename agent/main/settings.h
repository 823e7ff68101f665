/* The settings in force: loaded at start, followed as the file changes, and published in the ring file. */
#pragma once

#include "agent/jvm/jvmti.h"
#include "agent/sample/source.h"
#include "conf/conf.h"

/* Prints nothing. Return: the settings, for the caller to complete, or NULL if there is no memory. */
struct conf *settings_load(const char *options);

/* Prints the errors that settings_load() met. */
void settings_say_errors(void);

/* Loads the settings once more if the JVM has any otel.* properties that concern us. */
void settings_adopt_properties(jvmtiEnv *jvmti);

/* The environment as it was at load, with the variables that those properties stand for. */
char *const *settings_environment(void);

void settings_publish(const struct ring_file *file);

/* Only the agent's thread changes them, so only it may read them once it runs; or a thread that holds it still. */
const struct conf *settings(void);

struct exit_limits {
    uint64_t min_uptime_ns;
    uint64_t timeout_ns;
};

/* For whichever thread ends the JVM. */
struct exit_limits settings_exit_limits(void);

/* It takes effect in the next settings_tend(). */
request_handler settings_override;

/* Whether all is off, in a way that no change of the file can undo. */
bool settings_are_dormant(void);

/* Follows the file and the override. Return: whether the settings changed. */
bool settings_tend(const struct ring_file *file, uint64_t now);
