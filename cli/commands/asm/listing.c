#include "cli/commands/asm/listing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"

/* What is known of a byte. */
enum mark {
    KEPT = 1,
    START = 2,   /* of an instruction, for certain */
    LABEL = 4,   /* a decoded jump leads here */
    DECODED = 8, /* it is on a line */
};

struct map {
    const struct routine *routine;
    struct decoder *decoder;
    uint8_t *bytes, *marks; /* the routine's size, and one more */
    ARRAY(uint32_t) starts; /* not yet decoded from */
    listing *lines;
    bool failed;
};

bool line_stays_within(const struct line *line, const struct routine *routine, uint32_t *offset)
{
    *offset = (uint32_t)(line->instruction.target - routine->address);
    return line->instruction.target && line->instruction.target - routine->address < routine->size;
}

static void add_start(struct map *map, uint32_t offset)
{
    if (offset >= map->routine->size || (map->marks[offset] & START))
        return;
    uint32_t *slot = array_push(&map->starts);
    if (slot)
        *slot = offset;
    map->failed |= !slot;
    map->marks[offset] |= START;
}

static void fill_map(struct map *map)
{
    const struct routine *routine = map->routine;
    for (const struct spot *spot = routine->spots; spot < routine->spots + routine->spot_count; spot++) {
        for (uint32_t i = 0; i < spot->byte_count && spot->offset + i < routine->size; i++) {
            map->bytes[spot->offset + i] = spot->bytes[i];
            map->marks[spot->offset + i] |= KEPT;
        }
        if (spot->hits.samples || spot->ends_scope)
            add_start(map, spot->offset);
    }
    if (routine->compile_id)
        add_start(map, 0);
    add_start(map, routine->entry);
}

static struct line *add_line(struct map *map, uint32_t offset, const struct instruction *instruction)
{
    struct line *line = array_push(map->lines);
    map->failed |= !line;
    if (!line)
        return NULL;
    *line = (struct line){.offset = offset, .instruction = *instruction};
    memcpy(line->bytes, map->bytes + offset, instruction->size);
    return line;
}

/* Return: false if it covers the start of another, so that it, or one before it, is no instruction at all. */
static bool read_instruction(const struct map *map, uint32_t offset, struct instruction *instruction)
{
    uint32_t size = 0;
    while (size < LINE_BYTES && (map->marks[offset + size] & KEPT))
        size++;
    decoder_read(map->decoder, map->bytes + offset, size, map->routine->address + offset, instruction);
    for (uint32_t i = 1; i < instruction->size; i++) {
        if (map->marks[offset + i] & (START | DECODED))
            return false;
    }
    return true;
}

static void accept_lines(struct map *map, size_t first)
{
    for (size_t i = first; i < map->lines->count; i++) {
        const struct line *line = &map->lines->items[i];
        uint32_t target;
        for (uint32_t j = 0; j < line->instruction.size; j++)
            map->marks[line->offset + j] |= DECODED;
        if (line_stays_within(line, map->routine, &target)) {
            add_start(map, target);
            map->marks[target] |= LABEL;
        }
    }
}

/* Decodes as far as the next known start, or a jump. Padding must be all nops, and end exactly at such a start. */
static void decode_run(struct map *map, uint32_t offset, bool is_padding)
{
    const size_t first = map->lines->count;
    struct instruction instruction;
    bool sound = true;
    while ((map->marks[offset] & (KEPT | DECODED)) == KEPT) {
        sound =
            read_instruction(map, offset, &instruction) && (!is_padding || text_starts_with(instruction.text, "nop"));
        if (!sound || !instruction.size || !add_line(map, offset, &instruction))
            break;
        offset += instruction.size;
        if ((map->marks[offset] & START) || !instruction_goes_on(&instruction))
            break;
    }
    if (sound && (!is_padding || (map->marks[offset] & START)))
        accept_lines(map, first);
    else
        map->lines->count = first;
}

/* What else follows a jump may be a table, or the rest of an instruction that the JVM wrote the jump over. */
static void decode_padding(struct map *map)
{
    for (size_t i = 0, count = map->lines->count; i < count; i++) {
        const struct line *line = &map->lines->items[i];
        if (!instruction_goes_on(&line->instruction))
            decode_run(map, line->offset + line->instruction.size, true);
    }
}

static void add_undecoded(struct map *map)
{
    for (uint32_t offset = 0; offset < map->routine->size;) {
        struct instruction bytes = {0};
        while (bytes.size < LINE_BYTES && (map->marks[offset + bytes.size] & (KEPT | DECODED)) == KEPT &&
               !(bytes.size && (map->marks[offset + bytes.size] & START)))
            bytes.size++;
        if (bytes.size)
            add_line(map, offset, &bytes);
        offset += bytes.size ? bytes.size : 1;
    }
}

static int compare_lines(const void *left, const void *right)
{
    return COMPARE(((const struct line *)left)->offset, ((const struct line *)right)->offset);
}

/* A call can have been patched between the copy that gave its bytes and the one that gave its target. */
static bool target_fits(const struct line *line, const struct routine *routine, const struct target *target)
{
    uint32_t trampoline;
    return *line->instruction.text && (!line->instruction.target || line->instruction.target == target->address ||
                                       line_stays_within(line, routine, &trampoline));
}

static void annotate(const struct map *map, bool raw)
{
    const struct routine *routine = map->routine;
    const struct spot *end = routine->spots + routine->spot_count;
    const struct spot *spot = routine->spots;
    const struct spot *scope = routine->spots;
    bool reached = false; /* whether the line before is run, rather than data or padding after a jump */
    for (size_t i = 0; i < map->lines->count; i++) {
        struct line *line = &map->lines->items[i];
        const bool runs_on = reached && line_follows(line, line - 1) && instruction_goes_on(&line[-1].instruction);
        reached = runs_on || (map->marks[line->offset] & START);
        line->has_label = map->marks[line->offset] & LABEL;
        while (scope < end && (scope->offset <= line->offset || !scope->ends_scope))
            scope++;
        if (scope < end && scope->scope_start <= line->offset)
            line->chain = scope->chain;
        while (spot < end && spot->offset < line->offset)
            spot++;
        if (spot == end || spot->offset != line->offset)
            continue;
        if (target_fits(line, routine, &spot->target))
            line->target = spot->target;
        const bool shifts = !raw && runs_on && !line->has_label && line->offset != routine->entry;
        hits_add(shifts ? &line[-1].hits : &line->hits, spot->hits);
    }
}

int listing_make(const struct routine *routine, struct decoder *decoder, bool raw, listing *lines)
{
    struct map map = {.routine = routine, .decoder = decoder, .bytes = calloc(2, routine->size + 1), .lines = lines};
    lines->count = 0;
    if (!map.bytes)
        return -ENOMEM;
    map.marks = map.bytes + routine->size + 1;
    fill_map(&map);
    while (map.starts.count && !map.failed)
        decode_run(&map, map.starts.items[--map.starts.count], false);
    decode_padding(&map);
    add_undecoded(&map);
    if (lines->count)
        qsort(lines->items, lines->count, sizeof(*lines->items), compare_lines);
    annotate(&map, raw);
    free(map.bytes);
    free(map.starts.items);
    return map.failed ? -ENOMEM : 0;
}
