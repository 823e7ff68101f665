/* The objects behind the virtual thread that a carrier has mounted. Context: signal handler, but for the start. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads as -1 in a recording. */
#define VIRTUAL_THREAD_UNKNOWN UINT64_MAX

/* A StackChunk's frames lie from `sp` up to `bottom`; it has none if the two are equal. */
struct chunk {
    uintptr_t sp;
    uintptr_t bottom;
};

/* Initialises no class. Return: whether this JVM's layout is understood; nothing else may be called otherwise. */
bool virtual_thread_start(JNIEnv *jni);

/* Whether it has succeeded. Context: any. */
bool virtual_threads_are_readable(void);

/* The Klass of VirtualThread. */
uintptr_t virtual_thread_class(void);

/* The Thread object, or 0. See heap.h for the care needed. */
uintptr_t virtual_thread_mounted(uintptr_t java_thread);

/* Return: VIRTUAL_THREAD_UNKNOWN if it cannot be read just now. */
uint64_t virtual_thread_id(uintptr_t java_thread);

/* The chunk with the innermost frozen frames, and the one with a chunk's callers. See heap.h for the care needed. */
uintptr_t chunk_first(uintptr_t java_thread);
uintptr_t chunk_parent(uintptr_t object);

/* Return: false if `object` is no sound chunk. */
bool chunk_read(uintptr_t object, struct chunk *chunk);

/* Whether its thread locked the object with no monitor, and then left its carrier. Context: the agent's thread. */
bool chunk_has_locked(uintptr_t chunk, uintptr_t object);
