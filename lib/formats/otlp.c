#include "lib/formats/otlp.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/formats/measure.h"
#include "lib/formats/message.h"
#include "lib/formats/otlp_dictionary.h"
#include "lib/formats/otlp_request.h"
#include "lib/util/hash.h"
#include "lib/util/text.h"
#include "lib/window/names.h"
#include "lib/window/round.h"

/*
 * By default Pyroscope takes 16,000 samples in a profile, and 2 MB at a time. It measures the latter after turning
 * the request into pprof, where each sample repeats its stack.
 */
enum {
    MAX_ROWS = 16000,
    MAX_REQUEST_WEIGHT = 1500 * 1000,
    ROW_WEIGHT = 40,
    FRAME_WEIGHT = 2,
    MAX_ROW_ATTRIBUTES = 4,
};

/* Samples that are equal in these are one row, with one value: Pyroscope refuses more. */
struct row {
    int32_t stack, link;
    int32_t attribute_count, attributes[MAX_ROW_ATTRIBUTES];
};

/* Elastic stores nothing without a time, and the protocol wants as many times as values. It is the row's first. */
struct observation {
    int64_t value;
    uint64_t time;
};

struct encoder {
    const struct window *window;
    const struct otlp_options *options;
    otlp_requests *requests;

    /* The request at hand. */
    struct otlp_dictionary *dictionary;
    struct otlp_items profiles;
    size_t row_weight;

    /* The profile at hand. */
    struct intern rows;
    ARRAY(struct observation) values;
    unsigned part;
};

static int32_t type_name_index(struct encoder *encoder, const char *name)
{
    char reduced[200] = "_";
    for (size_t i = 0; name[i] && i < sizeof(reduced) - 1; i++)
        reduced[i] = isascii(name[i]) && isalnum(name[i]) ? (char)tolower(name[i]) : '_';
    return otlp_string(encoder->dictionary, reduced);
}

/* The times tell a merge of several windows from the first of them. */
static int make_profile_id(const struct encoder *encoder, const struct measure *measure, uint8_t id[16])
{
    const struct window *window = encoder->window;
    struct buffer identity = {0};
    buffer_append(&identity, window->run_id, sizeof(window->run_id));
    buffer_printf(&identity, "%" PRIu64 " %" PRId64 " %" PRId64 " %u %s %s", window->number, window->start, window->end,
                  encoder->part, profile_types[measure->type].name, measure->name);
    hash128(identity.data, identity.size, id);
    int error = buffer_status(&identity);
    buffer_release(&identity);
    return error;
}

static int put_profile_head(struct encoder *encoder, const struct measure *measure, struct buffer *out)
{
    const struct window *window = encoder->window;
    /* Only as samples/count does Pyroscope file CPU time under its standard type. */
    bool cpu = measure->type == SAMPLE_CPU;
    Otlp__ValueType sample_type = OTLP__VALUE_TYPE__INIT;
    sample_type.type = type_name_index(encoder, cpu ? "samples" : measure->name);
    sample_type.unit = otlp_string(encoder->dictionary, cpu ? "count" : measure->unit);
    Otlp__ValueType period_type = OTLP__VALUE_TYPE__INIT;
    period_type.type = type_name_index(encoder, measure->period_name);
    period_type.unit = otlp_string(encoder->dictionary, measure->period_unit);

    uint8_t id[16];
    Otlp__Profile profile = OTLP__PROFILE__INIT;
    profile.sample_type = &sample_type;
    profile.period_type = &period_type;
    profile.period = 1;
    if (cpu || measure->type == SAMPLE_WALL)
        profile.period = cpu ? window->cpu_period : window->wall_period;
    profile.start_ns = (uint64_t)window->start;
    profile.duration_ns = window->end > window->start ? (uint64_t)(window->end - window->start) : 0;
    profile.id = (ProtobufCBinaryData){sizeof(id), id};
    const struct otlp_options *options = encoder->options;
    if (options->payload_format && options->payload_size && !encoder->requests->count && !encoder->profiles.count) {
        profile.payload_format = (char *)options->payload_format;
        profile.payload = (ProtobufCBinaryData){options->payload_size, (uint8_t *)options->payload};
    }
    int error = make_profile_id(encoder, measure, id);
    message_append(out, &profile.base);
    return error;
}

