#include "lib/symbols/functions.h"

#include <demangle.h>
#include <stdlib.h>
#include <string.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/plt.h"
#include "lib/util/array.h"
#include "lib/util/text.h"

enum {
    MAX_ALIASES = 16,
    MAX_SYMBOLS = INT32_MAX,
};

struct entry {
    uint32_t start;
    uint32_t symbol : 31;
    uint32_t table : 1;
};

struct symbol_table {
    const struct binary *file;
    const Elf64_Shdr *section;
};

struct functions {
    struct binary *library, *debug_file;
    struct symbol_table tables[2];
    unsigned table_count;
    struct plt plt;
    ARRAY(struct entry) entries;
    bool failed;
};

static bool is_function(const Elf64_Sym *symbol)
{
    const unsigned type = ELF64_ST_TYPE(symbol->st_info);

    /* Hand-written assembly often leaves the type out. */
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_shndx != SHN_ABS && symbol->st_size && (symbol->st_value | symbol->st_size) <= UINT32_MAX;
}

static bool add_symbol(void *context, const void *record, size_t index)
{
    struct functions *functions = context;
    const Elf64_Sym *symbol = record;
    struct entry *entry;

    if (!is_function(symbol))
        return true;
    entry = array_push(&functions->entries);
    functions->failed |= !entry;
    if (entry)
        *entry = (struct entry){(uint32_t)symbol->st_value, index & MAX_SYMBOLS, functions->table_count & 1};
    return entry && index < MAX_SYMBOLS;
}

static bool add_table(struct functions *functions, const struct binary *file, const char *name)
{
    const Elf64_Shdr *section = file ? binary_section(file, name) : NULL;

    if (!section)
        return false;
    binary_each_record(file, section, sizeof(Elf64_Sym), add_symbol, functions);
    functions->tables[functions->table_count++] = (struct symbol_table){file, section};
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    /* Exported symbols come last in a table, and are the aliases that matter most. */
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->symbol, b->symbol);
}

struct functions *functions_new(struct binary *library, const char *path, const char *debug_root)
{
    struct functions *functions = library ? calloc(1, sizeof(*functions)) : NULL;

    if (!functions) {
        binary_free(library);
        return NULL;
    }
    functions->library = library;
    functions->plt = plt_of(library);
    if (!add_table(functions, library, ".symtab")) {
        functions->debug_file = debug_file_find(library, path, debug_root);
        if (!functions->debug_file) {
            functions->debug_file = debug_file_unpack(library);
            add_table(functions, library, ".dynsym");
        }
        add_table(functions, functions->debug_file, ".symtab");
    }
    if (functions->failed) {
        functions_free(functions);
        return NULL;
    }
    if (functions->entries.count)
        qsort(functions->entries.items, functions->entries.count, sizeof(struct entry), compare_entries);
    return functions;
}

void functions_free(struct functions *functions)
{
    if (!functions)
        return;
    binary_free(functions->library);
    binary_free(functions->debug_file);
    free(functions->entries.items);
    free(functions);
}

bool functions_are_stale(const struct functions *functions)
{
    return binary_was_overwritten(functions->library) ||
           (functions->debug_file && binary_was_overwritten(functions->debug_file));
}

static size_t entries_up_to(const struct functions *functions, uint32_t address)
{
    size_t low = 0, high = functions->entries.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (functions->entries.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool functions_find(const struct functions *functions, uint32_t address, uint32_t *start)
{
    struct plt_stub stub;
    size_t count;

    if (plt_find_stub(&functions->plt, address, &stub)) {
        *start = (uint32_t)stub.address;
        return true;
    }
    count = entries_up_to(functions, address);
    if (count)
        *start = functions->entries.items[count - 1].start;
    return count > 0;
}

static void append_piece(const char *piece, size_t size, void *out)
{
    buffer_append(out, piece, size);
}

bool functions_demangle(struct buffer *out, const char *symbol)
{
    const size_t before = out->size;
    const bool demangled = cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append_piece, out);

    if (!demangled)
        out->size = before;
    return demangled;
}

static void append_demangled(struct buffer *out, const char *name)
{
    if (!functions_demangle(out, name))
        buffer_append_text(out, name);
}

/* Of a function's aliases, the one that people know is exported, plain and short: malloc, not __GI___libc_malloc. */
static size_t obscurity(const Elf64_Sym *symbol, const char *name)
{
    const size_t is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;

    /* Under its plain name, a function of the vDSO would look like the one in libc that calls it. */
    if (text_starts_with(name, "__vdso_"))
        return 0;
    return (is_local * BINARY_MAX_NAME + strspn(name, "_")) * BINARY_MAX_NAME + strlen(name);
}

static uint32_t read_best_alias(const struct functions *functions, uint32_t start, char best[BINARY_MAX_NAME])
{
    const size_t count = entries_up_to(functions, start);
    size_t lowest = SIZE_MAX;
    uint32_t size = 0;

    for (size_t i = 1; i <= count && i <= MAX_ALIASES && functions->entries.items[count - i].start == start; i++) {
        const struct entry *entry = &functions->entries.items[count - i];
        const struct symbol_table *table = &functions->tables[entry->table];
        char name[BINARY_MAX_NAME];
        Elf64_Sym symbol;

        if (!binary_symbol(table->file, table->section, entry->symbol, &symbol, name) ||
            obscurity(&symbol, name) >= lowest)
            continue;
        lowest = obscurity(&symbol, name);
        size = (uint32_t)symbol.st_size;
        memcpy(best, name, strlen(name) + 1);
    }
    return size;
}

uint32_t functions_read(const struct functions *functions, uint32_t start, struct buffer *name)
{
    char mangled[BINARY_MAX_NAME];
    struct plt_stub stub;
    uint32_t size;

    if (functions_are_stale(functions))
        return 0;
    if (plt_find_stub(&functions->plt, start, &stub)) {
        if (!plt_target(functions->library, &stub, mangled))
            return 0;
        append_demangled(name, mangled);
        buffer_append_text(name, "@plt");
        return (uint32_t)stub.size;
    }
    size = read_best_alias(functions, start, mangled);
    if (size)
        append_demangled(name, mangled);
    return size;
}

bool functions_is_clone(const char *suffix)
{
    return (text_starts_with(suffix, ".isra.") || text_starts_with(suffix, ".constprop.") ||
            text_starts_with(suffix, ".lto_priv.")) &&
           !strstr(suffix, ".cold");
}

void functions_each(const struct functions *functions, functions_visitor *visit, void *context)
{
    struct buffer name = {0};

    for (size_t i = 0; i < functions->entries.count; i++) {
        const struct entry *entry = &functions->entries.items[i];
        const struct symbol_table *table = &functions->tables[entry->table];
        char mangled[BINARY_MAX_NAME];
        Elf64_Sym symbol;

        if (!binary_symbol(table->file, table->section, entry->symbol, &symbol, mangled))
            continue;

        char *suffix = mangled + strcspn(mangled, ".");

        if (*suffix && !functions_is_clone(suffix))
            continue;
        *suffix = '\0';
        name.size = 0;
        append_demangled(&name, mangled);
        visit(context, buffer_text(&name), mangled, ELF64_ST_BIND(symbol.st_info) != STB_LOCAL);
    }
    buffer_release(&name);
}
