/* Metadata is a table of strings and then a tree, whose elements each have a name, attributes and children. */
#include "lib/formats/jfr/schema.h"

#include <stdio.h>
#include <string.h>

#include "lib/formats/jfr/format.h"
#include "lib/formats/jfr/output.h"
#include "lib/formats/jfr/types.h"
#include "lib/util/hash.h"
#include "lib/util/intern.h"

struct schema {
    struct intern strings;
    struct buffer classes; /* the children of the "metadata" element */
    size_t class_count;
    bool declared[EVENT_MAX_ID + 1]; /* the catalog's value types */
};

/* How each kind of field is declared. */
static const struct {
    enum jfr_type_id type; /* unless the field has a value type */
    bool pooled;
    enum jfr_type_id annotation;
    const char *unit;
} kinds[] = {
    [FIELD_LONG] = {.type = JFR_LONG},
    [FIELD_INT] = {.type = JFR_INT},
    [FIELD_BOOLEAN] = {.type = JFR_BOOLEAN},
    [FIELD_FLOAT] = {.type = JFR_FLOAT},
    [FIELD_DOUBLE] = {.type = JFR_DOUBLE},
    [FIELD_STRING] = {.type = JFR_STRING},
    [FIELD_TIMESPAN] = {.type = JFR_LONG, .annotation = JFR_TIMESPAN, .unit = "TICKS"},
    [FIELD_TIMESTAMP] = {.type = JFR_LONG, .annotation = JFR_TIMESTAMP, .unit = "TICKS"},
    [FIELD_BYTES] = {.type = JFR_LONG, .annotation = JFR_DATA_AMOUNT, .unit = "BYTES"},
    [FIELD_ADDRESS] = {.type = JFR_LONG, .annotation = JFR_MEMORY_ADDRESS},
    [FIELD_PERCENTAGE] = {.type = JFR_FLOAT, .annotation = JFR_PERCENTAGE},
    [FIELD_THREAD] = {.type = JFR_THREAD, .pooled = true},
    [FIELD_CLASS] = {.type = JFR_CLASS, .pooled = true},
    [FIELD_METHOD] = {.type = JFR_METHOD, .pooled = true},
    [FIELD_STACK] = {.type = JFR_STACK_TRACE, .pooled = true},
    [FIELD_POOLED] = {.pooled = true},
    [FIELD_STRUCT] = {.pooled = false},
};

static void put_text(struct schema *schema, struct buffer *out, const char *text, size_t size)
{
    jfr_put_varint(out, intern_add(&schema->strings, text, size) - 1);
}

struct attribute {
    const char *key, *value; /* left out if the value is NULL: the JDK takes a flag's presence for "true" */
};

#define ATTRIBUTES(...) ((const struct attribute[]){__VA_ARGS__, {NULL, NULL}})

/* The children follow. */
static void put_element(struct schema *schema, struct buffer *out, const char *name, const struct attribute *attributes,
                        size_t child_count)
{
    size_t count = 0;
    for (const struct attribute *a = attributes; a && a->key; a++)
        count += a->value != NULL;
    put_text(schema, out, name, strlen(name));
    jfr_put_varint(out, count);
    for (const struct attribute *a = attributes; a && a->key; a++) {
        if (a->value) {
            put_text(schema, out, a->key, strlen(a->key));
            put_text(schema, out, a->value, strlen(a->value));
        }
    }
    jfr_put_varint(out, child_count);
}

struct decimal {
    char text[12];
};

static struct decimal decimal(unsigned number)
{
    struct decimal result;
    snprintf(result.text, sizeof(result.text), "%u", number);
    return result;
}

static void put_class(struct schema *schema, unsigned id, const char *name, const char *super_type, bool simple,
                      size_t child_count)
{
    struct decimal number = decimal(id);
    schema->class_count++;
    put_element(schema, &schema->classes, "class",
                ATTRIBUTES({"id", number.text}, {"name", name}, {"superType", super_type},
                           {"simpleType", simple ? "true" : NULL}),
                child_count);
}

