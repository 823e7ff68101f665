#include "agent/hotspot/flags.h"

#include <string.h>

#include "agent/hotspot/structs.h"

enum {
    ORIGIN_MASK = 15,
    ORIGIN_DEFAULT = 0,
};

static const char *find(const char *name)
{
    const char *const *first = (const char *const *)structs_address("JVMFlag::flags|Flag::flags");
    const size_t *count = (const size_t *)structs_address("JVMFlag::numFlags|Flag::numFlags");
    const int32_t size = structs_size("JVMFlag|Flag");
    const int32_t name_offset = structs_offset("JVMFlag::_name|Flag::_name");

    if (!first || !count || size <= 0 || name_offset < 0)
        return NULL;
    for (size_t i = 0; i < *count; i++) {
        const char *flag = *first + i * (size_t)size;
        const char *flag_name = *(const char *const *)(flag + name_offset);

        if (flag_name && strcmp(flag_name, name) == 0)
            return flag;
    }
    return NULL;
}

static void *address_of(const char *flag)
{
    const int32_t offset = structs_offset("JVMFlag::_addr|Flag::_addr");

    return flag && offset >= 0 ? *(void *const *)(flag + offset) : NULL;
}

void *flag_address(const char *name)
{
    return address_of(find(name));
}

bool flag_is_on(const char *name)
{
    const bool *value = flag_address(name);

    return value && *value;
}

void flag_prefer_on(const char *name)
{
    const char *flag = find(name);
    const int32_t origin = structs_offset("JVMFlag::_flags|Flag::_flags");
    bool *value = address_of(flag);

    if (value && origin >= 0 && (*(const int32_t *)(flag + origin) & ORIGIN_MASK) == ORIGIN_DEFAULT)
        *value = true;
}
