#include "lib/formats/jfr/metadata.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"

struct parser {
    struct jfr_metadata *metadata;
    struct jfr_input *in;
    ARRAY(const char *) strings;
    bool out_of_memory;
};

enum place {
    OUTSIDE,
    IN_CLASS,
    IN_FIELD,
    IGNORED,
};

/* The attributes that matter, of any element. A missing one is "". */
struct element {
    const char *name, *id, *type_id, *pooled, *dimension, *value;
};

static const char *get_string(struct parser *parser)
{
    uint64_t index = jfr_get_varint(parser->in);
    if (index < parser->strings.count)
        return parser->strings.items[index];
    jfr_input_fail(parser->in);
    return "";
}

static void out_of_memory(struct parser *parser)
{
    parser->out_of_memory = true;
    jfr_input_fail(parser->in);
}

static void read_strings(struct parser *parser)
{
    struct buffer text = {0};
    for (size_t left = jfr_get_count(parser->in); left > 0 && !parser->in->failed; left--) {
        uint64_t key;
        text.size = 0;
        jfr_get_string(parser->in, &text, &key);
        /* Only names and numbers are used, and cutting the rest keeps the cost of each use small. */
        uint32_t id = intern_add(&parser->metadata->strings, text.data, text.size < 256 ? text.size : 256);
        const char **slot = id && !text.failed ? array_push(&parser->strings) : NULL;
        if (slot)
            *slot = intern_key(&parser->metadata->strings, id);
        else
            out_of_memory(parser);
        if (parser->strings.count > JFR_MAX_FIELDS)
            jfr_input_fail(parser->in);
    }
    buffer_release(&text);
}

static struct element read_attributes(struct parser *parser)
{
    struct element element = {"", "", "", "", "", ""};
    for (size_t left = jfr_get_count(parser->in); left > 0 && !parser->in->failed; left--) {
        const char *key = get_string(parser);
        const char *value = get_string(parser);
        if (strcmp(key, "name") == 0)
            element.name = value;
        else if (strcmp(key, "id") == 0)
            element.id = value;
        else if (strcmp(key, "class") == 0)
            element.type_id = value;
        else if (strcmp(key, "constantPool") == 0)
            element.pooled = value;
        else if (strcmp(key, "dimension") == 0)
            element.dimension = value;
        else if (strcmp(key, "value") == 0)
            element.value = value;
    }
    return element;
}

static enum jfr_encoding encoding_of(const char *type_name)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"long", ENCODED_VARINT}, {"char", ENCODED_VARINT},   {"short", ENCODED_VARINT},
        {"int", ENCODED_INT},     {"boolean", ENCODED_BYTE},  {"byte", ENCODED_BYTE},
        {"float", ENCODED_FLOAT}, {"double", ENCODED_DOUBLE}, {"java.lang.String", ENCODED_STRING},
    };
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (strcmp(type_name, primitives[i].name) == 0)
            return primitives[i].encoding;
    }
    return ENCODED_STRUCT;
}

/* In JDK 9 and 10, which write JFR 1.0, the types that are now under "jdk." had other prefixes. */
static const char *present_name(struct parser *parser, const char *name)
{
    static const char *const old[] = {"com.oracle.jdk.", "com.oracle.jfr."};
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        if (!text_starts_with(name, old[i]))
            continue;
        char renamed[256];
        int length = snprintf(renamed, sizeof(renamed), "jdk.%s", name + strlen(old[i]));
        uint32_t id = intern_add(&parser->metadata->strings, renamed, (size_t)length);
        if (id)
            return intern_key(&parser->metadata->strings, id);
        out_of_memory(parser);
    }
    return name;
}

static void add_type(struct parser *parser, const struct element *element)
{
    struct jfr_metadata *metadata = parser->metadata;
    uint64_t id = strtoull(element->id, NULL, 10);
    if (metadata->types.count == JFR_MAX_TYPES || jfr_type_by_id(metadata, id)) {
        jfr_input_fail(parser->in);
        return;
    }
    struct jfr_type *type = intern_add(&metadata->type_ids, &id, sizeof(id)) ? array_push(&metadata->types) : NULL;
    if (!type) {
        out_of_memory(parser);
        return;
    }
    *type = (struct jfr_type){.id = id,
                              .name = present_name(parser, element->name),
                              .encoding = encoding_of(element->name),
                              .first_field = metadata->fields.count};
}

static void add_field(struct parser *parser, const struct element *element)
{
    struct jfr_metadata *metadata = parser->metadata;
    struct jfr_field *field = array_push(&metadata->fields);
    if (!field) {
        out_of_memory(parser);
        return;
    }
    *field = (struct jfr_field){
        .name = element->name,
        .unit = "",
        .pooled = strcmp(element->pooled, "true") == 0,
        .array = strcmp(element->dimension, "1") == 0,
        .type_id = strtoull(element->type_id, NULL, 10),
    };
    metadata->types.items[metadata->types.count - 1].field_count++;
    if (metadata->fields.count > JFR_MAX_FIELDS)
        jfr_input_fail(parser->in);
}

/* The annotation's own type may be declared later, but these values tell a unit of time by themselves. */
static bool is_time_unit(const char *value)
{
    return strcmp(value, "TICKS") == 0 || strstr(value, "SECONDS");
}

