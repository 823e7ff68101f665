#include "lib/formats/jfr/writer.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/formats/jfr/format.h"
#include "lib/formats/jfr/output.h"
#include "lib/formats/jfr/pools.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/schema.h"
#include "lib/formats/jfr/types.h"
#include "lib/util/compress.h"
#include "lib/util/memory.h"
#include "lib/window/fields.h"
#include "lib/window/round.h"

/* What the JDK writes for a time that is not known. */
#define NO_TIME INT64_MIN

/* async-profiler's converter keeps keys in an int. Above this, numbering starts again, behind an empty chunk. */
#define LAST_FIRST_KEY (INT32_MAX / 2)

#define LARGE_CHUNK ((size_t)512 * 1024)

struct chunk_writer {
    struct buffer *out;
    const struct window *window;
    struct jfr_pools *pools;
    struct buffer hex;
};

static size_t begin_event(const struct chunk_writer *writer, unsigned type, int64_t time)
{
    size_t block = jfr_begin_block(writer->out, type);
    jfr_put_long(writer->out, time);
    return block;
}

static void put_hex(struct chunk_writer *writer, const uint8_t *bytes, size_t size)
{
    writer->hex.size = 0;
    buffer_append_hex(&writer->hex, bytes, size);
    jfr_put_string(writer->out, buffer_text(&writer->hex));
}

static int64_t duration_of(const struct window *window)
{
    return window->end > window->start ? window->end - window->start : 0;
}

static void put_setting(const struct chunk_writer *writer, unsigned event_type, const char *name, const char *value)
{
    size_t block = begin_event(writer, JFR_ACTIVE_SETTING, writer->window->start);
    jfr_put_long(writer->out, 0);   /* duration */
    jfr_put_varint(writer->out, 0); /* thread */
    jfr_put_long(writer->out, event_type);
    jfr_put_string(writer->out, name);
    jfr_put_string(writer->out, value);
    jfr_end_block(writer->out, block);
}

/* Other readers look for the period as the JDK or as async-profiler records it. */
static void put_period(const struct chunk_writer *writer, unsigned event_type, const char *alias, int64_t period)
{
    if (period <= 0)
        return;
    char text[32];
    bool whole = period % 1000000 == 0;
    snprintf(text, sizeof(text), "%" PRId64 " %s", whole ? period / 1000000 : period, whole ? "ms" : "ns");
    put_setting(writer, event_type, "period", text);
    snprintf(text, sizeof(text), "%" PRId64, period);
    put_setting(writer, event_type, alias, text);
}

static void put_description(struct chunk_writer *writer)
{
    const struct window *window = writer->window;
    struct buffer *out = writer->out;
    size_t block = begin_event(writer, JFR_WINDOW, window->start);
    jfr_put_long(out, duration_of(window));
    jfr_put_int(out, JFR_FORMAT_VERSION);
    put_hex(writer, window->run_id, sizeof(window->run_id));
    jfr_put_varint(out, window->number);
    jfr_put_long(out, window->cpu_period);
    jfr_put_long(out, window->wall_period);
    jfr_end_block(out, block);

    for (size_t i = 0; i < window->attributes.count; i++) {
        block = begin_event(writer, JFR_ATTRIBUTE, window->start);
        jfr_put_string(out, window_string(window, window->attributes.items[i].key));
        jfr_put_string(out, window_string(window, window->attributes.items[i].value));
        jfr_put_varint(out, window->attributes.items[i].is_number);
        jfr_end_block(out, block);
    }
    for (size_t i = 0; i < window->counters.count; i++) {
        block = begin_event(writer, JFR_COUNTER, window->start);
        jfr_put_string(out, window_string(window, window->counters.items[i].name));
        jfr_put_long(out, window->counters.items[i].value);
        jfr_end_block(out, block);
    }
    for (size_t i = 0; i < window->settings.count; i++)
        put_setting(writer, JFR_WINDOW, window_string(window, window->settings.items[i].key),
                    window_string(window, window->settings.items[i].value));
    put_period(writer, profile_types[SAMPLE_CPU].event.id, "interval", window->cpu_period);
    put_period(writer, profile_types[SAMPLE_WALL].event.id, "wall", window->wall_period);
}

/* Appending fields to a stock event would break async-profiler's converter, so they go in an event just before it. */
static void put_detail(struct chunk_writer *writer, int64_t time, uint32_t thread, int64_t count, uint32_t link_id)
{
    size_t block = begin_event(writer, JFR_SAMPLE_DETAIL, time);
    jfr_put_varint(writer->out, jfr_thread_key(writer->pools, thread));
    jfr_put_long(writer->out, count);
    if (link_id) {
        const struct window_link *link = window_link(writer->window, link_id);
        put_hex(writer, link->trace_id, sizeof(link->trace_id));
        put_hex(writer, link->span_id, sizeof(link->span_id));
    } else {
        jfr_put_string(writer->out, NULL);
        jfr_put_string(writer->out, NULL);
    }
    jfr_end_block(writer->out, block);
}

