#include "agent/jvm/flags.h"

#include <stdio.h>
#include <string.h>

#include "agent/jvm/structs.h"

enum {
    ORIGIN_MASK = 15,
    ORIGIN_DEFAULT = 0,
};

struct table {
    const char *first;
    size_t count, row_size;
    int32_t name;
};

static struct table open_table(void)
{
    const char *const *first = (const char *const *)structs_address("JVMFlag::flags|Flag::flags");
    const size_t *count = (const size_t *)structs_address("JVMFlag::numFlags|Flag::numFlags");
    const int32_t size = structs_size("JVMFlag|Flag");
    const int32_t name = structs_offset("JVMFlag::_name|Flag::_name");

    return first && count && size > 0 && name >= 0 ? (struct table){*first, *count, (size_t)size, name}
                                                   : (struct table){0};
}

/* First called as the agent loads, when there is one thread. */
static const struct table *table(void)
{
    static struct table opened;

    if (!opened.first)
        opened = open_table();
    return &opened;
}

static const char *name_of(const char *flag)
{
    return *(const char *const *)(flag + table()->name);
}

static const char *find(const char *name)
{
    for (size_t i = 0; table()->first && i < table()->count; i++) {
        const char *flag = table()->first + i * table()->row_size;

        if (name_of(flag) && strcmp(name_of(flag), name) == 0)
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

void flag_prefer_on(enum patch patch)
{
    const char *flag = find(patches[patch].name);
    const int32_t origin = structs_offset("JVMFlag::_flags|Flag::_flags");
    bool *value = address_of(flag);

    if (value && origin >= 0 && (*(const int32_t *)(flag + origin) & ORIGIN_MASK) == ORIGIN_DEFAULT)
        *value = true;
}

/* The JVM frees a flag's text only when it sets another, and after its start it sets only manageable flags. */
bool flag_extend_list(enum patch patch, const char *item)
{
    char **list = flag_address(patches[patch].name);
    char *longer;

    if (!list || !*list || asprintf(&longer, "%s%s%s", *list, **list ? "," : "", item) < 0)
        return false;
    *list = longer;
    return true;
}

/* A flag's type is a name, first in its row, or in later releases a place in this list. */
static bool describe(const char *row, struct flag *flag)
{
    static const struct {
        const char *name;
        enum flag_type type;
    } types[] = {
        {"bool", FLAG_BOOLEAN},         {"int", FLAG_INT},
        {"uint", FLAG_UNSIGNED_INT},    {"intx", FLAG_LONG},
        {"uintx", FLAG_UNSIGNED_LONG},  {"uint64_t", FLAG_UNSIGNED_LONG},
        {"size_t", FLAG_UNSIGNED_LONG}, {"double", FLAG_DOUBLE},
        {"ccstr", FLAG_TEXT},           {"ccstrlist", FLAG_TEXT},
    };
    const int32_t offset = structs_offset("JVMFlag::_type|Flag::_type");
    const bool by_name = offset == 0;

    flag->address = address_of(row);
    for (size_t i = 0; flag->address && offset >= 0 && i < sizeof(types) / sizeof(types[0]); i++) {
        if (by_name ? strcmp(*(const char *const *)row, types[i].name) == 0 : *(const uint32_t *)(row + offset) == i) {
            flag->name = name_of(row);
            flag->type = types[i].type;
            return true;
        }
    }
    return false;
}

int64_t flag_value(const struct flag *flag)
{
    switch (flag->type) {
    case FLAG_BOOLEAN:
        return *(const bool *)flag->address;
    case FLAG_INT:
        return *(const int32_t *)flag->address;
    case FLAG_UNSIGNED_INT:
        return *(const uint32_t *)flag->address;
    case FLAG_LONG:
    case FLAG_UNSIGNED_LONG:
        return *(const int64_t *)flag->address;
    default:
        return 0;
    }
}

int64_t flag_number(const char *name)
{
    struct flag flag;

    return describe(find(name), &flag) ? flag_value(&flag) : 0;
}

bool flag_next_changed(struct flag *flag)
{
    const int32_t origin = structs_offset("JVMFlag::_flags|Flag::_flags");

    while (origin >= 0 && table()->first && flag->next < table()->count) {
        const char *row = table()->first + flag->next++ * table()->row_size;

        flag->origin = *(const uint32_t *)(row + origin) & ORIGIN_MASK;
        if (flag->origin != ORIGIN_DEFAULT && name_of(row) && describe(row, flag))
            return true;
    }
    return false;
}
