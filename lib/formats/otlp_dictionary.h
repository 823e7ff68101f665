/* The tables that the profiles of one OTLP request share. An entry is encoded when it is first used. */
#pragma once

#include "lib/formats/proto/otlp.pb-c.h"
#include "lib/util/buffer.h"
#include "lib/window/window.h"

enum {
    OTLP_MAX_VALUE_BYTES = 2048, /* Pyroscope refuses a longer label */
};

struct otlp_dictionary;

/* With `shorten`, stacks and values keep to Pyroscope's limits. NULL when out of memory. */
struct otlp_dictionary *otlp_dictionary_new(const struct window *window, bool shorten);
void otlp_dictionary_free(struct otlp_dictionary *dictionary);

/* The Dictionary message so far. It has `failed` set if anything was left out. */
const struct buffer *otlp_dictionary_encoded(struct otlp_dictionary *dictionary);

/* Each returns an index into its table. */
int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text);
int32_t otlp_text_attribute(struct otlp_dictionary *dictionary, const char *key, const char *text);
int32_t otlp_number_attribute(struct otlp_dictionary *dictionary, const char *key, int64_t number);
int32_t otlp_link(struct otlp_dictionary *dictionary, uint32_t link);

/* A class, if there is one, becomes the leaf: as an attribute, each would make a series in Pyroscope. */
int32_t otlp_stack(struct otlp_dictionary *dictionary, uint32_t stack, uint32_t class_name);

void otlp_number_value(int64_t number, Otlp__Value *value);
