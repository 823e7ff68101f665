#include "lib/formats/jfr/events.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/resolver.h"
#include "lib/util/text.h"
#include "schema/locks.h"

#define MS ((int64_t)1000000)

enum meaning {
    UNKNOWN,
    /* These describe the chunk, and are read first. */
    WINDOW,
    SETTING,
    ATTRIBUTE,
    COUNTER,

    CATALOG_EVENT,
    SAMPLE_DETAIL,
    EXECUTION,
    CPU_TIME,
    WALL,
    ALLOCATION,
    TLAB_ALLOCATION,
    LIVE_OBJECT,
    PARK,
    PLAIN_SAMPLE, /* as its row in the table of profile types says */
    MEANING_COUNT,
};

static const struct {
    const char *name;
    enum meaning meaning;
} known_types[] = {
    {"ringprof.Window", WINDOW},
    {"jdk.ActiveSetting", SETTING},
    {"ringprof.Attribute", ATTRIBUTE},
    {"ringprof.Counter", COUNTER},
    {"ringprof.SampleDetail", SAMPLE_DETAIL},
    {"jdk.ExecutionSample", EXECUTION},
    {"jdk.CPUTimeSample", CPU_TIME},
    {"profiler.WallClockSample", WALL},
    {"jdk.ObjectAllocationSample", ALLOCATION},
    {"jdk.ObjectAllocationInNewTLAB", TLAB_ALLOCATION},
    {"jdk.ObjectAllocationOutsideTLAB", TLAB_ALLOCATION},
    {"profiler.LiveObject", LIVE_OBJECT},
    {"jdk.ThreadPark", PARK},
};

struct type_plan {
    enum meaning meaning;
    const struct event_type *catalog_type;
    enum sample_type sample_type;
};

struct event_reader {
    struct jfr_chunk *chunk;
    struct jfr_recording *recording;
    struct window *window;
    struct jfr_resolver *resolver;
    enum jfr_origin origin;
    struct type_plan *plans; /* one for each of the chunk's types */
    bool seen[MEANING_COUNT];
    const struct type_plan *passed; /* the unwanted type of the last sample, of which one is enough */

    struct window_sample detail; /* for the next sample or event, if `has_detail` */
    bool has_detail;
};

static struct type_plan *plan_of(const struct event_reader *reader, const struct jfr_type *type)
{
    return &reader->plans[type - reader->chunk->metadata.types.items];
}

static void make_plans(const struct event_reader *reader)
{
    const struct event_catalog *catalog = reader->recording->catalog;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct jfr_type *type = jfr_type_by_name(&reader->chunk->metadata, catalog->types[i].name);
        if (type)
            *plan_of(reader, type) = (struct type_plan){.meaning = CATALOG_EVENT, .catalog_type = &catalog->types[i]};
    }
    for (enum sample_type row = 0; row < SAMPLE_TYPE_COUNT; row++) {
        const struct jfr_type *type = jfr_type_by_name(&reader->chunk->metadata, profile_types[row].event.name);
        if (type)
            *plan_of(reader, type) = (struct type_plan){.meaning = PLAIN_SAMPLE, .sample_type = row};
    }
    for (size_t i = 0; i < COUNT_OF(known_types); i++) {
        const struct jfr_type *type = jfr_type_by_name(&reader->chunk->metadata, known_types[i].name);
        if (type)
            plan_of(reader, type)->meaning = known_types[i].meaning;
    }
}

/* "20 ms" from the JDK, or plain nanoseconds from async-profiler. 0 for anything else, such as a rate. */
static int64_t parse_period(const char *text)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"", 1}, {"ns", 1}, {"us", 1000}, {"ms", MS}, {"s", 1000 * MS}};
    char *unit;
    long long number = strtoll(text, &unit, 10);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0 && number > 0 && number < INT64_MAX / units[i].ns)
            return number * units[i].ns;
    }
    return 0;
}

static const char *kept_text(const struct event_reader *reader, const struct jfr_fields *item, const char *field)
{
    return window_string(reader->window, jfr_resolve_string(reader->resolver, jfr_named(item, field)));
}