static int end_profile(struct encoder *encoder, const struct measure *measure)
{
    if (!encoder->values.count)
        return 0;
    struct buffer encoded = {0};
    int error = put_profile_head(encoder, measure, &encoded);
    for (uint32_t i = 0; i < encoder->values.count; i++) {
        struct row row = *(const struct row *)intern_key(&encoder->rows, i + 1);
        Otlp__Sample sample = OTLP__SAMPLE__INIT;
        sample.stack = row.stack;
        sample.link = row.link;
        sample.n_attributes = (size_t)row.attribute_count;
        sample.attributes = row.attributes;
        sample.n_values = sample.n_times = 1;
        sample.values = &encoder->values.items[i].value;
        sample.times = &encoder->values.items[i].time;
        MESSAGE_APPEND_ENTRY(&encoded, Otlp__Profile, OTLP__PROFILE__INIT, samples, &sample);
    }
    intern_release(&encoder->rows);
    encoder->values.count = 0;
    encoder->part++;

    otlp_add_item(&encoder->profiles, &encoded);
    buffer_release(&encoded);
    return error ? error : buffer_status(&encoder->profiles.encoded);
}

static void discard_request(struct encoder *encoder)
{
    buffer_release(&encoder->profiles.encoded);
    encoder->row_weight = 0;
    otlp_dictionary_free(encoder->dictionary);
    encoder->dictionary = NULL;
}

static int end_request(struct encoder *encoder)
{
    if (!encoder->profiles.count)
        return 0;
    const struct otlp_contents contents = {CONF_PROFILES, &encoder->profiles,
                                           otlp_dictionary_encoded(encoder->dictionary), !encoder->options->unsplit};
    int error = otlp_add_request(encoder->requests, encoder->window, &contents);
    discard_request(encoder);
    return error;
}

static struct row make_row(const struct encoder *encoder, const struct window_sample *sample)
{
    struct otlp_dictionary *dictionary = encoder->dictionary;
    struct row row = {0};
    row.stack = otlp_stack(dictionary, sample->stack, sample->type == SAMPLE_PROBE ? 0 : sample->subject);
    row.link = otlp_link(dictionary, sample->link);
    /* A Collector passes the resource's attributes on in a form that Pyroscope does not read, but leaves these be. */
    const char *service = window_attribute(encoder->window, "service.name");
    if (service && !encoder->options->unsplit)
        row.attributes[row.attribute_count++] = otlp_text_attribute(dictionary, "service.name", service);
    if (sample->state != THREAD_UNKNOWN)
        row.attributes[row.attribute_count++] =
            otlp_text_attribute(dictionary, "thread.state", names_state(sample->state));
    if (!encoder->options->thread_names)
        return row;
    const char *name = names_thread(encoder->window, sample->thread);
    int64_t id = window_thread(encoder->window, sample->thread)->java_id;
    if (*name)
        row.attributes[row.attribute_count++] = otlp_text_attribute(dictionary, "thread.name", name);
    if (id)
        row.attributes[row.attribute_count++] = otlp_number_attribute(dictionary, "thread.id", id);
    return row;
}

static int add_sample(struct encoder *encoder, const struct window_sample *sample, int64_t value)
{
    if (!encoder->dictionary)
        encoder->dictionary = otlp_dictionary_new(encoder->window, !encoder->options->unsplit);
    if (!encoder->dictionary)
        return -ENOMEM;
    struct row row = make_row(encoder, sample);
    uint32_t number = intern_add(&encoder->rows, &row, sizeof(row));
    if (number > encoder->values.count) {
        if (!array_push(&encoder->values))
            return -ENOMEM;
        const int64_t last = MAX(encoder->window->start, encoder->window->end - 1);
        encoder->values.items[number - 1].time = (uint64_t)MIN(MAX(sample->time, encoder->window->start), last);
        encoder->row_weight += ROW_WEIGHT + FRAME_WEIGHT * window_stack(encoder->window, sample->stack).depth;
    }
    if (number)
        encoder->values.items[number - 1].value = window_sum(encoder->values.items[number - 1].value, value);
    return number ? 0 : -ENOMEM;
}

