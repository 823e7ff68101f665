/*
 * Room in which to build a record. Handlers may use little stack and no heap, so each borrows one of these.
 *
 * A scratch is tied to one generation of names from claim to release, and that generation is not reused meanwhile.
 */
#pragma once

#include "agent/jvm/nmethod.h"
#include "ring/file.h"
#include "ring/names.h"

enum {
    SCRATCH_HEADROOM = 128,
    SCRATCH_WORDS = 3 * RING_MAX_FRAMES + 4,
    SCRATCH_SCOPES = 256,
    SCRATCH_NAME_SIZE = 8192,
};

struct scratch {
    _Alignas(128) _Atomic uint32_t turn; /* odd while claimed */
    _Atomic uintptr_t holder;            /* its pthread_self(), or 0 */
    uint32_t generation;
    uint32_t cpu;
    uint32_t word_count;
    uint32_t depth;          /* frames in `words`, inlined ones included */
    uint32_t marked_at;      /* the word count just after the last mark */
    uint64_t virtual_thread; /* its id, if the stack is a virtual thread's */
    struct ring_link link;   /* counts if `linked`; see link_capture() */
    bool linked;
    bool walked;      /* so guarded reads work here, which they do not in every handler */
    bool provisional; /* a later walk of the same stack may do better */

    /* A record's fixed part goes at the end of the headroom, so that the stack need not be copied after it. */
    _Alignas(RING_RECORD_ALIGN) uint8_t headroom[SCRATCH_HEADROOM];
    uint32_t words[SCRATCH_WORDS];
    struct scope scopes[SCRATCH_SCOPES];
    _Alignas(uint64_t) uint8_t name[SCRATCH_NAME_SIZE];
};

/* The run's ring file. Set by scratch_start(), and never closed. */
extern const struct ring_file *ring_file;

/* Return: 0 or a negative errno. */
int scratch_start(const struct ring_file *file, uint32_t cpus);

/*
 * scratch_claim() - borrow one with an empty stack. Guarded reads are safe while it is held.
 * Context: signal handler; never waits.
 * Return:  NULL (counted as lost) if none is free, or if the guard is not ready.
 */
struct scratch *scratch_claim(void);
void scratch_release(struct scratch *scratch);

/* Whether the calling thread holds one. */
bool scratch_is_held_here(void);

static inline void scratch_clear_stack(struct scratch *scratch)
{
    scratch->word_count = 0;
    scratch->depth = 0;
    scratch->marked_at = 0;
    scratch->virtual_thread = 0;
    scratch->linked = false;
    scratch->walked = false;
    scratch->provisional = false;
}

/* The name behind a reference of the scratch's generation. */
static inline const void *scratch_name(const struct scratch *scratch, ring_ref ref)
{
    return (const uint8_t *)ring_generation(ring_file, scratch->generation) + ref;
}

/* Return: the innermost frame, or NULL unless that is a name. */
static inline const struct ring_name_frame *scratch_leaf(const struct scratch *scratch)
{
    const bool is_name = scratch->word_count && (scratch->words[0] & RING_WORD_TAG) == RING_WORD_NAME;

    return is_name ? scratch_name(scratch, scratch->words[0]) : NULL;
}

/* Takes off that frame, but not those that it is inlined into. */
void scratch_drop_leaf(struct scratch *scratch);

/* For taking back frames that turn out to be wrong. */
struct scratch_position {
    uint32_t word_count, depth, marked_at;
};

static inline struct scratch_position scratch_position(const struct scratch *scratch)
{
    return (struct scratch_position){scratch->word_count, scratch->depth, scratch->marked_at};
}

static inline void scratch_rewind(struct scratch *scratch, struct scratch_position position)
{
    scratch->word_count = position.word_count;
    scratch->depth = position.depth;
    scratch->marked_at = position.marked_at;
}

/* There is always room for one mark past the deepest stack. */
static inline void scratch_mark(struct scratch *scratch, enum ring_mark mark)
{
    scratch->words[scratch->word_count++] = RING_WORD_MARK | mark;
    scratch->depth++;
    scratch->marked_at = scratch->word_count;
}

/* Return: the mark that the stack ends in, or RING_MARK_COUNT. The last word alone could be half of an address. */
static inline enum ring_mark scratch_root_mark(const struct scratch *scratch)
{
    if (!scratch->word_count || scratch->marked_at != scratch->word_count)
        return RING_MARK_COUNT;
    return scratch->words[scratch->word_count - 1] & ~RING_WORD_TAG;
}

/* For the agent's thread. */
uint32_t scratch_generation(void);
void scratch_set_generation(uint32_t generation);

/* Waits some milliseconds at most. Return: whether all that were claimed at the call have been released. */
bool scratch_drained(void);
