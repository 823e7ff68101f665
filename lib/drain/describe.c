#include "lib/drain/describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conf/value.h"
#include "lib/drain/ending.h"
#include "lib/drain/possible.h"
#include "schema/resource.h"

static void set_attribute(struct window *window, const char *key, const char *value)
{
    char *rest;
    const long long number = strtoll(value, &rest, 10);

    /* The one attribute of ours that OpenTelemetry defines as a number. */
    if (strcmp(key, "process.pid") == 0 && rest != value && !*rest)
        window_set_number_attribute(window, key, number);
    else
        window_set_attribute(window, key, value);
}

static void describe_resource(struct window *window, const struct ring_file *file, const struct conf *conf)
{
    struct resource resource;

    resource_read(&resource, file);
    for (const char *key = NULL; (key = resource_next(&resource, key));)
        if (!resource_is_hint(key))
            set_attribute(window, key, resource_value_of(key));

    const char *service = window_attribute(window, "service.name");

    if (!service || !*service)
        window_set_attribute(window, "service.name", conf->service_name[0] ? conf->service_name : "unknown_service");
}

/* `window` is a new one, or NULL. */
static const char *service_of(struct window *window, const struct ring_file *file, const struct conf *conf)
{
    if (window)
        describe_resource(window, file, conf);

    const char *name = window ? window_attribute(window, "service.name") : NULL;

    return name ? name : "";
}

void describe_service(const struct ring_file *file, const struct conf *conf, char service[CONF_NAME_MAX])
{
    struct window *window = window_new();

    (void)snprintf(service, CONF_NAME_MAX, "%s", service_of(window, file, conf));
    window_free(window);
}

void describe_folder(const struct ring_file *file, const struct conf *conf, char folder[STORE_FOLDER_MAX])
{
    struct window *window = window_new();

    store_service_folder(service_of(window, file, conf), folder);
    window_free(window);
}

static void describe_settings(struct window *window, const struct conf *conf)
{
    char text[CONF_ATTRIBUTES_MAX];

    for (size_t i = 0; i < conf_setting_count; i++) {
        struct textbuf value = textbuf_in(text, sizeof(text));

        conf_format_value(&conf_settings[i], conf_value(conf, &conf_settings[i]), &value);
        /* A token may be part of a URL's path. */
        if (conf_settings[i].kind == CONF_URL &&
            !conf_lists(conf->jvm.keep, conf_settings[i].key, strlen(conf_settings[i].key)))
            conf_mask_path(&value);
        if (value.length)
            window_set_setting(window, conf_settings[i].key, text);
    }
}

static void describe_counters(struct window *window, const struct ring_file *file, const struct ring_seal *previous,
                              const struct ring_seal *seal)
{
    for (enum ring_counter counter = 0; counter < RING_COUNTER_COUNT; counter++) {
        const int64_t growth = (int64_t)(seal->counters[counter] - previous->counters[counter]);

        /* Damage is found after the seal, and a window has counted its own already. */
        if (growth <= 0 || counter == RING_COUNTER_LOST_DAMAGED)
            continue;
        if (possible_growth(file, seal, counter, (uint64_t)growth))
            window_count(window, ring_counter_name(counter), growth);
        else
            window_count(window, ring_counter_name(RING_COUNTER_LOST_DAMAGED), 1);
    }
}

static void describe_loss(struct window *window, const struct ring_seal *seal)
{
    const uint64_t total = seal->counters[RING_COUNTER_RING_DROPPED_BYTES];
    const struct window_event event = {.type = event_type_find(EVENT_DATA_LOSS), .time = window->end};
    const union window_value values[] = {
        {.number = window_counter(window, ring_counter_name(RING_COUNTER_RING_DROPPED_BYTES))},
        {.number = (int64_t)total},
    };

    if (values[0].number > 0)
        window_add_event(window, &event, values);
}

int describe_window(struct window *window, const struct ring_file *file, const struct conf *conf,
                    const struct ring_seal *previous, const struct ring_seal *seal)
{
    describe_resource(window, file, conf);
    describe_settings(window, conf);
    describe_counters(window, file, previous, seal);
    describe_loss(window, seal);
    ending_describe(window, (struct ending){seal->ending, seal->ending_detail});
    return window_status(window);
}
