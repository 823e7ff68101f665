/* Noticing that the JVM ends itself for lack of memory, of which JVMTI tells nothing. */
#pragma once

void out_of_memory_watch(void);
