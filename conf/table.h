/* The one table of settings, which drives parsing, checking and the docs. */
#pragma once

#include "base/slice.h"
#include "conf/conf.h"

/* With the type of the field that each needs. */
enum conf_kind {
    CONF_SWITCH,         /* bool */
    CONF_DURATION,       /* uint64_t, from @min to @max */
    CONF_SIZE,           /* the same */
    CONF_SHARE,          /* the same */
    CONF_PERIOD_OR_RATE, /* struct conf_throttle; @min and @max bound the period */
    CONF_BYTES_OR_RATE,  /* struct conf_throttle; @min and @max bound the bytes */
    CONF_COUNT_OR_RATE,  /* struct conf_throttle; @min and @max bound the count */
    CONF_CHOICE,         /* an enum: the index in @words */
    CONF_SET,            /* uint32_t: bit N for word N of @words; the bits of @min are required */
    CONF_TEXT,           /* char[], as are all below */
    CONF_LIST,           /* free items, joined by '+' */
    CONF_PATH,
    CONF_URL,
    CONF_ATTRIBUTES,
    CONF_SECRET, /* no field: see conf_load_credentials() */
};

struct conf_setting {
    const char *key;
    enum conf_kind kind;
    size_t offset;
    size_t size;
    const char *initial; /* the default as a user would write it; NULL for text that may be unset */
    const char *unset;   /* for people: what no value means, if not "none" */
    uint64_t min;
    uint64_t max;
    const char *words;   /* with spaces between */
    const char *otel[2]; /* the standard variables that set it; the second wins */
    const char *guesses; /* wrong keys, with spaces between, for which this one is suggested */
    bool needs_restart;
    bool credential;                                        /* see conf_load_credentials() */
    bool agent_only;                                        /* see conf_write() */
    bool (*check)(struct slice value, struct textbuf *why); /* of text that has a syntax of its own */
    const char *help;
};

extern const struct conf_setting conf_settings[];
extern const size_t conf_setting_count;

/* NULL if there is no such key. Letter case does not matter. */
const struct conf_setting *conf_find(struct slice key);

/* The setting that @key most likely means. */
const struct conf_setting *conf_nearest(struct slice key);

/* Writes the name of the setting's RINGPROF_* variable. */
void conf_variable_name(const struct conf_setting *setting, struct textbuf *out);

/* Writes where a value came from: "FILE:LINE", a variable's name, "agent options", "arguments" or "default". */
void conf_describe_origin(const struct conf *conf, struct conf_origin origin, struct textbuf *out);

static inline size_t conf_row(const struct conf_setting *setting)
{
    return (size_t)(setting - conf_settings);
}

static inline void *conf_field(struct conf *conf, const struct conf_setting *setting)
{
    return (char *)conf + setting->offset;
}

static inline const void *conf_value(const struct conf *conf, const struct conf_setting *setting)
{
    return (const char *)conf + setting->offset;
}
