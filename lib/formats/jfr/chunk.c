#include "lib/formats/jfr/chunk.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/formats/jfr/reader.h"

int jfr_chunk_fail(struct jfr_chunk *chunk, int error, const char *failure)
{
    if (!chunk->error) {
        chunk->error = error;
        chunk->failure = error == -ENOMEM ? "there is not enough memory" : failure;
    }
    return chunk->error;
}

struct jfr_input jfr_input_at(const struct jfr_chunk *chunk, uint64_t offset)
{
    const uint8_t *end = chunk->data + chunk->size;
    return (struct jfr_input){.next = offset < chunk->size ? chunk->data + offset : end, .end = end};
}

/* Stacks are most of a chunk, and are skipped once to find where each starts. */
static void skip_varints(struct jfr_input *in, uint64_t count)
{
    const uint64_t high_bits = 0x8080808080808080;
    while (count >= 8 && jfr_left(in) >= 8) {
        uint64_t word;
        memcpy(&word, in->next, sizeof(word));
        uint64_t last_bytes = ~le64toh(word) & high_bits;
        if (last_bytes) {
            in->next += 8 - __builtin_clzll(last_bytes) / 8;
            count -= (last_bytes >> 7) * (high_bits >> 7) >> 56;
        } else {
            jfr_get_varint(in);
            count--;
        }
    }
    for (; count > 0 && !in->failed; count--)
        jfr_get_varint(in);
}

static void skip_field(struct jfr_input *in, const struct jfr_field *field, unsigned depth);

uint64_t jfr_get_value(struct jfr_input *in, enum jfr_encoding encoding, const struct jfr_type *type, unsigned depth)
{
    uint64_t key;
    switch (encoding) {
    case ENCODED_VARINT:
    case ENCODED_INT:
        return jfr_get_varint(in);
    case ENCODED_BYTE:
        return jfr_get_fixed(in, 1);
    case ENCODED_FLOAT:
        return jfr_get_fixed(in, sizeof(float));
    case ENCODED_DOUBLE:
        return jfr_get_fixed(in, sizeof(double));
    case ENCODED_STRING:
        jfr_get_string(in, NULL, &key);
        return 0;
    default:
        if (depth > JFR_MAX_NESTING || !type->field_count)
            return jfr_input_fail(in);
        for (size_t i = 0; i < type->field_count && !in->failed; i++)
            skip_field(in, &type->fields[i], depth + 1);
        return 0;
    }
}

static void skip_field(struct jfr_input *in, const struct jfr_field *field, unsigned depth)
{
    size_t count = field->array ? jfr_get_count(in) : 1;
    if (field->encoding == ENCODED_STRUCT && field->type->only_varints) {
        skip_varints(in, (uint64_t)count * field->type->field_count);
        return;
    }
    for (; count > 0 && !in->failed; count--)
        jfr_get_value(in, field->encoding, field->type, depth);
}

static bool is_number(const struct jfr_field *field)
{
    return !field->array && field->encoding < ENCODED_STRING;
}

void jfr_read_fields(struct jfr_chunk *chunk, struct jfr_input *in, const struct jfr_type *type,
                     struct jfr_fields *item)
{
    item->type = type;
    size_t count = type->field_count < JFR_KEPT_FIELDS ? type->field_count : JFR_KEPT_FIELDS;
    for (size_t i = 0; i < count; i++) {
        const struct jfr_field *field = &type->fields[i];
        if (type->only_varints) {
            item->raw[i] = jfr_get_varint(in);
        } else if (is_number(field)) {
            item->raw[i] = jfr_get_value(in, field->encoding, field->type, 0);
        } else {
            item->raw[i] = (uint64_t)(in->next - chunk->data);
            skip_field(in, field, 0);
        }
    }
    for (size_t i = count; i < type->field_count && !in->failed; i++)
        skip_field(in, &type->fields[i], 0);
    if (in->failed)
        jfr_chunk_fail(chunk, -EBADMSG, "a record does not match its type");
}

uint64_t jfr_next_record(struct jfr_chunk *chunk, size_t *offset, struct jfr_input *body)
{
    *body = jfr_input_at(chunk, *offset);
    size_t available = jfr_left(body);
    const uint8_t *start = body->next;
    uint64_t size = jfr_get_varint(body);
    uint64_t type = jfr_get_varint(body);
    if (body->failed || size > available || size < (size_t)(body->next - start)) {
        jfr_chunk_fail(chunk, -EBADMSG, "a record has an impossible size");
        return JFR_BLOCK_METADATA;
    }
    body->end = start + size;
    *offset += size;
    return type;
}

const struct jfr_type *jfr_next_event(struct jfr_chunk *chunk, size_t *offset, struct jfr_input *fields)
{
    if (*offset == 0)
        *offset = sizeof(struct jfr_header);
    while (*offset < chunk->size && !chunk->error) {
        uint64_t id = jfr_next_record(chunk, offset, fields);
        const struct jfr_type *type = id > JFR_BLOCK_CHECKPOINT ? jfr_type_by_id(&chunk->metadata, id) : NULL;
        if (type)
            return type;
    }
    return NULL;
}

