#include "lib/formats/otlp_request.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/formats/message.h"
#include "lib/formats/otlp_dictionary.h"
#include "lib/util/text.h"

enum {
    /* Pyroscope refuses a series of over 30 labels: 4 are its own, 2 the scope's and up to 3 a sample's. */
    MAX_RESOURCE_LABELS = 21,
};

/* What gives way to keep within that, first to last. */
static const char *const expendable[] = {
    "os.description",
    "os.version",
    "process.runtime.description",
    "process.executable.path",
    "os.type",
    "host.id",
    "k8s.pod.uid",
    "process.executable.name",
    "container.id",
};

static Otlp__Value *add_pair(struct otlp_attributes *attributes, const char *key)
{
    /* Our lists are shorter; a longer one would lose its last entries. */
    const size_t at = attributes->count < OTLP_ATTRIBUTES_MAX ? attributes->count++ : OTLP_ATTRIBUTES_MAX - 1;

    attributes->pairs[at] = (Otlp__KeyValue)OTLP__KEY_VALUE__INIT;
    attributes->pairs[at].key = (char *)key;
    attributes->pairs[at].value = &attributes->values[at];
    attributes->list[at] = &attributes->pairs[at];
    otlp__value__init(&attributes->values[at]);
    return &attributes->values[at];
}

void otlp_add_text(struct otlp_attributes *attributes, const char *key, const char *text)
{
    if (!*text)
        return;
    Otlp__Value *value = add_pair(attributes, key);
    value->kind_case = OTLP__VALUE__KIND_TEXT;
    value->text = (char *)text;
}

void otlp_add_number(struct otlp_attributes *attributes, const char *key, int64_t number)
{
    otlp_number_value(number, add_pair(attributes, key));
}

void otlp_add_seconds(struct otlp_attributes *attributes, const char *key, int64_t ns)
{
    Otlp__Value *value = add_pair(attributes, key);
    value->kind_case = OTLP__VALUE__KIND_REAL;
    value->real = (double)ns / NS_PER_S;
}

void otlp_add_item(struct otlp_items *items, const struct buffer *item)
{
    MESSAGE_APPEND_ENTRY(&items->encoded, Otlp__ScopeItems, OTLP__SCOPE_ITEMS__INIT, items,
                         ((ProtobufCBinaryData){item->size, item->data}));
    items->encoded.failed |= item->failed;
    items->count++;
}

void otlp_add_message(struct otlp_items *items, const ProtobufCMessage *item)
{
    struct buffer encoded = {0};

    message_append(&encoded, item);
    otlp_add_item(items, &encoded);
    buffer_release(&encoded);
}

static void put_attribute(struct buffer *resource, const char *key, const char *text, bool is_number, size_t limit)
{
    struct otlp_attributes one = {0};
    struct buffer cut = {0};

    if (is_number) {
        otlp_add_number(&one, key, strtoll(text, NULL, 10));
    } else {
        Otlp__Value *value = add_pair(&one, key);

        buffer_append(&cut, text, text_prefix_length(text, strlen(text), limit));
        value->kind_case = OTLP__VALUE__KIND_TEXT;
        value->text = (char *)buffer_text(&cut);
    }
    MESSAGE_APPEND_ENTRY(resource, Otlp__Resource, OTLP__RESOURCE__INIT, attributes, one.list[0]);
    resource->failed |= cut.failed;
    buffer_release(&cut);
}

static bool gives_way(const struct window *window, const char *key)
{
    size_t count = window->attributes.count;

    for (size_t i = 0; i < COUNT_OF(expendable) && count > MAX_RESOURCE_LABELS; i++) {
        if (strcmp(key, expendable[i]) == 0)
            return true;
        count -= window_attribute(window, expendable[i]) != NULL;
    }
    return false;
}

/* Stores of metrics tell a service's processes apart by this alone. The run's id is random, as a UUID's is. */
static void put_instance_id(struct buffer *resource, const struct window *window)
{
    static const size_t groups[] = {4, 2, 2, 2, 6};
    uint8_t id[WINDOW_RUN_ID_SIZE];
    struct buffer text = {0};

    memcpy(id, window->run_id, sizeof(id));
    id[6] = (id[6] & 0x0f) | 0x40;
    id[8] = (id[8] & 0x3f) | 0x80;
    for (size_t i = 0, at = 0; i < COUNT_OF(groups); at += groups[i++]) {
        buffer_append_text(&text, i ? "-" : "");
        buffer_append_hex(&text, id + at, groups[i]);
    }
    put_attribute(resource, "service.instance.id", buffer_text(&text), false, SIZE_MAX);
    resource->failed |= text.failed;
    buffer_release(&text);
}

static void put_resource(struct buffer *resource, const struct window *window, const struct otlp_contents *contents)
{
    for (size_t i = 0; i < window->attributes.count; i++) {
        const struct window_property *attribute = &window->attributes.items[i];
        const char *key = window_string(window, attribute->key);

        /* Logs have an event for that, and for metrics it would start new series. */
        if (contents->signal != CONF_PROFILES && strcmp(key, "ringprof.jvm.end") == 0)
            continue;
        if (!contents->shorten || !gives_way(window, key))
            put_attribute(resource, key, window_string(window, attribute->value), attribute->is_number,
                          contents->shorten ? OTLP_MAX_VALUE_BYTES : SIZE_MAX);
    }
    if (contents->signal == CONF_METRICS && !window_attribute(window, "service.instance.id"))
        put_instance_id(resource, window);
}

int otlp_add_request(otlp_requests *requests, const struct window *window, const struct otlp_contents *contents)
{
    const struct buffer *dictionary = contents->dictionary ? contents->dictionary : &(struct buffer){0};
    struct otlp_items *items = contents->items;
    struct otlp_request *added = array_push(requests);
    struct buffer resource = {0};
    struct buffer scoped = {0};

    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = "ringprof";
    scope.version = RINGPROF_VERSION;
    Otlp__ScopeItems head = OTLP__SCOPE_ITEMS__INIT;
    head.scope = &scope;
    message_append(&scoped, &head.base);
    buffer_append(&scoped, items->encoded.data, items->encoded.size);
    scoped.failed |= items->encoded.failed;
    buffer_release(&items->encoded);
    put_resource(&resource, window, contents);

    Otlp__ResourceItems all = OTLP__RESOURCE_ITEMS__INIT;
    all.resource = (ProtobufCBinaryData){resource.size, resource.data};
    all.scope_items = (ProtobufCBinaryData){scoped.size, scoped.data};
    Otlp__Request request = OTLP__REQUEST__INIT;
    request.resource_items = &all;
    request.dictionary = (ProtobufCBinaryData){dictionary->size, dictionary->data};
    if (added) {
        added->item_count = items->count;
        added->body.failed = resource.failed || scoped.failed || dictionary->failed;
        message_append(&added->body, &request.base);
    }
    items->count = 0;
    buffer_release(&resource);
    buffer_release(&scoped);
    return added ? buffer_status(&added->body) : -ENOMEM;
}
