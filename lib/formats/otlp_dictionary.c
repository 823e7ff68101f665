#include "lib/formats/otlp_dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "lib/formats/measure.h"
#include "lib/formats/message.h"
#include "lib/util/text.h"
#include "lib/window/names.h"

enum {
    MAX_DEPTH = 1000, /* it cuts the leaf end off a deeper stack, so we leave out the middle */
    ROOT_FRAMES_KEPT = 100,
};

enum frame_type {
    TYPE_JVM,
    TYPE_NATIVE,
    TYPE_KERNEL,
    TYPE_COUNT,
};

/* All that a Location says. */
struct location_key {
    uint64_t address;
    int32_t mapping, function, line, attribute;
};

/* Fields of the Dictionary message. */
enum table {
    MAPPINGS,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
    TABLE_COUNT,
};

struct otlp_dictionary {
    const struct window *window;
    bool shorten;
    struct buffer encoded;
    struct intern tables[TABLE_COUNT]; /* so that no two entries are equal */
    struct intern values;
    struct buffer entry, text;

    /* Each is 0 until needed. */
    int32_t *locations; /* by frame */
    int32_t *functions; /* by method */
    int32_t *classes;   /* the location that names a class, by string */
    int32_t *stacks;    /* by stack, for those without a class */
    int32_t frame_types[TYPE_COUNT];
};

/* Return: whether `key` is new to the table. Its entry must then be appended. */
static bool look_up(struct otlp_dictionary *dictionary, enum table table, const void *key, size_t size, int32_t *index)
{
    const uint32_t known = dictionary->tables[table].count;
    const uint32_t id = intern_add(&dictionary->tables[table], key, size);
    *index = id ? (int32_t)id - 1 : 0;
    return id > known;
}

#define APPEND(dictionary, field, value) \
    MESSAGE_APPEND_ENTRY(&(dictionary)->encoded, Otlp__Dictionary, OTLP__DICTIONARY__INIT, field, value)

/* For the small tables, the encoded entry is the key. */
#define ENCODE(dictionary, field, value) \
    MESSAGE_APPEND_ENTRY(&(dictionary)->entry, Otlp__Dictionary, OTLP__DICTIONARY__INIT, field, value)

static int32_t index_of_entry(struct otlp_dictionary *dictionary, enum table table)
{
    struct buffer *entry = &dictionary->entry;
    int32_t index;
    if (look_up(dictionary, table, entry->data, entry->size, &index))
        buffer_append(&dictionary->encoded, entry->data, entry->size);
    entry->size = 0;
    return index;
}

int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text)
{
    int32_t index;
    if (look_up(dictionary, STRINGS, text, strlen(text), &index))
        APPEND(dictionary, strings, (char *)text);
    return index;
}

#define ADD_EMPTY_ENTRY(dictionary, table, field, type, initial) \
    do {                                                         \
        type empty = initial;                                    \
        APPEND(dictionary, field, &empty);                       \
        intern_add(&(dictionary)->tables[table], "", 0);         \
    } while (0)

struct otlp_dictionary *otlp_dictionary_new(const struct window *window, bool shorten)
{
    struct otlp_dictionary *dictionary = calloc(1, sizeof(*dictionary));
    if (!dictionary)
        return NULL;
    dictionary->window = window;
    dictionary->shorten = shorten;
    dictionary->locations = calloc((size_t)window->frames.count + 1, sizeof(int32_t));
    dictionary->functions = calloc((size_t)window->methods.count + 1, sizeof(int32_t));
    dictionary->classes = calloc((size_t)window->strings.count + 1, sizeof(int32_t));
    dictionary->stacks = calloc((size_t)window->stacks.count + 1, sizeof(int32_t));
    if (!dictionary->locations || !dictionary->functions || !dictionary->classes || !dictionary->stacks) {
        otlp_dictionary_free(dictionary);
        return NULL;
    }
    otlp_string(dictionary, "");
    ADD_EMPTY_ENTRY(dictionary, MAPPINGS, mappings, Otlp__Mapping, OTLP__MAPPING__INIT);
    ADD_EMPTY_ENTRY(dictionary, LOCATIONS, locations, Otlp__Location, OTLP__LOCATION__INIT);
    ADD_EMPTY_ENTRY(dictionary, FUNCTIONS, functions, Otlp__Function, OTLP__FUNCTION__INIT);
    ADD_EMPTY_ENTRY(dictionary, LINKS, links, Otlp__Link, OTLP__LINK__INIT);
    ADD_EMPTY_ENTRY(dictionary, ATTRIBUTES, attributes, Otlp__Attribute, OTLP__ATTRIBUTE__INIT);
    ADD_EMPTY_ENTRY(dictionary, STACKS, stacks, Otlp__Stack, OTLP__STACK__INIT);
    return dictionary;
}

