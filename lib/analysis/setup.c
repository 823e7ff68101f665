#include "lib/analysis/setup.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/fields.h"

#define FLAG_PREFIX "-XX:"

static void add_fact(struct setup *setup, const char *prefix, const char *name, const char *value)
{
    struct buffer fact = {0};
    buffer_printf(&fact, "%s%s%c%s", prefix, name, '\0', value);
    if (fact.failed || !intern_add(&setup->facts, fact.data, fact.size))
        setup->facts.failed = true;
    buffer_release(&fact);
}

static void add_flag(struct setup *setup, const struct window *window, const struct window_event *event)
{
    union window_value value;
    const struct event_field *field = window_event_field(window, event, "value", &value);
    setup->knows_flags = true;
    if (!field || strcmp(window_event_text(window, event, "origin"), "Default") == 0)
        return;
    char number[32];
    const char *text = number;
    if (field->kind == FIELD_STRING)
        text = window_event_text(window, event, "value");
    else if (field->kind == FIELD_BOOLEAN)
        text = value.number ? "true" : "false";
    else if (field->kind == FIELD_DOUBLE)
        snprintf(number, sizeof(number), "%g", value.real);
    else
        snprintf(number, sizeof(number), "%" PRId64, value.number);
    add_fact(setup, FLAG_PREFIX, window_event_text(window, event, "name"), *text ? text : "\"\"");
}

/* Of "VENDOR NAME VERSION". A window without that description has the VM's name and version as its runtime's. */
static void split_description(char *description, const char **name, const char **version)
{
    char *last_space = strrchr(description, ' ');
    const char *start = strstr(description, " OpenJDK ");

    if (!last_space)
        return;
    start = start ? start : strstr(description, " Java HotSpot");
    *last_space = '\0';
    *name = start ? start + 1 : description;
    *version = last_space + 1;
}

int setup_add(struct setup *setup, const struct window *window)
{
    const char *name = window_attribute(window, "process.runtime.name");
    const char *version = window_attribute(window, "process.runtime.version");
    const char *described = window_attribute(window, "process.runtime.description");
    char description[256];
    snprintf(description, sizeof(description), "%s", described ? described : "");
    split_description(description, &name, &version);
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];
        if (text_ends_with(event->type->name, "Flag")) {
            add_flag(setup, window, event);
        } else if (window_event_is(event, "jdk.JVMInformation")) {
            name = name ? name : window_event_text(window, event, "jvmName");
            version = version ? version : window_event_text(window, event, "jvmVersion");
        }
    }
    if (name && *name)
        add_fact(setup, "", "JVM", name);
    if (version && *version)
        add_fact(setup, "", "JVM version", version);
    return setup->facts.failed ? -ENOMEM : 0;
}

void setup_release(struct setup *setup)
{
    intern_release(&setup->facts);
}

/* Return: whether the side says anything about `name`. */
static bool append_values(struct buffer *out, const struct setup *setup, const char *name)
{
    for (uint32_t id = 1; id <= setup->facts.count; id++) {
        const char *fact = intern_key(&setup->facts, id);
        if (strcmp(fact, name) == 0)
            buffer_printf(out, "%s%s", out->size ? ", " : "", fact + strlen(fact) + 1);
    }
    if (!out->size && setup->knows_flags && text_starts_with(name, FLAG_PREFIX))
        buffer_append_text(out, "default");
    return out->size > 0;
}

static void release_change(struct setup_change *change)
{
    buffer_release(&change->before);
    buffer_release(&change->after);
}

int setup_compare(const struct setup *before, const struct setup *after, setup_changes *changes)
{
    const struct intern *sides[] = {&after->facts, &before->facts};
    struct intern seen = {0};
    bool failed = false;
    *changes = (setup_changes){0};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (uint32_t id = 1; id <= sides[side]->count; id++) {
            struct setup_change change = {.name = intern_key(sides[side], id)};
            uint32_t known = seen.count;
            if (intern_find(sides[!side], change.name, intern_key_size(sides[side], id)) ||
                intern_add(&seen, change.name, strlen(change.name)) <= known)
                continue;
            bool comparable =
                append_values(&change.before, before, change.name) && append_values(&change.after, after, change.name);
            struct setup_change *slot = comparable ? array_push(changes) : NULL;
            failed |= change.before.failed || change.after.failed || (comparable && !slot);
            if (slot)
                *slot = change;
            else
                release_change(&change);
        }
    }
    failed |= seen.failed;
    intern_release(&seen);
    return failed ? -ENOMEM : 0;
}

void setup_changes_release(setup_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        release_change(&changes->items[i]);
    free(changes->items);
}