static void read_setting(const struct event_reader *reader, const struct jfr_fields *item)
{
    struct jfr_recording *recording = reader->recording;
    const struct jfr_type *type = jfr_type_by_id(&reader->chunk->metadata, jfr_named(item, "id").raw);
    enum meaning subject = type ? plan_of(reader, type)->meaning : UNKNOWN;
    const char *name = kept_text(reader, item, "name");
    const char *value = kept_text(reader, item, "value");
    if (subject == WINDOW) {
        window_set_setting(reader->window, name, value);
    } else if (reader->origin == JFR_FROM_JDK) {
        if (subject == EXECUTION && strcmp(name, "period") == 0 && parse_period(value))
            recording->cpu_period = parse_period(value);
    } else if (reader->origin == JFR_FROM_ASYNC_PROFILER) {
        if (strcmp(name, "interval") == 0)
            recording->cpu_period = parse_period(value);
        else if (strcmp(name, "wall") == 0)
            recording->wall_period = parse_period(value);
        else if (strcmp(name, "event") == 0)
            snprintf(recording->sampled_event, sizeof(recording->sampled_event), "%s", value);
    }
}

static void read_description(const struct event_reader *reader, enum meaning meaning, const struct jfr_fields *item)
{
    struct window *window = reader->window;
    if (meaning == WINDOW) {
        if (jfr_number(jfr_named(item, "formatVersion")) > JFR_FORMAT_VERSION)
            jfr_chunk_fail(reader->chunk, -ENOTSUP, "a later release of ringprof wrote it: read it with that release");
        text_parse_hex(jfr_resolve_text(reader->resolver, jfr_named(item, "runId")), window->run_id,
                       sizeof(window->run_id));
        window->number = (uint64_t)jfr_number(jfr_named(item, "number"));
        window->cpu_period = jfr_timespan(reader->chunk, jfr_named(item, "cpuPeriod"));
        window->wall_period = jfr_timespan(reader->chunk, jfr_named(item, "wallPeriod"));
    } else if (meaning == SETTING) {
        read_setting(reader, item);
    } else if (meaning == COUNTER) {
        window_count(window, kept_text(reader, item, "name"), jfr_number(jfr_named(item, "value")));
    } else if (jfr_number(jfr_named(item, "isNumber"))) {
        window_set_number_attribute(window, kept_text(reader, item, "name"),
                                    strtoll(kept_text(reader, item, "value"), NULL, 10));
    } else {
        window_set_attribute(window, kept_text(reader, item, "name"), kept_text(reader, item, "value"));
    }
    if (window->attributes.count + window->settings.count + window->counters.count > JFR_MAX_PROPERTIES)
        jfr_chunk_fail(reader->chunk, -EFBIG, "a chunk has too many attributes, settings and counters");
}

/* A recording that states no period has its profiler's default. */
static void settle_periods(const struct event_reader *reader)
{
    const struct jfr_recording *recording = reader->recording;
    struct window *window = reader->window;
    if (reader->origin != JFR_FROM_RINGPROF) {
        bool only_wall = strcmp(recording->sampled_event, "wall") == 0;
        window->cpu_period = only_wall ? 0 : recording->cpu_period;
        window->wall_period = only_wall && recording->cpu_period ? recording->cpu_period : recording->wall_period;
        if (!window->cpu_period)
            window->cpu_period = reader->origin == JFR_FROM_JDK ? 20 * MS : 10 * MS;
        if (!window->wall_period)
            window->wall_period = 50 * MS;
    }
    if ((reader->seen[EXECUTION] || reader->seen[CPU_TIME]) && window->cpu_period <= 0)
        jfr_chunk_fail(reader->chunk, -EBADMSG, "a chunk has CPU samples but no period");
    if (reader->seen[WALL] && window->wall_period <= 0)
        jfr_chunk_fail(reader->chunk, -EBADMSG, "a chunk has wall samples but no period");
}

static union window_value read_value(const struct event_reader *reader, enum event_field_kind kind,
                                     struct jfr_value value)
{
    switch (kind) {
    case FIELD_FLOAT:
    case FIELD_DOUBLE:
    case FIELD_PERCENTAGE:
        return (union window_value){.real = jfr_real(value)};
    case FIELD_STRING:
    case FIELD_POOLED:
        return (union window_value){jfr_resolve_string(reader->resolver, value)};
    case FIELD_TIMESPAN:
        return (union window_value){jfr_timespan(reader->chunk, value)};
    case FIELD_TIMESTAMP:
        return (union window_value){jfr_timestamp(reader->chunk, value)};
    case FIELD_THREAD:
        return (union window_value){jfr_resolve_thread(reader->resolver, value)};
    case FIELD_CLASS:
        return (union window_value){jfr_resolve_class(reader->resolver, value)};
    case FIELD_METHOD:
        return (union window_value){jfr_resolve_method(reader->resolver, value)};
    case FIELD_STACK:
        return (union window_value){jfr_resolve_stack(reader->resolver, value)};
    default:
        return (union window_value){jfr_number(value)};
    }
}

