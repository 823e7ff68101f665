/* Each kind of value, to and from text. A parser that refuses says @why, never quoting a secret, and changes nothing.
 */
#pragma once

#include "conf/table.h"

enum {
    CONF_WHY_MAX = 320,
};

/* What a value's meaning depends on. */
struct conf_syntax {
    const char *pair_separators; /* between the items of "key=value,key=value" */
    const char *file;            /* relative paths start from its folder; if NULL, from the working one */
};

extern const struct conf_syntax conf_plain_syntax;

bool conf_parse_value(const struct conf_setting *setting, struct slice text, const struct conf_syntax *syntax,
                      void *field, struct textbuf *why);

/* Writes what conf_parse_value() reads back as the same value; for a secret, nothing. */
void conf_format_value(const struct conf_setting *setting, const void *field, struct textbuf *out);

/* Says what the setting takes: "a duration from 1s to 10min". */
void conf_describe_values(const struct conf_setting *setting, struct textbuf *out);

bool conf_check_url(struct slice url, struct textbuf *why);

/* Whether scheme, host and port are spelt alike. */
bool conf_same_origin(struct slice url, struct slice other);

/* Replaces the URL's path, if it has one, by a mask. */
void conf_mask_path(struct textbuf *url);

/* An odd hash of the scheme, host and port; 0 for no URL. */
uint64_t conf_server_of(struct slice url);

/* Takes the next "key=value" off @rest. Return: 1, 0 at the end, or -EINVAL if it has no key or no '='. */
int conf_take_pair(struct slice *rest, const char *separators, struct slice *key, struct slice *value);

/* False if a '%' lacks its two hex digits. */
bool conf_percent_decode(struct slice text, struct textbuf *out);

/* Merges the pairs of @text into @attributes. */
bool conf_merge_attributes(char attributes[CONF_ATTRIBUTES_MAX], struct slice text, const char *separators,
                           struct textbuf *why);

/* If the @attributes name the service, removes that pair and writes its value to @name. */
bool conf_take_service_name(char attributes[CONF_ATTRIBUTES_MAX], char name[CONF_NAME_MAX]);

/* Checks "name=value,name=value", and adds it to @headers unless that is NULL. */
bool conf_parse_headers(struct slice text, struct conf_headers *headers, struct textbuf *why);