static void put_annotation(struct schema *schema, enum jfr_type_id type, const char *value)
{
    struct decimal number = decimal(type);
    put_element(schema, &schema->classes, "annotation", ATTRIBUTES({"class", number.text}, {"value", value}), 0);
}

static void put_category(struct schema *schema, const char *path)
{
    enum {
        MAX_LEVELS = 4
    };
    static const char *const keys[MAX_LEVELS] = {"value-0", "value-1", "value-2", "value-3"};
    struct decimal number = decimal(JFR_CATEGORY);
    struct attribute attributes[1 + MAX_LEVELS + 1] = {{"class", number.text}};
    char levels[256];
    snprintf(levels, sizeof(levels), "%s", path);
    char *rest = levels;
    for (size_t i = 0; i < MAX_LEVELS && rest; i++)
        attributes[1 + i] = (struct attribute){keys[i], strsep(&rest, "/")};
    put_element(schema, &schema->classes, "annotation", attributes, 0);
}

static void put_bare_field(struct schema *schema, const char *name, unsigned type, bool pooled, bool array,
                           size_t annotation_count)
{
    struct decimal number = decimal(type);
    put_element(schema, &schema->classes, "field",
                ATTRIBUTES({"name", name}, {"class", number.text}, {"constantPool", pooled ? "true" : NULL},
                           {"dimension", array ? "1" : NULL}),
                annotation_count);
}

/* `id_base` is added to the ids of value types; it is 0 for the fixed ones. */
static void put_fields(struct schema *schema, const struct event_field *fields, size_t count, unsigned id_base)
{
    for (size_t i = 0; i < count; i++) {
        const struct event_field *field = &fields[i];
        enum event_field_kind kind = field->kind;
        put_bare_field(schema, field->name, field->type ? id_base + field->type->id : kinds[kind].type,
                       kinds[kind].pooled, kind == FIELD_STRUCT && id_base == 0, kinds[kind].annotation ? 2 : 1);
        put_annotation(schema, JFR_LABEL, field->label);
        if (kinds[kind].annotation)
            put_annotation(schema, kinds[kind].annotation, kinds[kind].unit);
    }
}

static void put_value_type(struct schema *schema, const struct event_value_type *type, unsigned id_base)
{
    bool simple = type->field_count == 1 && type->fields[0].kind == FIELD_STRING;
    put_class(schema, id_base + type->id, type->name, NULL, simple, 1 + type->field_count);
    put_annotation(schema, JFR_LABEL, type->label);
    put_fields(schema, type->fields, type->field_count, id_base);
}

static void put_value_types_of(struct schema *schema, const struct event_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct event_value_type *type = fields[i].type;
        if (type && !schema->declared[type->id]) {
            schema->declared[type->id] = true;
            put_value_type(schema, type, JFR_CATALOG_VALUE_TYPES);
            put_value_types_of(schema, type->fields, type->field_count);
        }
    }
}

static void put_event_type(struct schema *schema, const struct event_type *type, bool fixed)
{
    struct event_field common[4] = {{"startTime", "Start Time", FIELD_TIMESTAMP, NULL}};
    size_t count = 1;
    if (type->flags & EVENT_HAS_DURATION)
        common[count++] = (struct event_field){"duration", "Duration", FIELD_TIMESPAN, NULL};
    if (type->flags & EVENT_HAS_THREAD)
        common[count++] = (struct event_field){"eventThread", "Event Thread", FIELD_THREAD, NULL};
    if (type->flags & EVENT_HAS_STACK)
        common[count++] = (struct event_field){"stackTrace", "Stack Trace", FIELD_STACK, NULL};

    put_class(schema, (fixed ? 0U : JFR_CATALOG_EVENTS) + type->id, type->name, "jdk.jfr.Event", false,
              2 + count + type->field_count);
    put_annotation(schema, JFR_LABEL, type->label);
    put_category(schema, type->category);
    put_fields(schema, common, count, 0);
    put_fields(schema, type->fields, type->field_count, fixed ? 0 : JFR_CATALOG_VALUE_TYPES);
}

