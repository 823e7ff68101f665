#include "lib/formats/measure.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int add(struct measures *measures, struct measure measure)
{
    struct measure *slot = array_push(&measures->list);
    if (slot)
        *slot = measure;
    return slot ? 0 : -ENOMEM;
}

int measures_add_type(struct measures *measures, enum sample_type type)
{
    for (size_t i = 0; i < measures->list.count; i++) {
        if (measures->list.items[i].type == type)
            return 0;
    }
    const struct profile_type *row = &profile_types[type];
    const char *period = row->measures.period, *period_unit = row->measures.period_unit;
    int error =
        add(measures, (struct measure){type, false, row->measures.value, unit_name(row->unit), period, period_unit});
    if (!error && row->measures.count)
        error = add(measures, (struct measure){type, true, row->measures.count, "count", period, period_unit});
    return error;
}

static int add_probe(struct measures *measures, const char *name)
{
    if (intern_find(&measures->probe_names, name, strlen(name)))
        return 0;
    if (measures->probe_names.count == MEASURE_MAX_PROBES)
        return -E2BIG;
    uint32_t id = intern_add(&measures->probe_names, name, strlen(name));
    if (!id)
        return -ENOMEM;
    name = intern_key(&measures->probe_names, id);
    return add(measures, (struct measure){SAMPLE_PROBE, false, name, "count", name, "count"});
}

int measures_add_window(struct measures *measures, const struct window *window)
{
    bool present[SAMPLE_TYPE_COUNT] = {0};
    for (size_t i = 0; i < window->samples.count; i++)
        present[window->samples.items[i].type] = true;
    int error = 0;
    for (enum sample_type type = 0; type < SAMPLE_PROBE && !error; type++)
        error = present[type] ? measures_add_type(measures, type) : 0;
    for (size_t i = 0; present[SAMPLE_PROBE] && i < window->samples.count && !error; i++) {
        if (window->samples.items[i].type == SAMPLE_PROBE)
            error = add_probe(measures, window_string(window, window->samples.items[i].subject));
    }
    return error;
}

void measures_release(struct measures *measures)
{
    free(measures->list.items);
    intern_release(&measures->probe_names);
    *measures = (struct measures){0};
}

int64_t measure_of(const struct measure *measure, const struct window *window, const struct window_sample *sample)
{
    if (sample->type != measure->type ||
        (sample->type == SAMPLE_PROBE && strcmp(window_string(window, sample->subject), measure->name) != 0))
        return 0;
    return measure->is_count ? sample->count : sample->value;
}

bool method_is_left_to_backend(const struct window *window, const struct window_method *method)
{
    const struct window_mapping *mapping = window_mapping(window, method->mapping);
    return !method->name && mapping->build_id && method->address >= mapping->start && method->address < mapping->limit;
}