static void read_element(struct parser *parser, enum place place, unsigned depth)
{
    const char *tag = get_string(parser);
    struct element element = read_attributes(parser);
    if (depth > JFR_MAX_NESTING || parser->in->failed) {
        jfr_input_fail(parser->in);
        return;
    }
    if (place == OUTSIDE && strcmp(tag, "class") == 0) {
        add_type(parser, &element);
        place = IN_CLASS;
    } else if (place == IN_CLASS && strcmp(tag, "field") == 0) {
        add_field(parser, &element);
        place = IN_FIELD;
    } else if (place != OUTSIDE) {
        if (place == IN_FIELD && is_time_unit(element.value))
            parser->metadata->fields.items[parser->metadata->fields.count - 1].unit = element.value;
        place = IGNORED;
    }
    for (size_t left = jfr_get_count(parser->in); left > 0 && !parser->in->failed; left--)
        read_element(parser, place, depth + 1);
}

static void assign_roles(struct jfr_type *type)
{
    static const struct {
        const char *name;
        enum jfr_role role;
    } names[] = {
        {"startTime", ROLE_START_TIME},
        {"duration", ROLE_DURATION},
        {"eventThread", ROLE_THREAD},
        {"sampledThread", ROLE_THREAD},
        {"stackTrace", ROLE_STACK},
        {"state", ROLE_STATE},
        {"objectClass", ROLE_CLASS},
        {"monitorClass", ROLE_CLASS},
        {"parkedClass", ROLE_CLASS},
        {"count", ROLE_COUNT},
        {"samples", ROLE_COUNT},
        {"weight", ROLE_SIZE},
        {"allocationSize", ROLE_SIZE},
        {"tlabSize", ROLE_TLAB_SIZE},
        {"timeSpan", ROLE_EXTENT},
        {"samplingPeriod", ROLE_PERIOD},
        {"traceId", ROLE_TRACE_ID},
        {"spanId", ROLE_SPAN_ID},
        {"name", ROLE_NAME},
        {"probe", ROLE_NAME},
        {"type", ROLE_TYPE},
        {"descriptor", ROLE_DESCRIPTOR},
        {"modifiers", ROLE_MODIFIERS},
        {"method", ROLE_METHOD},
        {"lineNumber", ROLE_LINE},
        {"bytecodeIndex", ROLE_BCI},
        {"truncated", ROLE_TRUNCATED},
        {"frames", ROLE_FRAMES},
        {"address", ROLE_ADDRESS},
        {"previousOwner", ROLE_OWNER},
    };
    memset(type->roles, -1, sizeof(type->roles));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int index = jfr_field_index(type, names[i].name);
        if (index >= 0)
            type->roles[names[i].role] = (int8_t)index;
    }
}

static int link_types(struct jfr_metadata *metadata)
{
    for (size_t t = 0; t < metadata->types.count; t++) {
        struct jfr_type *type = &metadata->types.items[t];
        type->fields = type->field_count ? &metadata->fields.items[type->first_field] : NULL;
        type->only_varints = type->encoding == ENCODED_STRUCT && type->field_count > 0;
        for (size_t i = 0; i < type->field_count; i++) {
            struct jfr_field *field = &type->fields[i];
            uint32_t number = intern_find(&metadata->type_ids, &field->type_id, sizeof(field->type_id));
            if (!number)
                return -EBADMSG;
            field->type = &metadata->types.items[number - 1];
            field->encoding = field->pooled ? ENCODED_VARINT : field->type->encoding;
            type->only_varints &= !field->array && field->encoding <= ENCODED_INT;
        }
        assign_roles(type);
    }
    return 0;
}

int jfr_metadata_read(struct jfr_metadata *metadata, struct jfr_input *in)
{
    struct parser parser = {.metadata = metadata, .in = in};
    jfr_get_varint(in); /* time */
    jfr_get_varint(in); /* duration */
    jfr_get_varint(in); /* id */
    read_strings(&parser);
    read_element(&parser, OUTSIDE, 0);
    free((void *)parser.strings.items);
    if (in->failed)
        return parser.out_of_memory ? -ENOMEM : -EBADMSG;
    return link_types(metadata);
}

void jfr_metadata_release(struct jfr_metadata *metadata)
{
    free(metadata->types.items);
    free(metadata->fields.items);
    intern_release(&metadata->type_ids);
    intern_release(&metadata->strings);
}

const struct jfr_type *jfr_type_by_id(const struct jfr_metadata *metadata, uint64_t id)
{
    uint32_t number = intern_find(&metadata->type_ids, &id, sizeof(id));
    return number ? &metadata->types.items[number - 1] : NULL;
}

const struct jfr_type *jfr_type_by_name(const struct jfr_metadata *metadata, const char *name)
{
    for (size_t i = 0; i < metadata->types.count; i++) {
        if (strcmp(metadata->types.items[i].name, name) == 0)
            return &metadata->types.items[i];
    }
    return NULL;
}

int jfr_field_index(const struct jfr_type *type, const char *name)
{
    for (size_t i = 0; i < type->field_count && i < JFR_KEPT_FIELDS; i++) {
        if (type->fields[i].name[0] == name[0] && strcmp(type->fields[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}
