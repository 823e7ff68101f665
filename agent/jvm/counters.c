#include "agent/jvm/counters.h"

#include <stdatomic.h>

#include "agent/base/guard/guard.h"
#include "agent/jvm/method.h"
#include "agent/jvm/structs.h"
#include <string.h>

/* Version 2 of the format, which jstat reads across releases. */
enum {
    PROLOGUE_VERSION = 5,
    PROLOGUE_FIRST_ENTRY = 24,
    PROLOGUE_ENTRY_COUNT = 28,
    ENTRY_LENGTH = 0,
    ENTRY_NAME = 4,
    ENTRY_TYPE = 12,
    ENTRY_DATA = 16,
    MOST_ENTRIES = 10000,
};

static bool is_named(uintptr_t text, const char *name)
{
    return symbol_starts_with((struct symbol){text, UINT32_MAX}, name) && !guard_u8(text + strlen(name));
}

static uintptr_t find(const char *name, uint8_t type)
{
    static _Atomic uintptr_t field;

    if (!field)
        field = structs_address("PerfMemory::_prologue");

    const uintptr_t prologue = field ? guard_word(field) : 0;

    if (!prologue || guard_u8(prologue + PROLOGUE_VERSION) != 2)
        return 0;

    const uint32_t count = guard_u32(prologue + PROLOGUE_ENTRY_COUNT);
    uintptr_t entry = prologue + guard_u32(prologue + PROLOGUE_FIRST_ENTRY);

    for (uint32_t i = 0; i < count && i < MOST_ENTRIES; i++, entry += guard_u32(entry + ENTRY_LENGTH))
        if (guard_u8(entry + ENTRY_TYPE) == type && is_named(entry + guard_u32(entry + ENTRY_NAME), name))
            return entry + guard_u32(entry + ENTRY_DATA);
    return 0;
}

const int64_t *jvm_counter(const char *name)
{
    return (const int64_t *)find(name, 'J');
}

const char *jvm_counter_text(const char *name)
{
    return (const char *)find(name, 'B');
}
