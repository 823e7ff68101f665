/*
 * An unwind table: for each address of one library's code, how to find the caller. The exporter writes it, and agents
 * map it. It is in host byte order:
 *
 *   struct unwind_header
 *   struct unwind_rule rules[rule_count]   each distinct rule once; rule 0 is UNWIND_NONE
 *   uint32_t index[blocks + 1]             for each block of code, how many entries lie before it
 *   uint32_t entries[entry_count]          by address: offset within its block << 16 | number of the rule from there on
 *
 * A table is only a cache. Its name carries the version, so releases that share a store leave each other's alone.
 */
#pragma once

#include "schema/library.h"

#define UNWIND_MAGIC "RINGRULE"
#define UNWIND_STORE_FOLDER "/.unwind"   /* after the store's path */
#define UNWIND_FALLBACK_FOLDER ".unwind" /* after the ring file's path */

enum {
    UNWIND_VERSION = 1,
    UNWIND_BLOCK_SHIFT = 9,
    UNWIND_MAX_RULES = 65536,
};

enum unwind_kind {
    UNWIND_NONE = 0,
    UNWIND_CALL = 1,
    UNWIND_SIGNAL = 2, /* the caller was interrupted, so its pc is not a return address */
    UNWIND_OUTERMOST = 3,
    UNWIND_BEYOND = 4, /* the way out needs a register that a walk does not have, so any guess would be wrong */
};

/* What an offset is counted from. */
enum unwind_base {
    UNWIND_UNSAVED = 0, /* nothing: the register still has the caller's value; for the pc, the link register */
    UNWIND_SP = 1,
    UNWIND_FP = 2,
    UNWIND_CFA = 3, /* the canonical frame address, which is the caller's sp */
};

struct unwind_rule {
    uint8_t kind;
    uint8_t cfa_base;
    uint8_t pc_base; /* with `pc_offset`, where the caller's pc is saved */
    uint8_t fp_base;
    int32_t cfa_offset;
    int16_t pc_offset;
    int16_t fp_offset;
    uint16_t cfa_is_saved; /* base and offset give where it is saved, as in a function that realigns the stack */
    int16_t cfa_addend;    /* to the saved value */
};

struct unwind_header {
    char magic[8];
    uint32_t version;
    uint32_t rule_count;
    uint32_t entry_count;
    uint32_t checksum; /* unwind_checksum() of all that follows the header */
    uint32_t reserved[2];
    struct library_key key;
};

_Static_assert(sizeof(struct unwind_rule) == 16 && sizeof(struct unwind_header) == 80, "stored format");

/* A mapped table. The geometry is a private, checked copy: nothing in the file can lead a reader outside it. */
struct unwind_table {
    uintptr_t rules, index, entries;
    uint32_t text_start, text_size;
    uint32_t rule_count, entry_count;
    void *mapping;
    size_t size;
};

/* Reads 32 bits of a table. The agent's does so under guard, as the file could be cut short while it is mapped. */
typedef uint32_t unwind_load(uintptr_t address);

static inline uint32_t unwind_plain_load(uintptr_t address)
{
    return *(const uint32_t *)address;
}

static inline uint32_t unwind_block_count(const struct library_key *key)
{
    return ((key->text_end - key->text_start) >> UNWIND_BLOCK_SHIFT) + 1;
}

uint32_t unwind_checksum(uintptr_t start, size_t size, unwind_load *load);

/* Writes the path of a library's table in the folder `base` + `folder`. Return: whether it fits. */
bool unwind_table_path(char *path, size_t size, const char *base, const char *folder, const struct library_key *key);

/*
 * unwind_table_map() - map the table at `path`, if it is whole, is this library's, and no other user can have written
 * it. Return: 0, -EPROTO if it is not, or another negative errno.
 */
int unwind_table_map(const char *path, const struct library_key *key, unwind_load *load, struct unwind_table *table);
void unwind_table_unmap(struct unwind_table *table);

/* Return: the number of the rule for an address in the library; 0 if there is none. Context: signal handler. */
static inline uint32_t unwind_table_find(const struct unwind_table *table, uint32_t address, unwind_load *load)
{
    const uint32_t offset = address - table->text_start;
    const uint32_t limit = (offset & ((1U << UNWIND_BLOCK_SHIFT) - 1)) << 16 | 0xffff;
    const uintptr_t block = table->index + (offset >> UNWIND_BLOCK_SHIFT) * sizeof(uint32_t);
    uint32_t low, high, number;

    if (offset >= table->text_size)
        return 0;
    low = load(block);
    high = load(block + sizeof(uint32_t));
    if (low > high || high > table->entry_count)
        return 0;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;

        if (load(table->entries + middle * sizeof(uint32_t)) <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    number = low ? load(table->entries + (low - 1) * sizeof(uint32_t)) & 0xffff : 0;
    return number < table->rule_count ? number : 0;
}

/* `number` comes from unwind_table_find(). Context: signal handler. */
static inline struct unwind_rule unwind_table_rule(const struct unwind_table *table, uint32_t number, unwind_load *load)
{
    const uintptr_t at = table->rules + number * sizeof(struct unwind_rule);
    const union {
        uint32_t words[4];
        struct unwind_rule rule;
    } copy = {{load(at), load(at + 4), load(at + 8), load(at + 12)}};

    return copy.rule;
}
