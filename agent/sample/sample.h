/* Writing a sample whose stack is in a scratch. */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"
#include "schema/machine_code.h"
#include "schema/profile_types.h"

struct sample {
    enum ring_sample_kind kind;
    enum ring_thread_state state;
    uint64_t time;
    uint64_t weight;
    ring_ref subject;
    ring_ref stack;                 /* the name of the scratch's stack, or 0 */
    struct ring_tally tally;        /* left out if its count is 0 */
    const struct ring_place *place; /* or NULL */
    struct ring_awaited lock;       /* left out if its address is 0 */
};

/* The total of the last snapshot of native memory, for the event that accounts for the resident set. */
extern _Atomic uint64_t sample_native_bytes;

/* Context: signal handler. The stack stays in the scratch. `thread` may be NULL. */
void sample_write(struct scratch *scratch, struct thread *thread, const struct sample *sample);

/* The same for a caller that keeps the weight of what is lost. Return: whether it was written. */
bool sample_try_write(struct scratch *scratch, struct thread *thread, const struct sample *sample);

/* Writes a sample that has a mark for a stack. Context: signal handler. */
void sample_write_mark(struct thread *thread, enum ring_sample_kind kind, uint64_t weight, enum ring_mark mark);

/* Context: signal handler. Return: the thread's name in the scratch's generation, or 0. */
ring_ref thread_ref(struct thread *thread, struct scratch *scratch);

/* The same for a virtual thread that has no carrier. Context: not a signal handler. */
ring_ref virtual_thread_ref(uint64_t id, struct scratch *scratch);

/* Keeps the weight of a sample that could not be written. Context: signal handler. */
void sample_lose(enum ring_sample_kind kind, uint64_t weight);

/* Lost weight waits for this much room: a try while the rings are still full would count as one more loss. */
#define EIGHTHS_FOR_LOST 7
bool sample_rings_are_below(uint64_t eighths);

/* Writes the lost weight, under the frame [lost], so that totals stay true. */
void sample_flush_lost(void);

/* Counts the time since `start` as the agent's own cost. Context: signal handler, or a callback on the JVM's thread. */
void sample_charge(uint64_t start);