static bool is_full(struct encoder *encoder)
{
    return !encoder->options->unsplit &&
           (encoder->values.count == MAX_ROWS ||
            encoder->row_weight + otlp_dictionary_encoded(encoder->dictionary)->size >= MAX_REQUEST_WEIGHT);
}

/* Tables are numbered in order of first use, so that the bytes do not depend on the window's own ids. */
static int add_measure(struct encoder *encoder, const struct measure *measure)
{
    const struct window *window = encoder->window;
    int error = 0;
    encoder->part = 0;
    for (size_t i = 0; i < window->samples.count && !error; i++) {
        int64_t value = measure_of(measure, window, &window->samples.items[i]);
        if (!value)
            continue;
        error = add_sample(encoder, &window->samples.items[i],
                           measure->type == SAMPLE_CPU ? value / window->cpu_period : value);
        if (!error && is_full(encoder)) {
            error = end_profile(encoder, measure);
            if (!error)
                error = end_request(encoder);
        }
    }
    if (!error)
        error = end_profile(encoder, measure);
    return error || encoder->options->unsplit ? error : end_request(encoder);
}

int otlp_encode(const struct window *window, const struct otlp_options *options, otlp_requests *requests)
{
    if (window_status(window))
        return window_status(window);
    if (!window_is_rounded(window))
        return -EINVAL;
    struct encoder encoder = {.window = window, .options = options, .requests = requests};
    struct measures measures = {0};
    int error = measures_add_window(&measures, window);
    for (size_t i = 0; i < measures.list.count && !error; i++)
        error = add_measure(&encoder, &measures.list.items[i]);
    if (!error)
        error = end_request(&encoder);

    discard_request(&encoder);
    free(encoder.values.items);
    intern_release(&encoder.rows);
    measures_release(&measures);
    return error;
}

void otlp_requests_release(otlp_requests *requests)
{
    for (size_t i = 0; i < requests->count; i++)
        buffer_release(&requests->items[i].body);
    free(requests->items);
    *requests = (otlp_requests){0};
}

int otlp_decode_response(const void *body, size_t size, int64_t *rejected_profiles, struct buffer *message)
{
    *rejected_profiles = 0;
    Otlp__Response *response = otlp__response__unpack(NULL, size, body);
    if (!response)
        return -EBADMSG;
    if (response->partial_success) {
        *rejected_profiles = response->partial_success->rejected;
        buffer_append_text(message, response->partial_success->message);
    }
    otlp__response__free_unpacked(response, NULL);
    return 0;
}

int otlp_decode_status(const void *body, size_t size, struct buffer *message)
{
    Otlp__Status *status = otlp__status__unpack(NULL, size, body);
    /* Plain text can happen to parse, as fields that we do not know. */
    bool valid = status && *status->message;
    if (valid)
        buffer_append_text(message, status->message);
    if (status)
        otlp__status__free_unpacked(status, NULL);
    return valid ? 0 : -EBADMSG;
}

bool otlp_decode_retry_info(const void *status, size_t size, uint64_t *seconds)
{
    Otlp__Status *whole = otlp__status__unpack(NULL, size, status);
    bool found = false;
    for (size_t i = 0; whole && i < whole->n_details && !found; i++) {
        const Otlp__Detail *detail = whole->details[i];
        Otlp__RetryInfo *info = text_ends_with(detail->type, "/google.rpc.RetryInfo")
                                    ? otlp__retry_info__unpack(NULL, detail->value.len, detail->value.data)
                                    : NULL;
        found = info != NULL;
        if (info && info->delay && info->delay->seconds >= 0)
            *seconds = (uint64_t)info->delay->seconds + (info->delay->nanos > 0);
        if (info)
            otlp__retry_info__free_unpacked(info, NULL);
    }
    if (whole)
        otlp__status__free_unpacked(whole, NULL);
    return found;
}
