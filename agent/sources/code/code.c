/*
 * Machine code for `ringprof asm`. A sample's own handler copies the piece of code that its thread was stopped in. The
 * JVM frees neither code that is on a stack nor the methods inlined into it, so the copy is of the very code that ran.
 */
#include "agent/base/say.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/source.h"
#include "agent/sources/code/heat.h"
#include "agent/sources/code/piece.h"
#include "agent/walk/walk.h"

/* It also records the code there, if the open window should have it by now. */
static struct ring_place locate(struct scratch *scratch, const ucontext_t *context)
{
    const uintptr_t pc = context_pc(context);
    struct routine routine;

    if (!code_contains(pc) || !walk_is_possible(context) || !routine_find(pc, &routine))
        return (struct ring_place){0};

    const struct ring_place place = {routine.start, (uint32_t)(pc - routine.start), routine.compile_id};
    const uint32_t piece = piece_index(place.offset);
    /* Seal n is published after its heads are read, so what is written from then on is in a later window. */
    const uint64_t window = atomic_load(&ring_file->seals->published);
    _Atomic uint64_t *entry = heat_count(window, routine.start + piece, routine.compile_id);

    if (entry) {
        heat_settle(entry, piece_write(scratch, &routine, piece));
        scratch_clear_stack(scratch);
    }
    return place;
}

static bool prepare(void)
{
    static bool prepared;

    if (prepared || !guard_ready())
        return prepared;
    prepared = heat_start() == 0 && piece_start() == 0 && routines_start() == 0;
    if (!prepared)
        say("code.enabled has no effect: there is no memory for its tables; allow the JVM more");
    return prepared;
}

static void configure(const struct conf *conf)
{
    /* (V) Release, pairs with (W) in interrupt_sample(): the tables are whole. */
    atomic_store_explicit(&interrupt_hooks.locate, conf && conf->code.enabled && prepare() ? locate : NULL,
                          memory_order_release);
}

const struct source code_source = {.configure = configure};
