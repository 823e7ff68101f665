#include "lib/drain/scrub.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conf/conf.h"
#include "lib/drain/vetted.h"
#include "lib/formats/jfr/chunk.h"
#include "lib/formats/jfr/output.h"
#include "ring/bridge.h"

struct scrubber {
    struct jfr_chunk chunk;
    struct jfr_header header;
    const struct jfr_type *string; /* java.lang.String */
    bool *is_private;              /* for each type */
    const char *keep;
    const char *unvetted;
    struct intern used; /* keys of pooled strings */
    struct buffer *out;
    struct buffer pools, entries; /* of the checkpoint in hand */
    size_t last_checkpoint, metadata;
};

static void append_range(struct buffer *out, const uint8_t *from, const uint8_t *to)
{
    buffer_append(out, from, (size_t)(to - from));
}

static void note_string(struct scrubber *scrubber, uint64_t key)
{
    (void)intern_add(&scrubber->used, &key, sizeof(key));
}

/* Moves past a value, and notes the pooled strings that it uses. */
static void walk_value(struct scrubber *scrubber, struct jfr_input *in, const struct jfr_type *type, unsigned depth)
{
    uint64_t key;

    if (type->encoding == ENCODED_STRING) {
        if (jfr_get_string(in, NULL, &key))
            note_string(scrubber, key);
        return;
    }
    if (type->encoding != ENCODED_STRUCT || !type->field_count || depth > JFR_MAX_NESTING) {
        (void)jfr_get_value(in, type->encoding, type, depth);
        return;
    }
    for (size_t i = 0; i < type->field_count && !in->failed; i++) {
        const struct jfr_field *field = &type->fields[i];

        for (size_t left = field->array ? jfr_get_count(in) : 1; left > 0 && !in->failed; left--) {
            if (!field->pooled)
                walk_value(scrubber, in, field->type, depth + 1);
            else if (field->type == scrubber->string)
                note_string(scrubber, jfr_get_varint(in));
            else
                (void)jfr_get_varint(in);
        }
    }
}

/* An event of a type that the chunk does not declare cannot be judged. */
static bool is_kept(const struct scrubber *scrubber, const struct jfr_type *type)
{
    return type && !scrubber->is_private[type - scrubber->chunk.metadata.types.items];
}

static bool is_unvetted(const struct scrubber *scrubber, const struct jfr_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].type == scrubber->string)
            return !bridge_text_is_vetted(type->name) && !conf_lists(scrubber->keep, type->name, strlen(type->name));
    return false;
}

/* Return: whether any entry is left. */
static bool filter_pool(struct scrubber *scrubber, struct jfr_input *in)
{
    const struct jfr_type *type = jfr_type_by_id(&scrubber->chunk.metadata, jfr_get_varint(in));
    size_t kept = 0;

    if (!type)
        return jfr_input_fail(in);
    scrubber->entries.size = 0;
    for (size_t left = jfr_get_count(in); left > 0 && !in->failed; left--) {
        const uint8_t *entry = in->next;
        const uint64_t key = jfr_get_varint(in);

        walk_value(scrubber, in, type, 0);
        if (type != scrubber->string || intern_find(&scrubber->used, &key, sizeof(key))) {
            append_range(&scrubber->entries, entry, in->next);
            kept++;
        }
    }
    /* The JDK refuses an empty pool. A copy of the header, which only streaming uses, would now be wrong. */
    if (!kept || strcmp(type->name, "jdk.types.ChunkHeader") == 0)
        return false;
    jfr_put_varint(&scrubber->pools, type->id);
    jfr_put_varint(&scrubber->pools, kept);
    buffer_append(&scrubber->pools, scrubber->entries.data, scrubber->entries.size);
    return true;
}

static void copy_checkpoint(struct scrubber *scrubber, struct jfr_input *in)
{
    struct buffer *out = scrubber->out;
    const size_t start = jfr_begin_block(out, JFR_BLOCK_CHECKPOINT);
    size_t kept = 0;

    jfr_put_varint(out, jfr_get_varint(in)); /* time */
    jfr_put_varint(out, jfr_get_varint(in)); /* duration */
    (void)jfr_get_varint(in);
    jfr_put_long(out, scrubber->last_checkpoint ? (int64_t)scrubber->last_checkpoint - (int64_t)start : 0);
    buffer_append_byte(out, (uint8_t)jfr_get_fixed(in, 1)); /* kind */
    scrubber->pools.size = 0;
    for (size_t left = jfr_get_count(in); left > 0 && !in->failed; left--)
        kept += filter_pool(scrubber, in);
    if (in->failed)
        jfr_chunk_fail(&scrubber->chunk, -EBADMSG, "a constant pool is damaged");
    jfr_put_varint(out, kept);
    buffer_append(out, scrubber->pools.data, scrubber->pools.size);
    jfr_end_block(out, start);
    scrubber->last_checkpoint = start;
}

