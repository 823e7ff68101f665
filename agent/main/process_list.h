/*
 * A JVM that is PID 1, or a subreaper, has ringprof's processes among its descendants: its own, and those of the JVMs
 * that it starts. This keeps them out of what ProcessHandle lists, and reaps them.
 */
#pragma once

/* As the kernel has them, cut to 15 bytes. */
#define PROCESS_NAME_OF_EXPORTER "ringprof-export"
#define PROCESS_NAME_OF_PARENT "ringprof-parent"

/* For the agent's thread, and once before, when the JDK's own library has been loaded. */
void process_list_tend(void);
