/* What the requests of all three signals share: attributes, and the resource and scope around their items. */
#pragma once

#include "conf/conf.h"
#include "lib/formats/otlp.h"
#include "lib/formats/proto/otlp.pb-c.h"

enum {
    OTLP_ATTRIBUTES_MAX = 12,
};

/* Those of one log record or point. All zeros is empty. It borrows its text, and must not be moved once in use. */
struct otlp_attributes {
    size_t count;
    Otlp__KeyValue *list[OTLP_ATTRIBUTES_MAX];
    Otlp__KeyValue pairs[OTLP_ATTRIBUTES_MAX];
    Otlp__Value values[OTLP_ATTRIBUTES_MAX];
};

/* Empty text is left out. */
void otlp_add_text(struct otlp_attributes *attributes, const char *key, const char *text);
void otlp_add_number(struct otlp_attributes *attributes, const char *key, int64_t number);
void otlp_add_seconds(struct otlp_attributes *attributes, const char *key, int64_t ns);

/* Profiles, log records or metrics, each encoded already. All zeros is empty. */
struct otlp_items {
    struct buffer encoded; /* as entries of a ScopeItems message */
    size_t count;
};

void otlp_add_item(struct otlp_items *items, const struct buffer *item);
void otlp_add_message(struct otlp_items *items, const ProtobufCMessage *item);

struct otlp_contents {
    enum conf_signal signal;
    struct otlp_items *items;
    const struct buffer *dictionary; /* for profiles */
    bool shorten;                    /* keep the resource within Pyroscope's limits */
};

/* Adds a request with the window's resource, and releases the items. Return: 0 or -ENOMEM. */
int otlp_add_request(otlp_requests *requests, const struct window *window, const struct otlp_contents *contents);
