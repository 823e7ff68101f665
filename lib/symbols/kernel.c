#include "lib/symbols/kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/util/array.h"
#include "lib/util/buffer.h"
#include "lib/util/file.h"

enum {
    /* The list has no sizes. A longer way to the next symbol is a hole, where a module may have been loaded since. */
    MAX_FUNCTION_SIZE = 64 * 1024,
    /* Symbols of each processor's own data are listed first, from address 0. */
    MAX_ZERO_ADDRESSES = 64,
};

struct kernel_entry {
    uint64_t start;
    uint64_t name; /* offset in the names; 0 for what is not a function, and only ends the one before it */
};

typedef ARRAY(struct kernel_entry) kernel_entries;

/* The mapping holds the sorted entries, then the names. */
struct kernel_symbols {
    void *mapping;
    size_t size, count;
};

/* A line is "ADDRESS TYPE NAME", and for a module a tab and its name. */
static bool parse(FILE *list, kernel_entries *entries, struct buffer *names)
{
    size_t capacity = 0, zeros = 0;
    char *line = NULL, *rest;

    buffer_append_byte(names, 0);
    while (zeros < MAX_ZERO_ADDRESSES && !names->failed && getline(&line, &capacity, list) > 0) {
        const uint64_t start = strtoull(line, &rest, 16);
        struct kernel_entry *entry;

        zeros += !start;
        if (!start || strlen(rest) < 4)
            continue;
        entry = array_push(entries);
        if (!entry) {
            names->failed = true;
            break;
        }
        entry->start = start;
        if (!strchr("tTwW", rest[1]))
            continue;
        entry->name = names->size;
        buffer_append(names, rest + 3, strcspn(rest + 3, "\t\n"));
        buffer_append_byte(names, 0);
    }
    free(line);
    return entries->count && !names->failed;
}

static int compare_entries(const void *left, const void *right)
{
    const struct kernel_entry *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

static void *map_copy(int fd, const kernel_entries *entries, const struct buffer *names)
{
    const size_t size = entries->count * sizeof(struct kernel_entry);
    void *mapping = MAP_FAILED;

    if (fd < 0)
        return MAP_FAILED;
    if (file_write_all(fd, entries->items, size) == 0 && file_write_all(fd, names->data, names->size) == 0)
        mapping = mmap(NULL, size + names->size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return mapping;
}

struct kernel_symbols *kernel_symbols_new(const char *path)
{
    struct kernel_symbols *symbols = NULL;
    FILE *list = fopen(path, "re");
    kernel_entries entries = {0};
    struct buffer names = {0};

    if (!list)
        return NULL;
    if (parse(list, &entries, &names) && (symbols = malloc(sizeof(*symbols)))) {
        qsort(entries.items, entries.count, sizeof(struct kernel_entry), compare_entries);
        symbols->count = entries.count;
        symbols->size = entries.count * sizeof(struct kernel_entry) + names.size;
        symbols->mapping = map_copy(open(P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), &entries, &names);
        if (symbols->mapping == MAP_FAILED)
            symbols->mapping = map_copy(memfd_create("ringprof-kallsyms", MFD_CLOEXEC), &entries, &names);
        if (symbols->mapping == MAP_FAILED) {
            free(symbols);
            symbols = NULL;
        }
    }
    fclose(list);
    free(entries.items);
    buffer_release(&names);
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (symbols)
        munmap(symbols->mapping, symbols->size);
    free(symbols);
}

static int compare_with_range(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct kernel_entry *entry = element;

    return address < entry[0].start ? -1 : address >= entry[1].start;
}

const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct kernel_entry *entries = symbols->mapping;
    const struct kernel_entry *found =
        bsearch(&address, entries, symbols->count - 1, sizeof(*entries), compare_with_range);

    if (!found || !found->name || found[1].start - found[0].start > MAX_FUNCTION_SIZE)
        return NULL;
    return (const char *)(entries + symbols->count) + found->name;
}

void kernel_symbols_rest(const struct kernel_symbols *symbols)
{
    madvise(symbols->mapping, symbols->size, MADV_DONTNEED);
}