/* Fields are matched by name, so the JDK's own events fit too. One that the chunk lacks is 0. */
static void read_catalog_event(struct event_reader *reader, const struct event_type *type,
                               const struct jfr_fields *item)
{
    union window_value values[EVENT_MAX_VALUES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < type->field_count && count < EVENT_MAX_VALUES; i++) {
        const struct event_field *field = &type->fields[i];
        struct jfr_value value = jfr_named(item, field->name);
        if (field->kind != FIELD_STRUCT) {
            values[count++] = read_value(reader, field->kind, value);
            continue;
        }
        struct jfr_fields inner;
        bool present = value.field && !value.field->array && value.field->encoding == ENCODED_STRUCT;
        if (present) {
            struct jfr_input in = jfr_input_at(reader->chunk, value.raw);
            jfr_read_fields(reader->chunk, &in, value.field->type, &inner);
        }
        for (size_t j = 0; j < field->type->field_count && count < EVENT_MAX_VALUES; j++) {
            const struct event_field *member = &field->type->fields[j];
            values[count++] =
                read_value(reader, member->kind, present ? jfr_named(&inner, member->name) : (struct jfr_value){0});
        }
    }
    struct window_event event = {.type = type, .time = jfr_timestamp(reader->chunk, jfr_role(item, ROLE_START_TIME))};
    if (type->flags & EVENT_HAS_DURATION)
        event.duration = jfr_timespan(reader->chunk, jfr_role(item, ROLE_DURATION));
    if (type->flags & EVENT_HAS_THREAD)
        event.thread = jfr_resolve_thread(reader->resolver, jfr_role(item, ROLE_THREAD));
    if (type->flags & EVENT_HAS_STACK)
        event.stack = jfr_resolve_stack(reader->resolver, jfr_role(item, ROLE_STACK));
    if (reader->has_detail && reader->detail.time == event.time && reader->detail.count > 1)
        event.others = reader->detail.count - 1;
    reader->has_detail = false;
    window_add_event(reader->window, &event, values);
}

/* An enum thread_state, or JFR_STATE_CPU. The JDK adds "_TIMED" to some names. */
static unsigned read_state(const struct event_reader *reader, const struct jfr_fields *item)
{
    const char *name = jfr_resolve_text(reader->resolver, jfr_role(item, ROLE_STATE));
    for (unsigned state = 0; state < JFR_STATE_COUNT; state++) {
        if (text_starts_with(name, jfr_state_names[state]))
            return state;
    }
    return THREAD_UNKNOWN;
}

static bool is_cpu_clock(const char *event)
{
    static const char *const clocks[] = {"", "cpu", "cpu-clock", "itimer", "ctimer", "wall"};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        if (strcmp(event, clocks[i]) == 0)
            return true;
    }
    return false;
}

/* async-profiler also uses this event for wall time, and for whatever else it was asked to count. */
static void weigh_execution(const struct event_reader *reader, const struct jfr_fields *item,
                            struct window_sample *sample)
{
    sample->type = SAMPLE_CPU;
    sample->value = reader->window->cpu_period;
    if (reader->origin != JFR_FROM_ASYNC_PROFILER)
        return;
    unsigned state = read_state(reader, item);
    const struct jfr_recording *recording = reader->recording;
    if (!is_cpu_clock(recording->sampled_event) && state == JFR_STATE_CPU) {
        sample->type = SAMPLE_PROBE;
        sample->subject = window_add_string(reader->window, recording->sampled_event);
        sample->value = recording->cpu_period ? recording->cpu_period : 1;
    } else if (state != JFR_STATE_CPU && (*recording->sampled_event == 'w' || recording->wall_period)) {
        sample->type = SAMPLE_WALL;
        sample->state = state;
        sample->value = reader->window->wall_period;
    }
}

