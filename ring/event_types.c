#include "ring/event_types.h"

static const struct event_type types[] = {
    {EVENT_DATA_LOSS, "jdk.DataLoss", "Data Loss", "Flight Recorder", 0,
     EVENT_FIELDS({"amount", "Amount", FIELD_BYTES, NULL}, {"total", "Total", FIELD_BYTES, NULL})},
    {EVENT_JVM_END, "ringprof.JvmEnd", "JVM End", "ringprof", 0,
     EVENT_FIELDS({"how", "How", FIELD_STRING, NULL}, {"signal", "Signal", FIELD_INT, NULL},
                  {"oomKills", "OOM Kills in the Cgroup", FIELD_INT, NULL})},
};

const struct event_catalog event_catalog = {types, sizeof(types) / sizeof(types[0])};

const struct event_type *event_type_find(unsigned id)
{
    for (size_t i = 0; i < event_catalog.count; i++) {
        if (types[i].id == id)
            return &types[i];
    }
    return NULL;
}

size_t event_type_flatten(const struct event_type *type, const struct event_field *fields[EVENT_MAX_VALUES])
{
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct event_field *field = &type->fields[i];
        const struct event_field *members = field->kind == FIELD_STRUCT ? field->type->fields : field;
        size_t member_count = field->kind == FIELD_STRUCT ? field->type->field_count : 1;
        for (size_t j = 0; j < member_count && count < EVENT_MAX_VALUES; j++)
            fields[count++] = &members[j];
    }
    return count;
}
