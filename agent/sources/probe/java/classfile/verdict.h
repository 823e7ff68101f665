/* Whether a Java method can be probed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Of several methods of one name, the one that comes latest here decides. So those before VERDICT_FINE are passed over
 * if an overload can be probed, and those after it spoil the probe, whose counts would be too low.
 */
enum verdict {
    VERDICT_ABSENT,
    VERDICT_BRIDGE,
    VERDICT_ABSTRACT,
    VERDICT_NATIVE,
    VERDICT_FINE,
    VERDICT_ALREADY_RUN,
    VERDICT_EMPTY_FINALIZER,
    VERDICT_BARELY_COMPILED,
    VERDICT_TOO_LONG,
    VERDICT_INTRINSIC,
    VERDICT_POOL_FULL,
    VERDICT_HIDDEN,
    VERDICT_UNMODIFIABLE,
    VERDICT_ISOLATED,
    VERDICT_REJECTED,
    VERDICT_MALFORMED,
    VERDICT_NO_MEMORY,
};

enum {
    /* HotSpot keeps the constants of a class's earlier versions, so those of every probe must fit together. */
    VERDICT_MOST_CONSTANTS = 65535 - 512,
};

struct method_facts {
    uint32_t modifiers;
    uint32_t code_size;
    bool is_intrinsic;
    bool is_finalizer;
};

enum verdict verdict_of(struct method_facts method);

static inline enum verdict verdict_join(enum verdict one, enum verdict other)
{
    return one > other ? one : other;
}

/* The cause and the cure; NULL for VERDICT_FINE. */
const char *verdict_reason(enum verdict verdict);