static void put_sample_fields(struct chunk_writer *writer, const struct event_type *event,
                              const struct window_sample *sample)
{
    const enum sample_subject subject = profile_types[sample->type].subject;
    size_t field = subject != SUBJECT_NONE;
    if (subject != SUBJECT_NONE)
        jfr_put_varint(writer->out,
                       (subject == SUBJECT_CLASS ? jfr_class_key : jfr_symbol_key)(writer->pools, sample->subject));
    if (!(event->flags & EVENT_HAS_DURATION)) {
        jfr_put_long(writer->out, sample->value);
        field++;
    }
    for (; field < event->field_count; field++) {
        const enum event_field_kind kind = event->fields[field].kind;
        const struct window_lock *lock = window_lock(writer->window, sample->lock);
        if (kind == FIELD_THREAD)
            jfr_put_varint(writer->out, jfr_thread_key(writer->pools, lock->owner));
        else if (kind == FIELD_ADDRESS)
            jfr_put_varint(writer->out, lock->address);
        else
            jfr_put_long(writer->out, kind == FIELD_TIMESPAN || kind == FIELD_TIMESTAMP ? NO_TIME : 0);
    }
}

static void put_sample_event(struct chunk_writer *writer, const struct window_sample *sample)
{
    const bool is_park = sample->type == SAMPLE_LOCK && sample->state == THREAD_PARKED;
    const struct event_type *event = is_park ? jfr_park_event : &profile_types[sample->type].event;
    struct buffer *out = writer->out;
    if (sample->link || sample->count != (profile_types[sample->type].measures.count ? 1 : 0))
        put_detail(writer, sample->time, sample->thread, sample->count, sample->link);
    size_t block = begin_event(writer, event->id, sample->time);
    if (event->flags & EVENT_HAS_DURATION)
        jfr_put_long(out, sample->value);
    jfr_put_varint(out, jfr_thread_key(writer->pools, sample->thread));
    jfr_put_varint(out, jfr_stack_key(writer->pools, sample->stack));
    if (sample->type == SAMPLE_CPU) {
        jfr_put_varint(out, 1 + JFR_STATE_CPU);
    } else if (sample->type == SAMPLE_WALL) {
        jfr_put_varint(out, 1U + sample->state);
        jfr_put_long(out, sample->value / writer->window->wall_period);
        jfr_put_long(out, sample->extent);
    } else {
        put_sample_fields(writer, event, sample);
    }
    jfr_end_block(out, block);
}

static void put_samples_of(struct chunk_writer *writer, enum sample_type type)
{
    const struct window *window = writer->window;
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        if (sample->type != type)
            continue;
        for (int64_t n = type == SAMPLE_CPU ? sample->value / window->cpu_period : 1; n > 0; n--)
            put_sample_event(writer, sample);
    }
}

/* Wall samples come last: Pyroscope applies the count of one to the events of other types that follow it. */
static void put_samples(struct chunk_writer *writer)
{
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++)
        if (type != SAMPLE_WALL)
            put_samples_of(writer, type);
    put_samples_of(writer, SAMPLE_WALL);
}

static void put_value(const struct chunk_writer *writer, const struct event_field *field, union window_value value)
{
    struct buffer *out = writer->out;
    uint32_t id = (uint32_t)value.number;
    switch (field->kind) {
    case FIELD_INT:
        jfr_put_int(out, (int32_t)value.number);
        break;
    case FIELD_BOOLEAN:
        jfr_put_varint(out, value.number != 0);
        break;
    case FIELD_FLOAT:
    case FIELD_PERCENTAGE:
        jfr_put_float(out, (float)value.real);
        break;
    case FIELD_DOUBLE:
        jfr_put_double(out, value.real);
        break;
    case FIELD_STRING:
        jfr_put_string(out, id ? window_string(writer->window, id) : NULL);
        break;
    case FIELD_THREAD:
        jfr_put_varint(out, jfr_thread_key(writer->pools, id));
        break;
    case FIELD_CLASS:
        jfr_put_varint(out, jfr_class_key(writer->pools, id));
        break;
    case FIELD_METHOD:
        jfr_put_varint(out, jfr_method_key(writer->pools, id));
        break;
    case FIELD_STACK:
        jfr_put_varint(out, jfr_stack_key(writer->pools, id));
        break;
    case FIELD_POOLED:
        jfr_put_varint(out, jfr_pooled_string_key(writer->pools, field->type, id));
        break;
    default:
        jfr_put_long(out, value.number);
    }
}