static void weigh_plain(const struct event_reader *reader, const struct jfr_fields *item, struct window_sample *sample)
{
    const struct profile_type *row = &profile_types[sample->type];
    const struct event_field *field = row->event.fields;
    if (row->subject == SUBJECT_NAME)
        sample->subject = jfr_resolve_string(reader->resolver, jfr_named(item, field->name));
    else if (row->subject == SUBJECT_CLASS && !sample->subject)
        sample->subject = jfr_resolve_class(reader->resolver, jfr_named(item, field->name));
    field += row->subject != SUBJECT_NONE;
    sample->state = THREAD_BLOCKED;
    if (row->event.flags & EVENT_HAS_DURATION)
        sample->value = jfr_timespan(reader->chunk, jfr_role(item, ROLE_DURATION));
    else
        sample->value = read_value(reader, field->kind, jfr_named(item, field->name)).number;
}

static void weigh(const struct event_reader *reader, enum meaning meaning, const struct jfr_fields *item,
                  struct window_sample *sample)
{
    int64_t count = jfr_number(jfr_role(item, ROLE_COUNT));
    int64_t size = jfr_number(jfr_role(item, ROLE_SIZE));
    int64_t buffer_size = jfr_number(jfr_role(item, ROLE_TLAB_SIZE));
    switch (meaning) {
    case EXECUTION:
        weigh_execution(reader, item, sample);
        break;
    case CPU_TIME:
        sample->type = SAMPLE_CPU;
        sample->value = jfr_timespan(reader->chunk, jfr_role(item, ROLE_PERIOD));
        break;
    case WALL:
        sample->type = SAMPLE_WALL;
        sample->count = 0;
        sample->state = read_state(reader, item);
        sample->extent = jfr_timespan(reader->chunk, jfr_role(item, ROLE_EXTENT));
        if (__builtin_mul_overflow(count, reader->window->wall_period, &sample->value))
            sample->value = 0;
        break;
    case PARK:
        sample->type = SAMPLE_LOCK;
        sample->state = THREAD_PARKED;
        sample->value = jfr_timespan(reader->chunk, jfr_role(item, ROLE_DURATION));
        break;
    case PLAIN_SAMPLE:
        weigh_plain(reader, item, sample);
        break;
    default:
        /* The object that needed a new buffer stands for all that will fill it. */
        sample->type = meaning == LIVE_OBJECT ? SAMPLE_LIVE : SAMPLE_ALLOC;
        sample->value = buffer_size > size ? buffer_size : size;
        sample->count = buffer_size > size && size > 0 ? buffer_size / size : 1;
    }
}

/* A CPU sample of several periods was written as that many events. */
static bool extend_last_sample(struct window *window, const struct window_sample *sample)
{
    struct window_sample *last = window->samples.count ? &window->samples.items[window->samples.count - 1] : NULL;
    if (!last || sample->type != SAMPLE_CPU || last->type != SAMPLE_CPU || last->time != sample->time ||
        last->thread != sample->thread || last->stack != sample->stack || last->link != sample->link ||
        sample->value < 0)
        return false;
    last->value = window_sum(last->value, sample->value);
    return true;
}

static void read_sample(struct event_reader *reader, const struct type_plan *plan, const struct jfr_fields *item)
{
    const enum meaning meaning = plan->meaning;
    struct jfr_resolver *resolver = reader->resolver;
    const uint32_t class = jfr_resolve_class(resolver, jfr_role(item, ROLE_CLASS));
    /* Others record every park, and most are of threads that have nothing to do. */
    if (meaning == PARK && reader->origin != JFR_FROM_RINGPROF &&
        !ring_class_is_lock(window_string(reader->window, class)))
        return;
    struct window_sample sample = {
        .time = jfr_timestamp(reader->chunk, jfr_role(item, ROLE_START_TIME)),
        .thread = jfr_resolve_thread(resolver, jfr_role(item, ROLE_THREAD)),
        .subject = class,
        .count = 1,
        .type = plan->sample_type,
    };
    if (meaning == SAMPLE_DETAIL) {
        struct window_link link;
        if (text_parse_hex(jfr_resolve_text(resolver, jfr_role(item, ROLE_TRACE_ID)), link.trace_id,
                           sizeof(link.trace_id)) &&
            text_parse_hex(jfr_resolve_text(resolver, jfr_role(item, ROLE_SPAN_ID)), link.span_id,
                           sizeof(link.span_id)))
            sample.link = window_add_link(reader->window, &link);
        sample.count = jfr_number(jfr_role(item, ROLE_COUNT));
        reader->detail = sample;
        reader->has_detail = true;
        return;
    }
    weigh(reader, meaning, item, &sample);
    if (!(reader->recording->unwanted & 1U << sample.type))
        sample.stack = jfr_resolve_stack(resolver, jfr_role(item, ROLE_STACK));
    else if (reader->origin == JFR_FROM_RINGPROF && sample.type != SAMPLE_PROBE && sample.value > 0)
        reader->passed = plan;

    const uint64_t address = (uint64_t)jfr_number(jfr_role(item, ROLE_ADDRESS));
    if (address)
        sample.lock = window_add_lock(
            reader->window,
            &(struct window_lock){address, sample.subject, jfr_resolve_thread(resolver, jfr_role(item, ROLE_OWNER))});
    if (reader->has_detail && reader->detail.time == sample.time && reader->detail.thread == sample.thread) {
        sample.count = reader->detail.count;
        sample.link = reader->detail.link;
    }
    reader->has_detail = false;
    if (!extend_last_sample(reader->window, &sample))
        window_add_sample(reader->window, &sample);
}

