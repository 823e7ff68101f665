#include "lib/formats/pprof.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/formats/message.h"
#include "lib/formats/proto/pprof.pb-c.h"
#include "lib/util/compress.h"
#include "lib/window/names.h"
#include "lib/window/totals.h"

#define APPEND(writer, field, entry) \
    MESSAGE_APPEND_ENTRY(&(writer)->plain, Pprof__Profile, PPROF__PROFILE__INIT, field, entry)

enum {
    /* All code that has a name is in this one, which tells pprof not to look for symbols. */
    NAMED_MAPPING = 1,
    MAX_LABELS = 6,
};

/* An entry of a table is encoded when it is first used. */
struct pprof_writer {
    const struct measures *measures;
    struct intern strings, mappings, functions, locations;
    struct buffer plain; /* encoded, but not yet compressed */
    struct buffer text;
    ARRAY(int64_t) values; /* one for each measure */
    uint64_t stack[WINDOW_MAX_DEPTH];
    unsigned detail; /* of enum totals_detail */
};

static int64_t string_index(struct pprof_writer *writer, const char *text)
{
    uint32_t known = writer->strings.count;
    uint32_t id = intern_add(&writer->strings, text, strlen(text));
    if (id > known)
        APPEND(writer, strings, (char *)text);
    return id ? id - 1 : 0;
}

/* The index of what was put together in `text`, which is emptied. */
static int64_t take_text(struct pprof_writer *writer)
{
    int64_t index = string_index(writer, buffer_text(&writer->text));
    writer->text.size = 0;
    return index;
}

struct pprof_writer *pprof_writer_new(const struct measures *measures)
{
    struct pprof_writer *writer = calloc(1, sizeof(*writer));
    if (!writer || !array_extend(&writer->values, measures->list.count)) {
        free(writer);
        return NULL;
    }
    writer->measures = measures;
    writer->detail = TOTALS_BY_THREAD | TOTALS_BY_LINK;
    string_index(writer, "");
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = NAMED_MAPPING;
    mapping.path = string_index(writer, "java");
    mapping.has_functions = mapping.has_line_numbers = true;
    APPEND(writer, mappings, &mapping);
    return writer;
}

void pprof_writer_free(struct pprof_writer *writer)
{
    if (!writer)
        return;
    intern_release(&writer->strings);
    intern_release(&writer->mappings);
    intern_release(&writer->functions);
    intern_release(&writer->locations);
    buffer_release(&writer->plain);
    buffer_release(&writer->text);
    free(writer->values.items);
    free(writer);
}

static uint64_t mapping_id(struct pprof_writer *writer, const struct window *window, uint32_t id)
{
    const struct window_mapping *source = window_mapping(window, id);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.start = source->start;
    mapping.limit = source->limit;
    mapping.file_offset = source->file_offset;
    mapping.path = string_index(writer, window_string(window, source->path));
    mapping.build_id = string_index(writer, window_string(window, source->build_id));
    uint64_t key[] = {mapping.start, mapping.limit, mapping.file_offset, (uint64_t)mapping.build_id};
    uint32_t known = writer->mappings.count;
    mapping.id = NAMED_MAPPING + (uint64_t)intern_add(&writer->mappings, key, sizeof(key));
    if (writer->mappings.count > known)
        APPEND(writer, mappings, &mapping);
    return mapping.id;
}

static uint64_t function_id(struct pprof_writer *writer, const struct window *window, uint32_t method)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    names_append_method(&writer->text, window, method);
    function.name = take_text(writer);
    function.path = string_index(writer, names_library(window, window_method(window, method)->mapping));
    int64_t key[] = {function.name, function.path};
    uint32_t known = writer->functions.count;
    function.id = intern_add(&writer->functions, key, sizeof(key));
    if (function.id > known)
        APPEND(writer, functions, &function);
    return function.id;
}

/* What one window's frames and methods have become, by their ids; 0 until then. */
struct known {
    uint32_t *locations, *functions;
};