void otlp_dictionary_free(struct otlp_dictionary *dictionary)
{
    if (!dictionary)
        return;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        intern_release(&dictionary->tables[i]);
    intern_release(&dictionary->values);
    buffer_release(&dictionary->encoded);
    buffer_release(&dictionary->entry);
    buffer_release(&dictionary->text);
    free(dictionary->locations);
    free(dictionary->functions);
    free(dictionary->classes);
    free(dictionary->stacks);
    free(dictionary);
}

const struct buffer *otlp_dictionary_encoded(struct otlp_dictionary *dictionary)
{
    dictionary->encoded.failed |= dictionary->entry.failed || dictionary->text.failed || dictionary->values.failed;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        dictionary->encoded.failed |= dictionary->tables[i].failed;
    return &dictionary->encoded;
}

/* The value lasts as long as the dictionary. */
static void text_value(struct otlp_dictionary *dictionary, const char *text, Otlp__Value *value)
{
    size_t size = text_prefix_length(text, strlen(text), dictionary->shorten ? OTLP_MAX_VALUE_BYTES : SIZE_MAX);
    uint32_t id = intern_add(&dictionary->values, text, size);
    otlp__value__init(value);
    value->kind_case = OTLP__VALUE__KIND_TEXT;
    value->text = (char *)(id ? intern_key(&dictionary->values, id) : "");
}

void otlp_number_value(int64_t number, Otlp__Value *value)
{
    otlp__value__init(value);
    value->kind_case = OTLP__VALUE__KIND_NUMBER;
    value->number = number;
}

static int32_t attribute_index(struct otlp_dictionary *dictionary, const char *key, Otlp__Value *value)
{
    Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
    attribute.key = otlp_string(dictionary, key);
    attribute.value = value;
    ENCODE(dictionary, attributes, &attribute);
    return index_of_entry(dictionary, ATTRIBUTES);
}

int32_t otlp_text_attribute(struct otlp_dictionary *dictionary, const char *key, const char *text)
{
    Otlp__Value value;
    text_value(dictionary, text, &value);
    return attribute_index(dictionary, key, &value);
}

int32_t otlp_number_attribute(struct otlp_dictionary *dictionary, const char *key, int64_t number)
{
    Otlp__Value value;
    otlp_number_value(number, &value);
    return attribute_index(dictionary, key, &value);
}

int32_t otlp_link(struct otlp_dictionary *dictionary, uint32_t link)
{
    if (!link)
        return 0;
    struct window_link ids = *window_link(dictionary->window, link);
    Otlp__Link entry = OTLP__LINK__INIT;
    entry.trace_id = (ProtobufCBinaryData){sizeof(ids.trace_id), ids.trace_id};
    entry.span_id = (ProtobufCBinaryData){sizeof(ids.span_id), ids.span_id};
    ENCODE(dictionary, links, &entry);
    return index_of_entry(dictionary, LINKS);
}

static int32_t mapping_index(struct otlp_dictionary *dictionary, uint32_t id)
{
    const struct window *window = dictionary->window;
    const struct window_mapping *source = window_mapping(window, id);
    int32_t build_id =
        otlp_text_attribute(dictionary, "process.executable.build_id.gnu", window_string(window, source->build_id));
    Otlp__Mapping mapping = OTLP__MAPPING__INIT;
    mapping.start = source->start;
    mapping.limit = source->limit;
    mapping.file_offset = source->file_offset;
    mapping.path = otlp_string(dictionary, window_string(window, source->path));
    mapping.n_attributes = 1;
    mapping.attributes = &build_id;
    ENCODE(dictionary, mappings, &mapping);
    return index_of_entry(dictionary, MAPPINGS);
}

/* The name is what has been put together in `text`. */
static int32_t function_index(struct otlp_dictionary *dictionary, const char *path)
{
    Otlp__Function function = OTLP__FUNCTION__INIT;
    function.name = otlp_string(dictionary, buffer_text(&dictionary->text));
    function.path = otlp_string(dictionary, path);
    dictionary->text.size = 0;
    const int32_t key[] = {function.name, function.path};
    int32_t index = 0;
    if ((function.name || function.path) && look_up(dictionary, FUNCTIONS, key, sizeof(key), &index))
        APPEND(dictionary, functions, &function);
    return index;
}

