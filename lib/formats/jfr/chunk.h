/* One chunk being read: its blocks, their fields, and where each constant lies. */
#pragma once

#include "lib/formats/jfr/format.h"
#include "lib/formats/jfr/metadata.h"

struct jfr_constant {
    uint64_t key;
    uint32_t offset;     /* 0 in a free slot */
    uint32_t meaning[2]; /* for the resolver to remember: 1 + an id in the window */
};

/* One type's constants, by open addressing. Finding them is most of reading, so they lie in the slots themselves. */
struct jfr_pool {
    struct jfr_constant *slots; /* 1 << `bits`, or NULL */
    unsigned bits;
    size_t count;
    bool is_hashed; /* until two keys want one slot, a key's low bits are its place: ours count up */
};

struct jfr_chunk {
    const uint8_t *data;
    size_t size;
    int64_t start, duration;
    uint64_t start_ticks, ticks_per_second;
    struct jfr_metadata metadata;

    struct jfr_pool *pools; /* one for each type */
    size_t constant_count;

    /* The first failure: a negative errno, and words. Reading on is harmless. */
    int error;
    const char *failure;
};

/* The fields of one event, constant or struct: numbers and keys as they are, and for the rest where they start. */
struct jfr_fields {
    const struct jfr_type *type;
    uint64_t raw[JFR_KEPT_FIELDS];
};

/* One field of a record. A missing one has no `field`, and reads as 0 or as none. */
struct jfr_value {
    const struct jfr_field *field;
    uint64_t raw;
};

/*
 * Reads the header of the chunk at `data` and its metadata, and finds its constants. Close it whatever the result.
 * Return: `error`. `size` is 0 if the header gives no way to the next chunk.
 */
int jfr_chunk_open(struct jfr_chunk *chunk, const uint8_t *data, size_t available);
void jfr_chunk_close(struct jfr_chunk *chunk);
int jfr_chunk_fail(struct jfr_chunk *chunk, int error, const char *failure);

/* Returns the type of the record at `*offset`, sets `body` to the rest of it, and moves past it. */
uint64_t jfr_next_record(struct jfr_chunk *chunk, size_t *offset, struct jfr_input *body);

/* Moves past one value, and returns it if it is a number. Every value takes a byte at least. */
uint64_t jfr_get_value(struct jfr_input *in, enum jfr_encoding encoding, const struct jfr_type *type, unsigned depth);

/* Steps through the events, from an `*offset` of 0. Returns the next one's type, or NULL at the end or a failure. */
const struct jfr_type *jfr_next_event(struct jfr_chunk *chunk, size_t *offset, struct jfr_input *fields);

struct jfr_input jfr_input_at(const struct jfr_chunk *chunk, uint64_t offset);
void jfr_read_fields(struct jfr_chunk *chunk, struct jfr_input *in, const struct jfr_type *type,
                     struct jfr_fields *item);

/* NULL if there is none, as for a null reference. */
struct jfr_constant *jfr_find_constant(const struct jfr_chunk *chunk, const struct jfr_type *type, uint64_t key);

static inline struct jfr_value jfr_value_at(const struct jfr_fields *item, int index)
{
    return index < 0 ? (struct jfr_value){0} : (struct jfr_value){&item->type->fields[index], item->raw[index]};
}

static inline struct jfr_value jfr_role(const struct jfr_fields *item, enum jfr_role role)
{
    return jfr_value_at(item, item->type->roles[role]);
}

static inline struct jfr_value jfr_named(const struct jfr_fields *item, const char *name)
{
    return jfr_value_at(item, jfr_field_index(item->type, name));
}

/* A value of any other type than is asked for reads as 0. */
int64_t jfr_number(struct jfr_value value);
double jfr_real(struct jfr_value value);
int64_t jfr_timespan(const struct jfr_chunk *chunk, struct jfr_value value);  /* ns */
int64_t jfr_timestamp(const struct jfr_chunk *chunk, struct jfr_value value); /* epoch ns */
