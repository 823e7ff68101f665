#include "agent/sources/native/relays.h"

#include "agent/base/own_code.h"
#include "agent/jvm/interpose.h"
#include "agent/sources/native/blocks.h"
#include "agent/sources/native/pick.h"

/*
 * Each function, with the block that it frees and the size that it allocates, in terms of its arguments a, b and c.
 * Every allocator has the first four. The C++ operators count only where the allocator has them, as jemalloc and
 * tcmalloc do; libstdc++'s call malloc() and free(). An exception from `new` unwinds through its relay.
 */
/* clang-format off */
#define FUNCTIONS(TAKES, FREES, MOVES, STORES) \
    TAKES(malloc, a) FREES(free) TAKES(calloc, a * b) MOVES(realloc, b) \
    MOVES(reallocarray, b * c) STORES(posix_memalign) TAKES(aligned_alloc, b) TAKES(memalign, b) TAKES(valloc, a) \
    TAKES(pvalloc, a) FREES(free_sized) FREES(free_aligned_sized) \
    TAKES(mallocx, a) MOVES(rallocx, b) FREES(dallocx) FREES(sdallocx) FREES(tc_free_sized) \
    TAKES(_Znwm, a) TAKES(_ZnwmRKSt9nothrow_t, a) TAKES(_ZnwmSt11align_val_t, a) \
    TAKES(_ZnwmSt11align_val_tRKSt9nothrow_t, a) \
    TAKES(_Znam, a) TAKES(_ZnamRKSt9nothrow_t, a) TAKES(_ZnamSt11align_val_t, a) \
    TAKES(_ZnamSt11align_val_tRKSt9nothrow_t, a) \
    FREES(_ZdlPv) FREES(_ZdlPvm) FREES(_ZdlPvRKSt9nothrow_t) FREES(_ZdlPvSt11align_val_t) \
    FREES(_ZdlPvmSt11align_val_t) FREES(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    FREES(_ZdaPv) FREES(_ZdaPvm) FREES(_ZdaPvRKSt9nothrow_t) FREES(_ZdaPvSt11align_val_t) \
    FREES(_ZdaPvmSt11align_val_t) FREES(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

#define NEEDED 4
#define INDEX(name, ...) INDEX_##name,
enum {
    FUNCTIONS(INDEX, INDEX, INDEX, INDEX) FUNCTION_COUNT
};

/* All take three words at most, in registers, and those that they do not have are passed on unread. */
typedef uintptr_t function(uintptr_t a, uintptr_t b, uintptr_t c);

static struct stand_in table[FUNCTION_COUNT];

#define ORIGINAL(name) ((function *)table[INDEX_##name].original)
#define IS_PICKING() atomic_load_explicit(&picking, memory_order_relaxed)

static inline __attribute__((always_inline)) void forget(uintptr_t address)
{
    if (__builtin_expect(blocks_may_have(address), 0))
        blocks_remove(address);
}

/*
 * An address that is handed out was not held. So a free that passed us by is made good, and a block is not counted
 * twice where one of the allocator's functions calls another.
 */
#define NOTE(address, size)                                                                                        \
    do {                                                                                                           \
        forget(address);                                                                                           \
        if ((address) && is_candidate(size))                                                                       \
            pick_consider(address, size, (uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
                          *(uintptr_t *)__builtin_frame_address(0));                                               \
    } while (0)

#define RELAY_OF(name) static RELAY uintptr_t relay_##name(uintptr_t a, uintptr_t b, uintptr_t c)

/* If a block cannot be moved it is no longer followed, which errs on the side of no leak. */
#define ALLOCATES(name, freed, size)                       \
    RELAY_OF(name)                                         \
    {                                                      \
        if (!IS_PICKING())                                 \
            return ORIGINAL(name)(a, b, c);                \
        if (freed)                                         \
            forget(a);                                     \
                                                           \
        const uint64_t bytes = (size);                     \
        const uintptr_t address = ORIGINAL(name)(a, b, c); \
                                                           \
        NOTE(address, bytes);                              \
        return address;                                    \
    }
#define TAKES(name, size) ALLOCATES(name, false, size)
#define MOVES(name, size) ALLOCATES(name, true, size)

#define FREES(name)                     \
    RELAY_OF(name)                      \
    {                                   \
        forget(a);                      \
        return ORIGINAL(name)(a, b, c); \
    }

#define STORES(name)                                     \
    RELAY_OF(name)                                       \
    {                                                    \
        const uintptr_t error = ORIGINAL(name)(a, b, c); \
                                                         \
        if ((int)error == 0 && IS_PICKING())             \
            NOTE(*(uintptr_t *)a, c);                    \
        return error;                                    \
    }

FUNCTIONS(TAKES, FREES, MOVES, STORES)

#define ROW(name, ...) {#name, (void *)relay_##name, NULL},
static struct stand_in table[FUNCTION_COUNT] = {FUNCTIONS(ROW, ROW, ROW, ROW)};

const char *relays_install(void)
{
    return interpose(table, FUNCTION_COUNT, NEEDED);
}
