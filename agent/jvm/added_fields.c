/* From JDK 21 on, a class lists its fields in a stream: two counts, then five numbers for each and up to three more. */
#include "agent/jvm/added_fields.h"

#include "agent/jvm/method.h"
#include "agent/jvm/stream.h"
#include "agent/jvm/structs.h"

enum {
    MOST_FIELDS = 256,
    IS_ADDED = 2,
    /* A constant's value, a generic signature, a contention group. */
    HAS_ONE_MORE = 1 | 4 | 16,
};

uint32_t added_field(uintptr_t klass, const char *name)
{
    const int32_t stream = structs_offset("InstanceKlass::_fieldinfo_stream");
    const uintptr_t symbols = structs_address("Symbol::_vm_symbols[0]");

    if (!klass || stream < 0 || !symbols)
        return 0;

    /* The bytes follow the array's length. */
    uintptr_t at = guard_word(klass + (uintptr_t)stream) + sizeof(int32_t);
    uint32_t count = stream_unsigned(&at);

    count += stream_unsigned(&at);
    for (uint32_t i = 0; i < count && i < MOST_FIELDS; i++) {
        struct {
            uint32_t name, signature, offset, access, flags;
        } field;

        field.name = stream_unsigned(&at);
        field.signature = stream_unsigned(&at);
        field.offset = stream_unsigned(&at);
        field.access = stream_unsigned(&at);
        field.flags = stream_unsigned(&at);
        for (int more = __builtin_popcount(field.flags & HAS_ONE_MORE); more > 0; more--)
            (void)stream_unsigned(&at);
        if (field.flags & IS_ADDED && symbol_is(symbol_at(guard_word(symbols + field.name * WORD)), name))
            return field.offset;
    }
    return 0;
}
