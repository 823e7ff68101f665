/* Noticing that the JVM ends itself for lack of memory, of which JVMTI tells nothing. */
#ifndef AGENT_CORE_OUT_OF_MEMORY_H
#define AGENT_CORE_OUT_OF_MEMORY_H

void out_of_memory_watch(void);

#endif