static void copy_records(struct scrubber *scrubber)
{
    struct jfr_chunk *chunk = &scrubber->chunk;
    struct buffer *out = scrubber->out;

    out->size = scrubber->last_checkpoint = 0;
    buffer_append(out, &scrubber->header, sizeof(scrubber->header));
    for (size_t offset = sizeof(struct jfr_header); offset < chunk->size && !chunk->error;) {
        const size_t start = offset;
        struct jfr_input in;
        const uint64_t id = jfr_next_record(chunk, &offset, &in);
        const struct jfr_type *type = id > JFR_BLOCK_CHECKPOINT ? jfr_type_by_id(&chunk->metadata, id) : NULL;

        if (id == JFR_BLOCK_CHECKPOINT) {
            copy_checkpoint(scrubber, &in);
        } else if (start == be64toh(scrubber->header.metadata)) {
            /* It supersedes those of earlier flushes. */
            scrubber->metadata = out->size;
            append_range(out, chunk->data + start, chunk->data + offset);
        } else if (is_kept(scrubber, type)) {
            walk_value(scrubber, &in, type, 0);
            append_range(out, chunk->data + start, chunk->data + offset);
        } else if (type && !ring_bridge_is_private(type->name)) {
            scrubber->unvetted = type->name;
        }
    }
}

static int rewrite(struct scrubber *scrubber)
{
    const struct jfr_metadata *metadata = &scrubber->chunk.metadata;
    struct jfr_header *header = &scrubber->header;

    scrubber->string = jfr_type_by_name(metadata, "java.lang.String");
    scrubber->is_private = calloc(metadata->types.count + 1, sizeof(bool));
    if (!scrubber->is_private)
        return jfr_chunk_fail(&scrubber->chunk, -ENOMEM, NULL);
    for (size_t i = 0; i < metadata->types.count; i++)
        scrubber->is_private[i] =
            ring_bridge_is_private(metadata->types.items[i].name) || is_unvetted(scrubber, &metadata->types.items[i]);
    copy_records(scrubber);
    /* A pool may come before the events that use it, so the first pass only found out which strings stay. */
    if (scrubber->used.count)
        copy_records(scrubber);
    if (scrubber->out->failed || scrubber->pools.failed || scrubber->entries.failed || scrubber->used.failed)
        return jfr_chunk_fail(&scrubber->chunk, -ENOMEM, NULL);
    if (scrubber->chunk.error || !scrubber->last_checkpoint || !scrubber->metadata)
        return jfr_chunk_fail(&scrubber->chunk, -EBADMSG, "it has no constants or no metadata");
    header->size = htobe64(scrubber->out->size);
    header->last_checkpoint = htobe64(scrubber->last_checkpoint);
    header->metadata = htobe64(scrubber->metadata);
    header->state = 0;
    memcpy(scrubber->out->data, header, sizeof(*header));
    return 0;
}

int scrub_chunk(const uint8_t *data, size_t size, const char *keep, struct buffer *out, struct scrub_result *result)
{
    struct scrubber scrubber = {.keep = keep, .unvetted = "", .out = out};

    *result = (struct scrub_result){.failure = "it is empty"};
    if (size >= sizeof(scrubber.header))
        memcpy(&scrubber.header, data, sizeof(scrubber.header));
    if (!scrubber.header.metadata)
        return -ENODATA;

    int err = jfr_chunk_open(&scrubber.chunk, data, size);

    if (!err)
        err = rewrite(&scrubber);
    *result = (struct scrub_result){scrubber.chunk.start, scrubber.chunk.duration, scrubber.chunk.failure, ""};
    (void)snprintf(result->unvetted, sizeof(result->unvetted), "%s", scrubber.unvetted);
    jfr_chunk_close(&scrubber.chunk);
    free(scrubber.is_private);
    intern_release(&scrubber.used);
    buffer_release(&scrubber.pools);
    buffer_release(&scrubber.entries);
    return err;
}