/* The JDK can record CPU time, and allocations, in two ways at once. The more exact one counts. */
static bool is_superseded(const struct event_reader *reader, enum meaning meaning)
{
    return (meaning == EXECUTION && reader->seen[CPU_TIME]) || (meaning == ALLOCATION && reader->seen[TLAB_ALLOCATION]);
}

/* `next` is the offset of the record after this one. A detail goes with its sample. */
static bool is_passed_over(const struct event_reader *reader, const struct type_plan *plan, size_t next)
{
    struct jfr_input fields;
    if (!reader->passed || plan->meaning != SAMPLE_DETAIL)
        return plan == reader->passed;
    const struct jfr_type *type = jfr_next_event(reader->chunk, &next, &fields);
    return type && plan_of(reader, type) == reader->passed;
}

static void read_pass(struct event_reader *reader, bool descriptions)
{
    struct jfr_chunk *chunk = reader->chunk;
    size_t offset = 0;
    struct jfr_input fields;
    unsigned events_read = 0;
    for (const struct jfr_type *type; (type = jfr_next_event(chunk, &offset, &fields));) {
        const struct type_plan *plan = plan_of(reader, type);
        reader->seen[plan->meaning] = true;
        if (plan->meaning == UNKNOWN || (plan->meaning < CATALOG_EVENT) != descriptions ||
            is_superseded(reader, plan->meaning) || is_passed_over(reader, plan, offset))
            continue;
        struct jfr_fields item;
        jfr_read_fields(chunk, &fields, type, &item);
        if (descriptions)
            read_description(reader, plan->meaning, &item);
        else if (plan->meaning == CATALOG_EVENT)
            read_catalog_event(reader, plan->catalog_type, &item);
        else
            read_sample(reader, plan, &item);
        if (++events_read % 256 == 0 && window_memory(reader->window) > JFR_MAX_WINDOW_MEMORY)
            jfr_chunk_fail(chunk, -EFBIG, "a chunk needs more than 1 GiB of memory");
    }
}

static enum jfr_origin origin_of(const struct jfr_metadata *metadata)
{
    if (jfr_type_by_name(metadata, "ringprof.Window"))
        return JFR_FROM_RINGPROF;
    return jfr_type_by_name(metadata, "profiler.Log") ? JFR_FROM_ASYNC_PROFILER : JFR_FROM_JDK;
}

int jfr_read_events(struct jfr_chunk *chunk, struct jfr_recording *recording, struct window *window)
{
    struct event_reader reader = {
        .chunk = chunk,
        .recording = recording,
        .window = window,
        .origin = origin_of(&chunk->metadata),
        .plans = calloc(chunk->metadata.types.count + 1, sizeof(struct type_plan)),
    };
    /* One recorder's settings say nothing about another's samples. */
    if (reader.origin != recording->origin)
        *recording = (struct jfr_recording){recording->catalog, reader.origin, .chunks = recording->chunks,
                                            .unwanted = recording->unwanted};
    reader.resolver = jfr_resolver_new(chunk, reader.origin, window);
    if (reader.plans && reader.resolver) {
        window->number = recording->chunks++;
        window->start = chunk->start;
        window->end = window_sum(chunk->start, chunk->duration);
        make_plans(&reader);
        read_pass(&reader, true);
        settle_periods(&reader);
        read_pass(&reader, false);
    } else {
        window->failed = true;
    }
    jfr_resolver_free(reader.resolver);
    free(reader.plans);
    if (window_status(window))
        jfr_chunk_fail(chunk, -ENOMEM, NULL);
    return chunk->error ? chunk->error : reader.seen[WINDOW] || reader.origin != JFR_FROM_RINGPROF;
}