static int32_t function_of_method(struct otlp_dictionary *dictionary, uint32_t method)
{
    const struct window *window = dictionary->window;
    int32_t *index = &dictionary->functions[method <= window->methods.count ? method : 0];
    if (!*index) {
        names_append_method(&dictionary->text, window, method);
        *index = function_index(dictionary, names_library(window, window_method(window, method)->mapping));
    }
    return *index;
}

static int32_t frame_type_attribute(struct otlp_dictionary *dictionary, enum frame_kind kind)
{
    static const char *const names[TYPE_COUNT] = {"jvm", "native", "kernel"};
    static const enum frame_type types[FRAME_KIND_COUNT] = {[FRAME_NATIVE] = TYPE_NATIVE, [FRAME_KERNEL] = TYPE_KERNEL};
    int32_t *index = &dictionary->frame_types[types[kind]];
    if (!*index)
        *index = otlp_text_attribute(dictionary, "profile.frame.type", names[types[kind]]);
    return *index;
}

/* A location has either a mapping and an address, or a function and a line. */
static int32_t location_index(struct otlp_dictionary *dictionary, struct location_key key, enum frame_kind kind)
{
    int32_t index;
    key.attribute = frame_type_attribute(dictionary, kind);
    if (!look_up(dictionary, LOCATIONS, &key, sizeof(key), &index))
        return index;
    Otlp__Line line = OTLP__LINE__INIT;
    Otlp__Line *lines = &line;
    line.function = key.function;
    line.number = key.line;
    Otlp__Location location = OTLP__LOCATION__INIT;
    location.mapping = key.mapping;
    location.address = key.address;
    location.n_attributes = 1;
    location.attributes = &key.attribute;
    location.n_lines = !key.mapping;
    location.lines = &lines;
    APPEND(dictionary, locations, &location);
    return index;
}

/* A frame that is only the name in `text`. */
static int32_t location_of_text(struct otlp_dictionary *dictionary)
{
    return location_index(dictionary, (struct location_key){.function = function_index(dictionary, "")}, FRAME_MARKER);
}

static int32_t location_of_class(struct otlp_dictionary *dictionary, uint32_t name)
{
    int32_t *index = &dictionary->classes[name <= dictionary->window->strings.count ? name : 0];
    if (!*index) {
        names_append_class(&dictionary->text, window_string(dictionary->window, name));
        *index = location_of_text(dictionary);
    }
    return *index;
}

static int32_t add_location_of_frame(struct otlp_dictionary *dictionary, uint32_t id)
{
    const struct window_frame *frame = window_frame(dictionary->window, id);
    const struct window_method *method = window_method(dictionary->window, frame->method);
    struct location_key key = {0};
    if (method_is_left_to_backend(dictionary->window, method)) {
        key.mapping = mapping_index(dictionary, method->mapping);
        key.address = method->address;
    } else {
        key.function = function_of_method(dictionary, frame->method);
        key.line = frame->line > 0 ? frame->line : 0;
    }
    return location_index(dictionary, key, frame->kind);
}

static inline int32_t location_of_frame(struct otlp_dictionary *dictionary, uint32_t id)
{
    int32_t *index = &dictionary->locations[id <= dictionary->window->frames.count ? id : 0];
    if (!*index)
        *index = add_location_of_frame(dictionary, id);
    return *index;
}

int32_t otlp_stack(struct otlp_dictionary *dictionary, uint32_t stack, uint32_t class_name)
{
    struct window_stack source = window_stack(dictionary->window, stack);
    int32_t *remembered = &dictionary->stacks[source.depth ? stack : 0];
    if (*remembered && !class_name)
        return *remembered;

    int32_t locations[WINDOW_MAX_DEPTH + 1];
    size_t depth = 0;
    if (class_name)
        locations[depth++] = location_of_class(dictionary, class_name);
    bool too_deep = dictionary->shorten && depth + source.depth > MAX_DEPTH;
    for (size_t i = 0; i < source.depth; i++) {
        if (too_deep && depth == MAX_DEPTH - ROOT_FRAMES_KEPT - 1) {
            buffer_append_text(&dictionary->text, "[frames omitted]");
            locations[depth++] = location_of_text(dictionary);
            i = source.depth - ROOT_FRAMES_KEPT;
        }
        locations[depth++] = location_of_frame(dictionary, source.frames[i]);
    }
    if (!source.depth)
        locations[depth++] = location_of_frame(dictionary, 0);

    Otlp__Stack entry = OTLP__STACK__INIT;
    entry.n_locations = depth;
    entry.locations = locations;
    ENCODE(dictionary, stacks, &entry);
    int32_t index = index_of_entry(dictionary, STACKS);
    if (!class_name)
        *remembered = index;
    return index;
}