static void put_primitives_and_annotations(struct schema *schema)
{
    static const struct {
        enum jfr_type_id id;
        const char *name;
    } primitives[] = {
        {JFR_BOOLEAN, "boolean"}, {JFR_CHAR, "char"}, {JFR_FLOAT, "float"},
        {JFR_DOUBLE, "double"},   {JFR_BYTE, "byte"}, {JFR_SHORT, "short"},
        {JFR_INT, "int"},         {JFR_LONG, "long"}, {JFR_STRING, "java.lang.String"},
    };
    static const struct {
        enum jfr_type_id id;
        const char *name;
        bool has_value, is_content_type;
    } annotations[] = {
        {JFR_CONTENT_TYPE, "jdk.jfr.ContentType", false, false},
        {JFR_LABEL, "jdk.jfr.Label", true, false},
        {JFR_CATEGORY, "jdk.jfr.Category", true, false},
        {JFR_TIMESTAMP, "jdk.jfr.Timestamp", true, true},
        {JFR_TIMESPAN, "jdk.jfr.Timespan", true, true},
        {JFR_DATA_AMOUNT, "jdk.jfr.DataAmount", true, true},
        {JFR_MEMORY_ADDRESS, "jdk.jfr.MemoryAddress", false, true},
        {JFR_PERCENTAGE, "jdk.jfr.Percentage", false, true},
    };
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        put_class(schema, primitives[i].id, primitives[i].name, NULL, false, 0);
    for (size_t i = 0; i < COUNT_OF(annotations); i++) {
        put_class(schema, annotations[i].id, annotations[i].name, "java.lang.annotation.Annotation", false,
                  (size_t)annotations[i].has_value + annotations[i].is_content_type);
        if (annotations[i].is_content_type)
            put_annotation(schema, JFR_CONTENT_TYPE, NULL);
        if (annotations[i].has_value)
            put_bare_field(schema, "value", JFR_STRING, false, annotations[i].id == JFR_CATEGORY, 0);
    }
}

static void put_tree(struct schema *schema, struct buffer *tree, const struct event_catalog *catalog)
{
    put_primitives_and_annotations(schema);
    for (size_t i = 0; jfr_value_types[i]; i++)
        put_value_type(schema, jfr_value_types[i], 0);
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++)
        put_event_type(schema, &profile_types[type].event, true);
    for (size_t i = 0; i < jfr_fixed_events.count; i++)
        put_event_type(schema, &jfr_fixed_events.types[i], true);
    for (size_t i = 0; i < catalog->count; i++) {
        put_value_types_of(schema, catalog->types[i].fields, catalog->types[i].field_count);
        put_event_type(schema, &catalog->types[i], false);
    }

    put_element(schema, tree, "root", NULL, 2);
    put_element(schema, tree, "metadata", NULL, schema->class_count);
    buffer_append(tree, schema->classes.data, schema->classes.size);
    put_element(schema, tree, "region", ATTRIBUTES({"locale", "en_US"}, {"gmtOffset", "0"}), 0);
}

void jfr_put_metadata(struct buffer *out, const struct event_catalog *catalog, bool other_id)
{
    struct schema schema = {0};
    struct buffer tree = {0};
    put_tree(&schema, &tree, catalog);

    struct buffer body = {0};
    jfr_put_varint(&body, schema.strings.count);
    for (uint32_t id = 1; id <= schema.strings.count; id++)
        jfr_put_string(&body, intern_key(&schema.strings, id));
    buffer_append(&body, tree.data, tree.size);

    size_t block = jfr_begin_block(out, JFR_BLOCK_METADATA);
    jfr_put_long(out, 0); /* time */
    jfr_put_long(out, 0); /* duration */
    /* The JDK reuses the metadata of the chunk before if this id is the same, so it must change with the types. */
    jfr_put_varint(out, hash64(body.data, body.size, other_id) >> 8);
    buffer_append(out, body.data, body.size);
    jfr_end_block(out, block);

    out->failed |= schema.strings.failed || schema.classes.failed || tree.failed || body.failed;
    intern_release(&schema.strings);
    buffer_release(&schema.classes);
    buffer_release(&tree);
    buffer_release(&body);
}
