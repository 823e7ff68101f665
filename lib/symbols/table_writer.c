#include "lib/symbols/table_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/symbols/processor.h"
#include "lib/util/intern.h"

struct table_writer {
    struct library_key key;
    struct intern rules; /* the id is the rule's number */
    struct buffer index, entries;
    uint64_t end; /* of the last range */
    uint32_t last_rule;
};

struct table_writer *table_writer_new(const struct library_key *key)
{
    struct table_writer *writer = calloc(1, sizeof(*writer));

    if (writer) {
        writer->key = *key;
        writer->end = key->text_start;
    }
    return writer;
}

void table_writer_free(struct table_writer *writer)
{
    if (!writer)
        return;
    intern_release(&writer->rules);
    buffer_release(&writer->index);
    buffer_release(&writer->entries);
    free(writer);
}

static uint32_t entry_count(const struct table_writer *writer)
{
    return (uint32_t)(writer->entries.size / sizeof(uint32_t));
}

static void index_through(struct table_writer *writer, uint32_t block)
{
    const uint32_t before = entry_count(writer);

    while (writer->index.size / sizeof(before) <= block && !writer->index.failed)
        buffer_append(&writer->index, &before, sizeof(before));
}

static void change_rule(struct table_writer *writer, uint64_t address, uint32_t number)
{
    const uint32_t offset = (uint32_t)address - writer->key.text_start;
    const uint32_t entry = (offset & ((1U << UNWIND_BLOCK_SHIFT) - 1)) << 16 | number;

    if (number == writer->last_rule)
        return;
    index_through(writer, offset >> UNWIND_BLOCK_SHIFT);
    buffer_append(&writer->entries, &entry, sizeof(entry));
    writer->last_rule = number;
}

static uint32_t number_of(struct table_writer *writer, const struct unwind_rule *rule)
{
    if (rule->kind == UNWIND_NONE)
        return 0;
    if (writer->rules.count + 1 < UNWIND_MAX_RULES)
        return intern_add(&writer->rules, rule, sizeof(*rule));
    return intern_find(&writer->rules, rule, sizeof(*rule));
}

void table_writer_add(struct table_writer *writer, uint64_t start, uint64_t end, const struct unwind_rule *rule)
{
    start = start > writer->end ? start : writer->end;
    end = end < writer->key.text_end ? end : writer->key.text_end;
    if (start >= end)
        return;
    if (start > writer->end && !processor_is_padding(writer->end, start))
        change_rule(writer, writer->end, 0);
    change_rule(writer, start, number_of(writer, rule));
    writer->end = end;
}

int table_writer_finish(struct table_writer *writer, struct buffer *out)
{
    struct unwind_header header = {.version = UNWIND_VERSION, .key = writer->key};
    const struct unwind_rule none = {0};

    change_rule(writer, writer->end, 0);
    index_through(writer, unwind_block_count(&writer->key));
    if (writer->rules.failed || writer->index.failed || writer->entries.failed)
        return -ENOMEM;

    buffer_append(out, &header, sizeof(header));
    buffer_append(out, &none, sizeof(none));
    for (uint32_t number = 1; number <= writer->rules.count; number++)
        buffer_append(out, intern_key(&writer->rules, number), sizeof(none));
    buffer_append(out, writer->index.data, writer->index.size);
    buffer_append(out, writer->entries.data, writer->entries.size);
    if (out->failed)
        return -ENOMEM;

    memcpy(header.magic, UNWIND_MAGIC, sizeof(header.magic));
    header.rule_count = writer->rules.count + 1;
    header.entry_count = entry_count(writer);
    header.checksum =
        unwind_checksum((uintptr_t)out->data + sizeof(header), out->size - sizeof(header), unwind_plain_load);
    memcpy(out->data, &header, sizeof(header));
    return 0;
}