static uint32_t location_id(struct pprof_writer *writer, const struct window *window, uint32_t frame_id,
                            uint32_t *functions)
{
    const struct window_frame *frame = window_frame(window, frame_id);
    const struct window_method *method = window_method(window, frame->method);
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line line = PPROF__LINE__INIT;
    Pprof__Line *lines = &line;
    if (method_is_left_to_backend(window, method)) {
        location.mapping = mapping_id(writer, window, method->mapping);
        location.address = method->address;
    } else {
        uint32_t *function = &functions[frame->method <= window->methods.count ? frame->method : 0];
        if (!*function)
            *function = (uint32_t)function_id(writer, window, frame->method);
        location.mapping = NAMED_MAPPING;
        location.n_lines = 1;
        location.lines = &lines;
        line.function = *function;
        line.number = frame->line > 0 ? frame->line : 0;
    }
    uint64_t key[] = {location.mapping, location.address, line.function, (uint64_t)line.number};
    uint32_t known = writer->locations.count;
    location.id = intern_add(&writer->locations, key, sizeof(key));
    if (location.id > known)
        APPEND(writer, locations, &location);
    return (uint32_t)location.id;
}

struct labels {
    Pprof__Label items[MAX_LABELS];
    Pprof__Label *pointers[MAX_LABELS];
    size_t count;
};

/* The value is what has been put together in `text`. */
static void add_label(struct pprof_writer *writer, struct labels *labels, const char *key)
{
    if (!writer->text.size)
        return;
    Pprof__Label *label = labels->pointers[labels->count] = &labels->items[labels->count];
    labels->count++;
    pprof__label__init(label);
    label->text = take_text(writer);
    label->key = string_index(writer, key);
}

static void make_labels(struct pprof_writer *writer, const struct window *window, const struct window_sample *sample,
                        struct labels *labels)
{
    buffer_append_text(&writer->text, names_thread(window, sample->thread));
    add_label(writer, labels, "thread");
    buffer_append_text(&writer->text, names_thread(window, window_thread(window, sample->thread)->carrier));
    add_label(writer, labels, "carrier");
    buffer_append_text(&writer->text, names_state(sample->state));
    add_label(writer, labels, "state");
    if (sample->type != SAMPLE_PROBE) {
        names_append_class(&writer->text, window_string(window, sample->subject));
        add_label(writer, labels, "class");
    }
    if (sample->link) {
        const struct window_link *link = window_link(window, sample->link);
        buffer_append_hex(&writer->text, link->trace_id, sizeof(link->trace_id));
        add_label(writer, labels, "trace_id");
        buffer_append_hex(&writer->text, link->span_id, sizeof(link->span_id));
        add_label(writer, labels, "span_id");
    }
}

static void put_sample(struct pprof_writer *writer, const struct window *window, const struct window_sample *total,
                       struct known known)
{
    bool measured = false;
    for (size_t i = 0; i < writer->values.count; i++) {
        writer->values.items[i] = measure_of(&writer->measures->list.items[i], window, total);
        measured |= writer->values.items[i] != 0;
    }
    if (!measured)
        return;

    /* pprof would leave a sample without frames out of its tables, though not out of their total. */
    static const uint32_t unknown_frame = 0;
    struct window_stack stack = window_stack(window, total->stack);
    if (!stack.depth)
        stack = (struct window_stack){&unknown_frame, 1};
    for (size_t i = 0; i < stack.depth; i++) {
        uint32_t frame = stack.frames[i] <= window->frames.count ? stack.frames[i] : 0;
        if (!known.locations[frame])
            known.locations[frame] = location_id(writer, window, frame, known.functions);
        writer->stack[i] = known.locations[frame];
    }
    struct labels labels = {.count = 0};
    make_labels(writer, window, total, &labels);

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = stack.depth;
    sample.locations = writer->stack;
    sample.n_values = writer->values.count;
    sample.values = writer->values.items;
    sample.n_labels = labels.count;
    sample.labels = labels.pointers;
    APPEND(writer, samples, &sample);
}

