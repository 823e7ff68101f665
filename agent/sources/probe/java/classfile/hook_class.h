/*
 * The class that probed methods call. Every class loader leaves java.lang to the JVM and every module reads java.base,
 * so it is put there. In Java it would read:
 *
 *     public final class RingprofProbe {
 *         private static final Unsafe U = Unsafe.getUnsafe();
 *
 *         public static void enter0() {                        // and enter1 to enter31
 *             Thread thread = Thread.currentThread();          // or its carrier
 *             if (thread == null)
 *                 return;
 *             long cell = (U.getLong(thread, TID) & STRIPES - 1) * STRIPE_SIZE + &dice.stripes[0][0];
 *             long roll = U.getLong(null, cell) + STEP;
 *             U.putLong(null, cell, roll);
 *             long limit = U.getLong(null, &dice.limits[0]);
 *             if (roll >>> 1 <= limit)
 *                 sample(0, limit);
 *         }
 *
 *         private static native void sample(int slot, long limit);
 *     }
 *
 * It calls only native methods, which cannot be probed, so no probe can make it recurse.
 *
 * A call is sampled with a chance of limit / 2^63. Stepping by the golden ratio spreads the sampled calls evenly, also
 * over callers that take turns. Threads that share a stripe may lose each other's steps, which repeats a roll but,
 * unlike with a countdown, does not change any call's chance: so there is no need of an atomic instruction.
 */
#pragma once

#include <stdatomic.h>

#include "agent/sources/probe/java/classfile/bytes.h"

#define HOOK_CLASS "java/lang/RingprofProbe"
#define HOOK_DOTTED_CLASS "java.lang.RingprofProbe"
#define HOOK_ENTRY_FORMAT "enter%u"
#define HOOK_SAMPLE "sample"
#define HOOK_SAMPLE_DESCRIPTOR "(IJ)V"

enum {
    HOOK_SLOTS = 32,
    HOOK_STRIPES = 1024,
    HOOK_ENTRY_NAME_SIZE = 16,
    HOOK_CLASS_MOST_SIZE = 16384,
};

struct hook_dice {
    _Atomic int64_t limits[HOOK_SLOTS]; /* negative for a slot that is off */
    uint64_t stripes[HOOK_STRIPES][HOOK_SLOTS];
};

struct hook_plan {
    const char *unsafe_class;   /* the one whose getLong() is native */
    const char *current_thread; /* a static native method of Thread */
    uint64_t thread_id_offset;
    const struct hook_dice *dice;
};

void hook_class_write(const struct hook_plan *plan, struct writer *out);
