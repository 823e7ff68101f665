#include "agent/jvm/structs.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Rows of `stride` bytes, up to one whose name is NULL. */
struct table {
    const char *rows;
    size_t stride;
    size_t name;
    size_t value;
};

static void *libjvm;
static struct table fields, types, int_constants, long_constants;
static size_t field_name, field_address;

void *structs_symbol(const char *name)
{
    return libjvm ? dlsym(libjvm, name) : NULL;
}

static bool exported(const char *table, const char *part, size_t *out)
{
    char name[96];
    const uint64_t *value;

    (void)snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, part);
    value = structs_symbol(name);
    if (value)
        *out = *value;
    return value != NULL;
}

static bool open_table(struct table *table, const char *what, const char *name_column, const char *value_column)
{
    size_t rows = 0;
    bool found = exported(what, "s", &rows) && exported(what, "EntryArrayStride", &table->stride) &&
                 exported(what, name_column, &table->name) && exported(what, value_column, &table->value);

    table->rows = (const char *)rows;
    return found && rows && table->stride;
}

bool structs_open(JavaVM *vm)
{
    Dl_info library;

    if (!dladdr((void *)(*vm)->GetEnv, &library))
        return false;
    libjvm = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return open_table(&fields, "Struct", "EntryTypeNameOffset", "EntryOffsetOffset") &&
           exported("Struct", "EntryFieldNameOffset", &field_name) &&
           exported("Struct", "EntryAddressOffset", &field_address) &&
           open_table(&types, "Type", "EntryTypeNameOffset", "EntrySizeOffset") &&
           open_table(&int_constants, "IntConstant", "EntryNameOffset", "EntryValueOffset") &&
           open_table(&long_constants, "LongConstant", "EntryNameOffset", "EntryValueOffset");
}

static uint64_t cell(const char *row, size_t column)
{
    uint64_t value;

    memcpy(&value, row + column, sizeof(value));
    return value;
}

static const char *text(const char *row, size_t column)
{
    return (const char *)cell(row, column);
}

static bool row_is(const struct table *table, const char *row, const char *wanted, size_t length)
{
    const char *name = text(row, table->name);
    size_t name_length;

    if (name[0] != wanted[0])
        return false;
    name_length = strlen(name);
    if (name_length > length || memcmp(name, wanted, name_length) != 0)
        return false;
    if (table != &fields)
        return name_length == length;
    name = text(row, field_name);
    return name && name_length + 2 + strlen(name) == length && memcmp(wanted + name_length, "::", 2) == 0 &&
           memcmp(wanted + name_length + 2, name, strlen(name)) == 0;
}

static const char *find(const struct table *table, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, "|");

        for (const char *row = table->rows; text(row, table->name); row += table->stride)
            if (row_is(table, row, names, length))
                return row;
        names += length + (names[length] == '|');
    }
    return NULL;
}

int32_t structs_offset(const char *names)
{
    const char *row = find(&fields, names);

    return row ? (int32_t)cell(row, fields.value) : -1;
}

uintptr_t structs_address(const char *names)
{
    const char *row = find(&fields, names);

    return row ? cell(row, field_address) : 0;
}

int32_t structs_size(const char *names)
{
    const char *row = find(&types, names);

    return row ? (int32_t)cell(row, types.value) : -1;
}

int64_t structs_constant(const char *name, int64_t otherwise)
{
    const char *row = find(&int_constants, name);
    int32_t value;

    if (row) {
        memcpy(&value, row + int_constants.value, sizeof(value));
        return value;
    }
    row = find(&long_constants, name);
    return row ? (int64_t)cell(row, long_constants.value) : otherwise;
}
