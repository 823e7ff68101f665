/*
 * The groups of events, as the source and the JVM's hooks see them.
 *
 * Each _describe() writes what every window must have; each _sample() what is wanted each second. Both run on the
 * agent's thread, or on the exiting one. The rest runs on the JVM's threads, under the rules of event.h.
 */
#pragma once

#include <jni.h>

#include "agent/sources/events/event.h"
#include "agent/sources/events/text/collections.h"

/* `thread` is the VM thread, or NULL. */
void safepoint_write(const struct safepoint *safepoint, uint64_t end, struct thread *thread);
void safepoint_start(void);
void safepoint_configure(const struct conf *conf);

enum collector gc_collector(void);
void gc_start(void);
/* Return: the size of the heap's range of addresses; 0 under ZGC, whose heap is a mapping of shared memory. */
uint64_t gc_heap_range(uintptr_t *start);
void gc_write_pause(const struct gc_pause *pause);
void gc_write_collection(const struct collection *collection);
void gc_describe(uint64_t now);

/* Each takes what the JVM notes as it throws any exception, or as it ends itself for lack of memory. */
void memory_start(void);
void memory_note_thrown(uintptr_t exception, const char *source_file, uint64_t now);
void memory_note_fatal(const char *message, uint64_t now);

/* Notes that a code heap has run full, for codecache_tend() to record. `message` is the JVM's. */
void codecache_note_full(struct slice message, uint64_t time);
void codecache_tend(void);
void codecache_describe(uint64_t now);

void resident_sample(uint64_t now);
void process_sample(uint64_t now);
void process_describe(uint64_t now);

void jvm_start(void);
void jvm_configure(const struct conf *conf);
void jvm_describe(uint64_t now);

/* Whether one of the JVM's options starts with `prefix`. */
bool jvm_has_option(const char *prefix);

void compile_start(void);
void compile_note_begun(uint32_t id, uint64_t time);
void compile_write(uint32_t id, bool is_osr, uintptr_t nmethod, uint64_t code_size, uint64_t end);
void compile_describe(uint64_t now);
void deopt_write(const char *reason, const char *action, uintptr_t pc, int bci, uint64_t time);

/* Turns the JVMTI events of the groups `class` and `thread` on or off, as they are wanted. For a JNI job. */
void lifecycle_listen(JNIEnv *jni);
void class_write_unload(struct slice name, uint64_t time);
void class_write_redefinition(const char *name, int count, uint64_t time);
void class_describe(uint64_t now);
