#include "agent/sources/code/code.h"

#include "agent/base/say.h"
#include "agent/sources/code/heat.h"
#include "agent/sources/code/piece.h"
#include "agent/walk/walk.h"

_Atomic bool code_is_kept;

struct ring_place code_locate(struct scratch *scratch, const ucontext_t *context)
{
    const uintptr_t pc = context_pc(context);
    struct routine routine;

    if (!code_contains(pc) || !walk_is_possible(context) || !routine_find(pc, &routine))
        return (struct ring_place){0};

    const struct ring_place place = {routine.start, (uint32_t)(pc - routine.start), routine.compile_id};
    const uint32_t piece = piece_index(place.offset);
    /* Seal n is published after its heads are read, so what is written from then on is in a later window. */
    const uint64_t window = atomic_load(&recording->seals->published);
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
    /* (V) Release, pairs with (W) in code_is_wanted(): the tables are whole. */
    atomic_store_explicit(&code_is_kept, conf && conf->code.enabled && prepare(), memory_order_release);
}

const struct source code_source = {.configure = configure};
