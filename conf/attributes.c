/* Resource attributes are kept as "key=value,key=value", each key once and in one spelling. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "conf/value.h"

static const char service_key[] = "service.name";

int conf_take_pair(struct slice *rest, const char *separators, struct slice *key, struct slice *value)
{
    while (rest->length > 0) {
        struct slice item = slice_trim(slice_take(rest, separators));

        if (item.length == 0)
            continue;
        if (slice_find(item, "=") == item.length)
            return -EINVAL;
        *key = slice_trim(slice_take(&item, "="));
        *value = slice_trim(item);
        return key->length > 0 ? 1 : -EINVAL;
    }
    return 0;
}

bool conf_percent_decode(struct slice text, struct textbuf *out)
{
    for (uint64_t byte; text.length > 0; textbuf_add_char(out, (char)byte)) {
        byte = (uint8_t)text.at[0];
        text = slice_after(text, 1);
        if (byte == '%' && slice_take_digits(&text, 16, 2, &byte) != 2)
            return false;
    }
    return true;
}

/* Encodes what reading would take for syntax, or trim off. */
static void percent_encode(const char *string, struct textbuf *out)
{
    struct slice kept = slice_trim(slice_of(string));

    for (const char *c = string; *c; c++) {
        if (c < kept.at || c >= kept.at + kept.length || strchr("%,=", *c))
            textbuf_format(out, "%%%02X", (unsigned char)*c);
        else
            textbuf_add_char(out, *c);
    }
}

static bool decode(struct slice encoded, char *buffer, size_t size, struct textbuf *why)
{
    struct textbuf out = textbuf_in(buffer, size);

    if (!conf_percent_decode(encoded, &out))
        return textbuf_refuse(why, "a %% lacks its two hex digits; write a percent sign as %%25");
    if (out.overflowed)
        return textbuf_refuse(why, "a name or value is over its limit of %zu bytes; shorten it", size - 1);

    struct slice decoded = {buffer, out.length};
    if (slice_has_control(decoded) || !slice_is_utf8(decoded))
        return textbuf_refuse(why, "it holds a control character or is not UTF-8; write plain UTF-8 text");
    return true;
}

/* Removes the pair of @key, and decodes its value into @value unless that is NULL. */
static bool remove_pair(char *attributes, struct slice key, struct textbuf *value)
{
    for (struct slice rest = slice_of(attributes); rest.length > 0;) {
        char *start = attributes + (rest.at - attributes);
        struct slice item = slice_take(&rest, ",");

        if (item.length <= key.length || memcmp(item.at, key.at, key.length) != 0 || item.at[key.length] != '=')
            continue;
        if (value)
            conf_percent_decode(slice_after(item, key.length + 1), value);
        if (rest.length == 0 && start > attributes)
            start--;
        memmove(start, rest.at, rest.length + 1);
        return true;
    }
    return false;
}

struct merge {
    char merged[CONF_ATTRIBUTES_MAX];
    char pair[CONF_ATTRIBUTES_MAX];
    struct conf_attribute decoded;
};

static bool merge_pair(struct merge *merge, struct slice key, struct slice value, struct textbuf *why)
{
    struct conf_attribute *decoded = &merge->decoded;
    struct textbuf pair = textbuf_in(merge->pair, sizeof(merge->pair));

    if (!decode(key, decoded->key, sizeof(decoded->key), why) ||
        !decode(value, decoded->value, strcmp(decoded->key, service_key) ? sizeof(decoded->value) : CONF_NAME_MAX, why))
        return false;
    percent_encode(decoded->key, &pair);
    remove_pair(merge->merged, slice_of(pair.at), NULL);
    textbuf_add_char(&pair, '=');
    percent_encode(decoded->value, &pair);

    struct textbuf all = {.at = merge->merged, .size = sizeof(merge->merged), .length = strlen(merge->merged)};
    textbuf_format(&all, "%s%s", all.length > 0 ? "," : "", pair.at);
    if (all.overflowed)
        return textbuf_refuse(why, "all attributes together are over %zu bytes; leave some out", all.size - 1);
    return true;
}

bool conf_merge_attributes(char attributes[CONF_ATTRIBUTES_MAX], struct slice text, const char *separators,
                           struct textbuf *why)
{
    struct merge *merge = malloc(sizeof(*merge));
    struct slice key;
    struct slice value;
    bool valid = true;

    if (!merge)
        return textbuf_refuse(why, "there is no memory to read it");
    memcpy(merge->merged, attributes, CONF_ATTRIBUTES_MAX);
    for (int found; valid && (found = conf_take_pair(&text, separators, &key, &value)) != 0;) {
        if (found < 0)
            valid = textbuf_refuse(why, "an item is not name=value; write a comma in a value as %%2C, a plus as %%2B");
        else
            valid = merge_pair(merge, key, value, why);
    }
    if (valid)
        memcpy(attributes, merge->merged, CONF_ATTRIBUTES_MAX);
    free(merge);
    return valid;
}

bool conf_take_service_name(char attributes[CONF_ATTRIBUTES_MAX], char name[CONF_NAME_MAX])
{
    struct textbuf value = textbuf_in(name, CONF_NAME_MAX);

    return remove_pair(attributes, slice_of(service_key), &value) && value.length > 0;
}

bool conf_next_attribute(const struct conf *conf, struct conf_attribute *attribute)
{
    struct slice rest = slice_after(slice_of(conf->resource_attributes), attribute->cursor);
    struct textbuf key = textbuf_in(attribute->key, sizeof(attribute->key));
    struct textbuf value = textbuf_in(attribute->value, sizeof(attribute->value));
    struct slice encoded_key;
    struct slice encoded_value;

    if (conf_take_pair(&rest, ",", &encoded_key, &encoded_value) <= 0)
        return false;
    attribute->cursor = (size_t)(rest.at - conf->resource_attributes);
    return conf_percent_decode(encoded_key, &key) && conf_percent_decode(encoded_value, &value);
}