/*
 * The key's slot, or else the free one where it belongs; or if the pool is not hashed, perhaps another key's.
 * The table's address keeps a file from choosing collisions.
 */
static struct jfr_constant *find_slot(const struct jfr_pool *pool, uint64_t key)
{
    size_t mask = ((size_t)1 << pool->bits) - 1;
    if (!pool->is_hashed)
        return &pool->slots[key & mask];
    size_t i = (key ^ (uintptr_t)pool->slots << 12) * 0x9e3779b97f4a7c15 >> (64 - pool->bits);
    while (pool->slots[i].offset && pool->slots[i].key != key)
        i = (i + 1) & mask;
    return &pool->slots[i];
}

struct jfr_constant *jfr_find_constant(const struct jfr_chunk *chunk, const struct jfr_type *type, uint64_t key)
{
    const struct jfr_pool *pool = type ? &chunk->pools[type - chunk->metadata.types.items] : NULL;
    struct jfr_constant *slot = pool && pool->slots ? find_slot(pool, key) : NULL;
    return slot && slot->offset && slot->key == key ? slot : NULL;
}

static bool move_pool(struct jfr_pool *pool, unsigned bits, bool is_hashed)
{
    struct jfr_pool moved = {calloc((size_t)1 << bits, sizeof(*moved.slots)), bits, pool->count, is_hashed};
    if (!moved.slots)
        return false;
    for (size_t i = 0; pool->slots && i < (size_t)1 << pool->bits; i++) {
        if (pool->slots[i].offset)
            *find_slot(&moved, pool->slots[i].key) = pool->slots[i];
    }
    free(pool->slots);
    *pool = moved;
    return true;
}

/* A third of the slots stay free. */
static bool make_room(struct jfr_pool *pool, size_t extra)
{
    size_t needed = pool->count + extra;
    unsigned bits = pool->bits ? pool->bits : 1;
    while ((size_t)1 << bits <= needed + needed / 2)
        bits++;
    return bits == pool->bits || move_pool(pool, bits, pool->is_hashed);
}

static void index_pool(struct jfr_chunk *chunk, struct jfr_input *in)
{
    const struct jfr_type *type = jfr_type_by_id(&chunk->metadata, jfr_get_varint(in));
    if (!type) {
        jfr_input_fail(in);
        return;
    }
    struct jfr_pool *pool = &chunk->pools[type - chunk->metadata.types.items];
    size_t left = jfr_get_count(in);
    if (chunk->constant_count + left > JFR_MAX_CONSTANTS)
        jfr_chunk_fail(chunk, -EFBIG, "a chunk has too many constants");
    else if (!make_room(pool, left))
        jfr_chunk_fail(chunk, -ENOMEM, NULL);
    for (; left > 0 && !in->failed && !chunk->error; left--) {
        uint64_t key = jfr_get_varint(in);
        struct jfr_constant *constant = find_slot(pool, key);
        if (constant->offset && constant->key != key) {
            if (!move_pool(pool, pool->bits, true)) {
                jfr_chunk_fail(chunk, -ENOMEM, NULL);
                return;
            }
            constant = find_slot(pool, key);
        }
        pool->count += !constant->offset;
        chunk->constant_count += !constant->offset;
        *constant = (struct jfr_constant){.key = key, .offset = (uint32_t)(in->next - chunk->data)};
        jfr_get_value(in, type->encoding, type, 0);
    }
}

/* Checkpoints also form a chain, but going through all the records needs no trust in it. */
static void index_constants(struct jfr_chunk *chunk)
{
    chunk->pools = calloc(chunk->metadata.types.count + 1, sizeof(*chunk->pools));
    if (!chunk->pools)
        jfr_chunk_fail(chunk, -ENOMEM, NULL);
    for (size_t offset = sizeof(struct jfr_header); offset < chunk->size && !chunk->error;) {
        struct jfr_input in;
        if (jfr_next_record(chunk, &offset, &in) != JFR_BLOCK_CHECKPOINT)
            continue;
        skip_varints(&in, 3);  /* time, duration, the checkpoint before */
        jfr_get_fixed(&in, 1); /* kind */
        for (size_t pools = jfr_get_count(&in); pools > 0 && !in.failed && !chunk->error; pools--)
            index_pool(chunk, &in);
        if (in.failed)
            jfr_chunk_fail(chunk, -EBADMSG, "a constant pool is damaged");
    }
}

