#include "lib/formats/parca.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "lib/formats/message.h"
#include "lib/formats/pprof.h"
#include "lib/formats/proto/parca.pb-c.h"

enum {
    LABEL_NAME_MAX = 128,
};

/* A name has letters, digits and underscores, and a series that has one twice is refused. */
static void append_label(struct buffer *labels, struct intern *taken, const char *key, const char *value)
{
    char name[LABEL_NAME_MAX] = "_";
    const uint32_t known = taken->count;
    Parca__Label label = PARCA__LABEL__INIT;

    for (size_t i = isdigit((uint8_t)*key) ? 1 : 0; *key && i < sizeof(name) - 1; i++, key++)
        name[i] = isascii(*key) && isalnum(*key) ? *key : '_';
    label.name = name;
    label.value = (char *)value;
    if (*value && intern_add(taken, name, strlen(name)) > known)
        MESSAGE_APPEND_ENTRY(labels, Parca__Labels, PARCA__LABELS__INIT, labels, &label);
}

static int append_series(struct buffer *body, const struct window *window, const struct measures *measures,
                         bool thread_names)
{
    const struct measure *first = &measures->list.items[0];
    struct buffer labels = {0};
    struct buffer pprof = {0};
    struct intern taken = {0};
    int error = pprof_write_measures(window, measures, thread_names, &pprof);

    append_label(&labels, &taken, "__name__", first->type == SAMPLE_PROBE ? "probe" : profile_types[first->type].name);
    for (size_t i = 0; i < window->attributes.count; i++)
        append_label(&labels, &taken, window_string(window, window->attributes.items[i].key),
                     window_string(window, window->attributes.items[i].value));

    Parca__Profile profile = PARCA__PROFILE__INIT;
    Parca__Series series = PARCA__SERIES__INIT;

    profile.pprof = (ProtobufCBinaryData){pprof.size, pprof.data};
    series.labels = (ProtobufCBinaryData){labels.size, labels.data};
    series.profile = &profile;
    MESSAGE_APPEND_ENTRY(body, Parca__Request, PARCA__REQUEST__INIT, series, &series);
    body->failed |= labels.failed || taken.failed;
    intern_release(&taken);
    buffer_release(&labels);
    buffer_release(&pprof);
    return error ? error : buffer_status(body);
}

int parca_encode(const struct window *window, const struct otlp_options *options, otlp_requests *requests)
{
    struct measures all = {0};
    int error = measures_add_window(&all, window);
    struct otlp_request *request = !error && all.list.count ? array_push(requests) : NULL;

    if (!error && all.list.count && !request)
        error = -ENOMEM;
    /* A type's value and its count share their stacks. */
    for (size_t i = 0; request && i < all.list.count && !error; request->item_count++) {
        const size_t count = i + 1 < all.list.count && all.list.items[i + 1].is_count ? 2 : 1;
        const struct measures some = {.list = {.items = &all.list.items[i], .count = count}};

        error = append_series(&request->body, window, &some, options->thread_names);
        i += count;
    }
    measures_release(&all);
    return error;
}
