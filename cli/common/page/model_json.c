#include <inttypes.h>

#include "cli/common/page/model.h"
#include "lib/util/text.h"
#include "lib/window/names.h"

/* Without '<', no name can end the script element that holds it, or start a comment there. */
void model_append_string(struct buffer *out, const char *text)
{
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < printable.size; i++) {
        uint8_t byte = printable.data[i];
        if (byte < ' ' || byte == '"' || byte == '\\' || byte == '<')
            buffer_printf(out, "\\u%04x", byte);
        else
            buffer_append_byte(out, byte);
    }
    buffer_append_byte(out, '"');
    out->failed |= printable.failed;
    buffer_release(&printable);
}

static void append_strings(struct buffer *out, const struct intern *strings)
{
    for (uint32_t id = 1; id <= strings->count; id++) {
        buffer_append_text(out, id > 1 ? "," : "");
        model_append_string(out, intern_key(strings, id));
    }
}

static void append_cells(struct buffer *out, const struct slots *slots, uint32_t series)
{
    int64_t first_slot = slots->step ? slots->first / slots->step : 0;
    const char *comma = "";
    buffer_append_byte(out, '[');
    for (uint32_t id = 1; id <= slots->cells.count; id++) {
        const struct cell *cell = intern_key(&slots->cells, id);
        if (cell->series != series)
            continue;
        buffer_printf(out, "%s%" PRId64 ",%.0f", comma, cell->slot ? cell->slot - first_slot : 0,
                      slots->amounts.items[id - 1]);
        if (series >= SERIES_FIRST_PROFILE)
            buffer_printf(out, ",%" PRIu32 ",%" PRIu32, cell->node, cell->thread);
        comma = ",";
    }
    buffer_append_byte(out, ']');
}

static void append_timeline(struct buffer *out, const struct slots *slots)
{
    static const char *const tracks[SERIES_FIRST_PROFILE] = {"recorded", "heap", "gc", "safepoints", "throttling"};
    int64_t first_slot = slots->first / slots->step;
    buffer_printf(out, ",\n\"timeline\":{\"start\":%" PRId64 ",\"step\":%" PRId64 ",\"slots\":%" PRId64,
                  first_slot * slots->step / 1000, slots->step / 1000, slots->last / slots->step - first_slot + 1);
    for (uint32_t series = 0; series < SERIES_FIRST_PROFILE; series++) {
        buffer_printf(out, ",\"%s\":", tracks[series]);
        append_cells(out, slots, series);
    }
    buffer_append_byte(out, '}');
}

void model_append_json(struct buffer *out, struct model *model)
{
    buffer_printf(out, "{\"diff\":%s,\"damaged\":%zu,\"services\":[", model->is_diff ? "true" : "false",
                  model->damaged);
    append_strings(out, &model->services);
    buffer_append_text(out, "],\"filter\":");
    model_append_string(out, buffer_text(&model->filter));
    buffer_printf(out, ",\n\"findings\":[%s]", buffer_text(&model->findings));
    buffer_append_text(out, ",\n\"names\":[\"all\",");
    append_strings(out, &model->names);
    buffer_append_text(out, "],\n\"application\":[");
    for (uint32_t id = 1; id <= model->application.count; id++)
        buffer_printf(out, "%s%" PRIu32, id > 1 ? "," : "", *(const uint32_t *)intern_key(&model->application, id));
    buffer_append_text(out, "],\n\"nodes\":[0,0");
    for (uint32_t id = 1; id <= model->nodes.count; id++) {
        const struct node *node = intern_key(&model->nodes, id);
        buffer_printf(out, ",%" PRIu32 ",%" PRIu32, id - node->parent, node->label);
    }
    buffer_append_text(out, "],\n\"profiles\":[");
    for (uint32_t id = 1; id <= model->profiles.count; id++) {
        const struct profile_key *profile = intern_key(&model->profiles, id);
        buffer_printf(out, "%s{\"type\":\"%s\",\"name\":%" PRIu32 ",\"side\":%" PRIu32 ",\"seconds\":%.6f,\"cells\":",
                      id > 1 ? ",\n" : "", profile_types[profile->type].name, profile->name, profile->side,
                      model->seconds[profile->side]);
        append_cells(out, &model->slots, SERIES_FIRST_PROFILE + id - 1);
        buffer_printf(out, ",\"rank\":%" PRIu32 ",\"unit\":\"%s\",\"isSnapshot\":%s", profile->type,
                      unit_name(profile_types[profile->type].unit),
                      profile_is(profile->type, PROFILE_SNAPSHOT) ? "true" : "false");
        buffer_printf(out, ",\"snapshots\":%zu}", model->snapshots[profile->side]);
    }
    buffer_append_byte(out, ']');
    if (model->slots.step)
        append_timeline(out, &model->slots);
    buffer_append_byte(out, '}');
}
