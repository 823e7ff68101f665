#include "agent/walk/continuation.h"

bool continuation_is_barrier(const struct blob *blob)
{
    const struct symbol name = {blob->name, UINT32_MAX};

    return !blob->is_nmethod && symbol_starts_with(name, "StubRoutines (continuation");
}

enum segment_end continuation_walk(struct walk *walk)
{
    scratch_mark(walk->scratch, RING_MARK_CONTINUATION);
    return SEGMENT_STOPPED;
}
