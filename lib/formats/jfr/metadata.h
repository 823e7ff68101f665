/* The types that a chunk declares, by which the rest of it is read. */
#pragma once

#include "lib/formats/jfr/input.h"
#include "lib/util/array.h"
#include "lib/util/intern.h"

enum {
    JFR_MAX_TYPES = 65536,
    JFR_MAX_FIELDS = 1 << 20, /* of all types together */
    JFR_MAX_NESTING = 8,      /* of structs, and of metadata elements */
    JFR_KEPT_FIELDS = 64,     /* a type's later fields are skipped */
};

enum jfr_encoding {
    ENCODED_VARINT, /* a long, or the key of a constant */
    ENCODED_INT,    /* a varint of 32 bits, with a sign */
    ENCODED_BYTE,
    ENCODED_FLOAT,
    ENCODED_DOUBLE,
    ENCODED_STRING,
    ENCODED_STRUCT,
};

/* The fields that the reader knows by name. */
enum jfr_role {
    ROLE_START_TIME,
    ROLE_DURATION,
    ROLE_THREAD,
    ROLE_STACK,
    ROLE_STATE,
    ROLE_CLASS,
    ROLE_COUNT,
    ROLE_SIZE,
    ROLE_TLAB_SIZE,
    ROLE_EXTENT,
    ROLE_PERIOD,
    ROLE_TRACE_ID,
    ROLE_SPAN_ID,
    ROLE_NAME,
    ROLE_TYPE,
    ROLE_DESCRIPTOR,
    ROLE_MODIFIERS,
    ROLE_METHOD,
    ROLE_LINE,
    ROLE_BCI,
    ROLE_TRUNCATED,
    ROLE_FRAMES,
    ROLE_ADDRESS,
    ROLE_OWNER,
    ROLE_TOTAL,
};

struct jfr_field {
    const char *name;
    const char *unit; /* of a time, such as "TICKS"; else "" */
    struct jfr_type *type;
    enum jfr_encoding encoding; /* of one element, if it is an array */
    bool pooled, array;
    uint64_t type_id;
};

struct jfr_type {
    uint64_t id;
    const char *name;
    enum jfr_encoding encoding;
    struct jfr_field *fields;
    size_t field_count;
    size_t first_field;       /* in jfr_metadata.fields */
    bool only_varints;        /* so it can be skipped by counting */
    int8_t roles[ROLE_TOTAL]; /* the index of each role's field, or -1 */
};

/* All zeros before use. */
struct jfr_metadata {
    ARRAY(struct jfr_type) types;
    ARRAY(struct jfr_field) fields;
    struct intern type_ids; /* numbers `types` */
    struct intern strings;
};

/* `in` is just after the record's type. Return: 0, -EBADMSG or -ENOMEM. */
int jfr_metadata_read(struct jfr_metadata *metadata, struct jfr_input *in);
void jfr_metadata_release(struct jfr_metadata *metadata);

/* NULL if there is none. */
const struct jfr_type *jfr_type_by_id(const struct jfr_metadata *metadata, uint64_t id);
const struct jfr_type *jfr_type_by_name(const struct jfr_metadata *metadata, const char *name);

/* The field's index, or -1. */
int jfr_field_index(const struct jfr_type *type, const char *name);