static int read_header(struct jfr_chunk *chunk, size_t available, size_t *metadata_offset)
{
    struct jfr_header header;
    if (memcmp(chunk->data, JFR_MAGIC, available < sizeof(JFR_MAGIC) ? available : sizeof(JFR_MAGIC)) != 0)
        return jfr_chunk_fail(chunk, -EBADMSG, "it is not a JFR recording");
    if (available < sizeof(header))
        return jfr_chunk_fail(chunk, -EBADMSG, "the file is cut short");
    memcpy(&header, chunk->data, sizeof(header));
    if (be16toh(header.major) == 0)
        return jfr_chunk_fail(chunk, -ENOTSUP,
                              "it is in the JFR 0.9 format of Oracle's JDK 7 and 8; open it with Mission Control, or "
                              "record again with ringprof or an OpenJDK");
    if (be16toh(header.major) > 2)
        return jfr_chunk_fail(chunk, -ENOTSUP, "only JFR versions 1 and 2 can be read");
    if (be64toh(header.size) < sizeof(header) || be64toh(header.size) > available)
        return jfr_chunk_fail(chunk, -EBADMSG, "the file is cut short, or still being written");

    chunk->size = be64toh(header.size);
    chunk->start = (int64_t)be64toh(header.start);
    chunk->duration = (int64_t)be64toh(header.duration);
    chunk->start_ticks = be64toh(header.start_ticks);
    chunk->ticks_per_second = be64toh(header.ticks_per_second);
    *metadata_offset = be64toh(header.metadata);
    if (chunk->size > JFR_MAX_CHUNK)
        return jfr_chunk_fail(chunk, -EFBIG, "a chunk is larger than 1 GiB");
    if (!(header.flags & JFR_FLAG_VARINTS))
        return jfr_chunk_fail(chunk, -ENOTSUP, "it was recorded without compressed integers");
    if (chunk->start < 0 || chunk->duration < 0 || !chunk->ticks_per_second || *metadata_offset < sizeof(header))
        return jfr_chunk_fail(chunk, -EBADMSG, "a chunk's header is damaged");
    return 0;
}

int jfr_chunk_open(struct jfr_chunk *chunk, const uint8_t *data, size_t available)
{
    *chunk = (struct jfr_chunk){.data = data};
    size_t offset = 0;
    if (read_header(chunk, available, &offset))
        return chunk->error;
    struct jfr_input in;
    int error = -EBADMSG;
    if (jfr_next_record(chunk, &offset, &in) == JFR_BLOCK_METADATA && !chunk->error)
        error = jfr_metadata_read(&chunk->metadata, &in);
    if (error)
        return jfr_chunk_fail(chunk, error, "a chunk's metadata is damaged");
    index_constants(chunk);
    return chunk->error;
}

void jfr_chunk_close(struct jfr_chunk *chunk)
{
    for (size_t i = 0; chunk->pools && i < chunk->metadata.types.count; i++)
        free(chunk->pools[i].slots);
    free(chunk->pools);
    jfr_metadata_release(&chunk->metadata);
}

int64_t jfr_number(struct jfr_value value)
{
    if (!value.field || value.field->array || value.field->encoding > ENCODED_BYTE)
        return 0;
    return value.field->encoding == ENCODED_INT ? (int32_t)value.raw : (int64_t)value.raw;
}

double jfr_real(struct jfr_value value)
{
    if (!value.field || !is_number(value.field))
        return 0;
    if (value.field->encoding == ENCODED_FLOAT) {
        uint32_t bits = (uint32_t)value.raw;
        float real;
        memcpy(&real, &bits, sizeof(real));
        return real;
    }
    double real = (double)jfr_number(value);
    if (value.field->encoding == ENCODED_DOUBLE)
        memcpy(&real, &value.raw, sizeof(real));
    return real;
}

static int64_t scale(int64_t amount, uint64_t per_second)
{
    /* The smallest long is the JDK's "not known". */
    if (per_second == JFR_NS_PER_SECOND || amount == INT64_MIN)
        return amount;
    __int128 ns = (__int128)amount * JFR_NS_PER_SECOND / per_second;
    if (ns > INT64_MAX || ns < INT64_MIN)
        return ns > 0 ? INT64_MAX : INT64_MIN;
    return (int64_t)ns;
}

static bool in_ticks(struct jfr_value value)
{
    return value.field->unit[0] == 'T';
}

int64_t jfr_timespan(const struct jfr_chunk *chunk, struct jfr_value value)
{
    if (!value.field)
        return 0;
    const char *unit = value.field->unit;
    uint64_t per_second = JFR_NS_PER_SECOND;
    if (in_ticks(value))
        per_second = chunk->ticks_per_second;
    else if (strncmp(unit, "MILLI", 5) == 0)
        per_second = 1000;
    else if (strncmp(unit, "MICRO", 5) == 0)
        per_second = 1000000;
    else if (strcmp(unit, "SECONDS") == 0)
        per_second = 1;
    return scale(jfr_number(value), per_second);
}

int64_t jfr_timestamp(const struct jfr_chunk *chunk, struct jfr_value value)
{
    if (!value.field || !in_ticks(value))
        return jfr_timespan(chunk, value);
    int64_t elapsed = scale((int64_t)((uint64_t)jfr_number(value) - chunk->start_ticks), chunk->ticks_per_second);
    return (int64_t)((uint64_t)chunk->start + (uint64_t)elapsed);
}
