/* A run: the ring file and its exporter, from the agent's load to the JVM's exit. */
#pragma once

#include "agent/jvm/jvmti.h"
#include "conf/conf.h"

/* Says what went wrong, and then leaves nothing behind. Return: whether there is now somewhere to record to. */
bool run_open(jvmtiEnv *jvmti, struct conf *conf);

/* Until it has, run_open() may be tried again. */
bool run_has_had_file(void);

/* Before any name or record is written. Return: whether the ring file is whole; if not, the user has been told. */
bool run_allocate(void);

/* Until this, a JVM that ends has failed to start, and leaves nothing behind. */
void run_begin(void);

/* Ends a run that has nothing to store, and leaves nothing behind. */
void run_abandon(void);

/* Stops the sources, and waits for the last window within exit.timeout. Only the first call does anything. */
void run_close(void);

/* For the thread in which the JVM exits on an OutOfMemoryError. The window is stored however short the run was. */
void run_close_out_of_memory(void);

/* Whether the JVM's error reporter is at work. Context: any. */
bool run_has_crashed(void);