static int put_samples(struct pprof_writer *writer, const struct window *window)
{
    window_samples totals;
    int error = window_totals(window, writer->detail, &totals);
    const struct known known = {calloc((size_t)window->frames.count + 1, sizeof(uint32_t)),
                                calloc((size_t)window->methods.count + 1, sizeof(uint32_t))};
    if (!known.locations || !known.functions || window_status(window))
        error = -ENOMEM;
    for (size_t i = 0; i < totals.count && !error; i++)
        put_sample(writer, window, &totals.items[i], known);
    free(known.locations);
    free(known.functions);
    free(totals.items);
    return error;
}

static void put_comment(struct pprof_writer *writer)
{
    int64_t comment = take_text(writer);
    APPEND(writer, comments, comment);
}

static void put_description(struct pprof_writer *writer, const struct window *window)
{
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;
    for (size_t i = 0; i < writer->measures->list.count; i++) {
        const struct measure *measure = &writer->measures->list.items[i];
        Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
        type.type = string_index(writer, measure->name);
        type.unit = string_index(writer, measure->unit);
        APPEND(writer, sample_types, &type);
        if (i > 0)
            continue;
        period_type = type;
        profile.default_sample_type = type.type;
        if (measure->type == SAMPLE_CPU || measure->type == SAMPLE_WALL)
            profile.period = measure->type == SAMPLE_CPU ? window->cpu_period : window->wall_period;
    }
    profile.period_type = &period_type;
    profile.start_ns = window->start;
    profile.duration_ns = window->end > window->start ? window->end - window->start : 0;
    message_append(&writer->plain, &profile.base);

    /* `pprof -comments` shows these. Its other reports leave out a comment that starts with '#'. */
    for (size_t i = 0; i < window->attributes.count; i++) {
        buffer_printf(&writer->text, "# %s=%s", window_string(window, window->attributes.items[i].key),
                      window_string(window, window->attributes.items[i].value));
        put_comment(writer);
    }
    for (size_t i = 0; i < window->counters.count; i++) {
        buffer_printf(&writer->text, "# %s=%" PRId64, window_string(window, window->counters.items[i].name),
                      window->counters.items[i].value);
        put_comment(writer);
    }
}

static int flush(struct pprof_writer *writer, struct buffer *out)
{
    if (writer->plain.failed || writer->text.failed || writer->strings.failed || writer->mappings.failed ||
        writer->functions.failed || writer->locations.failed)
        return -ENOMEM;
    int error = compress_gzip(writer->plain.data, writer->plain.size, out);
    writer->plain.size = 0;
    return error;
}

int pprof_writer_add(struct pprof_writer *writer, const struct window *window, struct buffer *out)
{
    int error = put_samples(writer, window);
    return error ? error : flush(writer, out);
}

int pprof_writer_finish(struct pprof_writer *writer, const struct window *description, struct buffer *out)
{
    put_description(writer, description);
    return flush(writer, out);
}

static bool is_enabled(const struct window *window, enum sample_type type)
{
    char key[32];
    (void)snprintf(key, sizeof(key), "%s.enabled", profile_types[type].name);
    const char *value = window_setting(window, key);
    return value && strcmp(value, "true") == 0;
}

int pprof_write_measures(const struct window *window, const struct measures *measures, bool thread_names,
                         struct buffer *out)
{
    struct pprof_writer *writer = pprof_writer_new(measures);
    if (!writer)
        return -ENOMEM;
    writer->detail = TOTALS_BY_LINK | (thread_names ? TOTALS_BY_THREAD : 0);
    int error = put_samples(writer, window);
    if (!error)
        error = pprof_writer_finish(writer, window, out);
    pprof_writer_free(writer);
    return error;
}

int pprof_write_compressed(const struct window *window, struct buffer *out)
{
    /* pprof merges files by the sample types that they share, so even an idle window has cpu and all that are on. */
    struct measures measures = {0};
    int error = measures_add_type(&measures, SAMPLE_CPU);
    for (enum sample_type type = 0; type < SAMPLE_PROBE && !error; type++)
        error = is_enabled(window, type) ? measures_add_type(&measures, type) : 0;
    if (!error)
        error = measures_add_window(&measures, window);
    if (!error)
        error = pprof_write_measures(window, &measures, true, out);
    measures_release(&measures);
    return error;
}