static void put_event(struct chunk_writer *writer, const struct window_event *event)
{
    if (event->others)
        put_detail(writer, event->time, event->thread, window_event_count(event), 0);
    size_t block = begin_event(writer, JFR_CATALOG_EVENTS + (unsigned)event->type->id, event->time);
    if (event->type->flags & EVENT_HAS_DURATION)
        jfr_put_long(writer->out, event->duration);
    if (event->type->flags & EVENT_HAS_THREAD)
        jfr_put_varint(writer->out, jfr_thread_key(writer->pools, event->thread));
    if (event->type->flags & EVENT_HAS_STACK)
        jfr_put_varint(writer->out, jfr_stack_key(writer->pools, event->stack));
    const struct event_field *fields[EVENT_MAX_VALUES];
    size_t count = event_type_flatten(event->type, fields);
    for (size_t i = 0; i < count; i++)
        put_value(writer, fields[i], writer->window->values.items[event->first_value + i]);
    jfr_end_block(writer->out, block);
}

static int put_chunk(struct jfr_file *file, const struct window *window, bool with_events, struct buffer *out)
{
    struct chunk_writer writer = {.out = out, .window = window, .pools = jfr_pools_new(window, file->last_key)};
    if (!writer.pools)
        return -ENOMEM;
    /* Ticks are nanoseconds since the epoch, because the JDK applies one chunk's clock to the next. */
    struct jfr_header header = {
        .magic = JFR_MAGIC,
        .major = htobe16(2),
        .metadata = htobe64(sizeof(header)),
        .start = htobe64((uint64_t)window->start),
        .duration = htobe64((uint64_t)duration_of(window)),
        .start_ticks = htobe64((uint64_t)window->start),
        .ticks_per_second = htobe64(JFR_NS_PER_SECOND),
        .flags = JFR_FLAG_VARINTS,
    };
    size_t start = out->size;
    buffer_append(out, &header, sizeof(header));
    /* Each of the JDK's field parsers also remembers its last constant, until the metadata's id changes. */
    jfr_put_metadata(out, file->catalog ? file->catalog : &event_catalog, !with_events);
    if (with_events) {
        put_description(&writer);
        for (size_t i = 0; i < window->events.count; i++)
            put_event(&writer, &window->events.items[i]);
        put_samples(&writer);
    }
    header.last_checkpoint = htobe64(out->size - start);
    file->last_key = jfr_put_checkpoint(out, writer.pools);
    header.size = htobe64(out->size - start);

    bool failed = out->failed || writer.hex.failed;
    jfr_pools_free(writer.pools);
    buffer_release(&writer.hex);
    if (failed)
        return -ENOMEM;
    memcpy(out->data + start, &header, sizeof(header));
    return out->size - start > JFR_MAX_CHUNK ? -EFBIG : 0;
}

static int check_window(const struct window *window)
{
    if (window_status(window))
        return window_status(window);
    if (!window_is_rounded(window) || window->start < 0)
        return -EINVAL;
    int64_t cpu_events = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        if (sample->type == SAMPLE_CPU)
            cpu_events = window_sum(cpu_events, sample->value / window->cpu_period);
        if (sample->type == SAMPLE_WALL && sample->value / window->wall_period > INT32_MAX)
            return -EFBIG;
    }
    size_t properties = window->attributes.count + window->settings.count + window->counters.count;
    return cpu_events > JFR_MAX_CPU_PERIODS || properties > JFR_MAX_PROPERTIES ? -EFBIG : 0;
}

int jfr_write_chunk(struct jfr_file *file, const struct window *window, struct buffer *out)
{
    int error = check_window(window);
    /*
     * For a key that it saw in the chunk before, the JDK silently keeps the old value. An empty chunk makes it
     * forget them, so that files can be joined although each numbers its constants from 1.
     */
    if (!error && (!file->started || file->last_key > LAST_FIRST_KEY)) {
        /* Of chunks that start in the same nanosecond, Mission Control reads only the first. */
        struct window empty = {.start = window->start ? window->start - 1 : 1};
        file->last_key = 0;
        file->started = true;
        error = put_chunk(file, &empty, false, out);
    }
    return error ? error : put_chunk(file, window, true, out);
}

int jfr_write(const struct window *window, struct buffer *out)
{
    struct jfr_file file = {0};
    return jfr_write_chunk(&file, window, out);
}

int jfr_write_compressed(const struct window *window, struct buffer *out)
{
    struct buffer plain = {0};
    int error = jfr_write(window, &plain);
    /* The pools have just left holes in the heap, and zstd's tables are mapped apart from it. */
    if (plain.size > LARGE_CHUNK)
        memory_trim_heap();
    if (!error)
        error = compress_zstd(plain.data, plain.size, out);
    buffer_release(&plain);
    return error;
}
