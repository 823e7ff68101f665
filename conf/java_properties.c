#include "conf/java_properties.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "conf/loader.h"

#define AGENT_FILE "OTEL_JAVAAGENT_CONFIGURATION_FILE"

enum {
    NAME_MAX_SIZE = 64,
    /* Variables beyond the kernel's limits would keep the exporter from starting. */
    ADOPTED_MAX = 48,
};

static bool starts_with_any(struct slice text, const char *any)
{
    return text.length > 0 && text.at[0] && strchr(any, text.at[0]);
}

static void skip_any(struct slice *rest, const char *any)
{
    while (starts_with_any(*rest, any))
        *rest = slice_after(*rest, 1);
}

static uint32_t take_code_unit(struct slice *rest)
{
    uint64_t unit;

    (void)slice_take_digits(rest, 16, 4, &unit);
    return (uint32_t)unit;
}

/* After a backslash. */
static void take_escape(struct slice *rest, struct textbuf *out)
{
    static const char letters[] = "tnrf";
    const char c = rest->at[0];

    if (!slice_take_prefix(rest, "\r\n"))
        *rest = slice_after(*rest, 1);
    if (c == '\r' || c == '\n') {
        skip_any(rest, " \t\f");
    } else if (c == 'u') {
        uint32_t code = take_code_unit(rest);

        if (utf16_is_high(code) && slice_take_prefix(rest, "\\u"))
            code = utf16_join(code, take_code_unit(rest));
        textbuf_add_code_point(out, code);
    } else {
        textbuf_add_char(out, (char)(c && strchr(letters, c) ? "\t\n\r\f"[strchr(letters, c) - letters] : c));
    }
}

static void take_until(struct slice *rest, const char *ends, struct textbuf *out)
{
    *out = textbuf_in(out->at, out->size);
    while (rest->length > 0 && !starts_with_any(*rest, ends)) {
        const char c = rest->at[0];

        *rest = slice_after(*rest, 1);
        if (c != '\\')
            textbuf_add_char(out, c);
        else if (rest->length > 0)
            take_escape(rest, out);
    }
}

bool conf_next_property(struct slice *rest, struct textbuf *key, struct textbuf *value)
{
    for (skip_any(rest, " \t\f\r\n"); starts_with_any(*rest, "#!"); skip_any(rest, " \t\f\r\n"))
        (void)slice_take(rest, "\r\n");
    if (rest->length == 0)
        return false;
    take_until(rest, "=: \t\f\r\n", key);
    skip_any(rest, " \t\f");
    *rest = slice_after(*rest, starts_with_any(*rest, "=:"));
    skip_any(rest, " \t\f");
    take_until(rest, "\r\n", value);
    return true;
}

static size_t count_of(char *const *environment)
{
    size_t count = 0;

    while (environment && environment[count])
        count++;
    return count;
}

char **conf_copy_environment(char *const *environment)
{
    const size_t count = count_of(environment);
    char **copy = (char **)calloc(count + 1, sizeof(*copy));

    for (size_t i = 0, kept = 0; copy && i < count; i++) {
        copy[kept] = strdup(environment[i]);
        kept += copy[kept] != NULL;
    }
    return copy;
}

static bool concerns_us(const struct conf *conf, const char *variable)
{
    const enum conf_level endpoint = conf_level_of(conf, "otlp.endpoint");
    struct slice rest = slice_of(variable);

    if (slice_take_prefix(&rest, "OTEL_EXPORTER_OTLP_"))
        return !conf->otlp.signals[CONF_PROFILES].endpoint[0] &&
               (endpoint == CONF_LEVEL_DEFAULT || endpoint == CONF_LEVEL_OTEL) && !slice_take_prefix(&rest, "TRACES_");
    for (size_t i = 0; i < conf_setting_count; i++)
        if (conf_settings[i].otel[0] && strcmp(conf_settings[i].otel[0], variable) == 0)
            return true;
    return strcmp(variable, AGENT_FILE) == 0;
}

/* Of the variable, or else of the final NULL. */
static size_t index_of(char *const *environment, const char *name)
{
    const size_t length = strlen(name);
    size_t i = 0;

    while (environment && environment[i] &&
           (strncmp(environment[i], name, length) != 0 || environment[i][length] != '='))
        i++;
    return i;
}

static void set_variable(struct conf_adoption *adoption, const char *name, struct slice value)
{
    const size_t size = strlen(name) + value.length + sizeof("=");
    const size_t count = count_of(adoption->environment);
    const size_t at = index_of(adoption->environment, name);
    char *const old = at < count ? adoption->environment[at] : NULL;
    char **grown = (char **)realloc((void *)adoption->environment, (count + 2) * sizeof(*grown));
    char *entry = grown ? malloc(size) : NULL;

    adoption->environment = grown ? grown : adoption->environment;
    if (!entry)
        return;
    struct textbuf out = textbuf_in(entry, size);
    textbuf_format(&out, "%s=", name);
    textbuf_add(&out, value);
    grown[count] = grown[count + 1] = NULL;
    grown[at] = entry;
    free(old);
    adoption->count++;
}

/* The first `standing` variables keep their values, unless those are empty. */
static void adopt(struct conf_adoption *adoption, struct slice name, struct slice value, size_t standing)
{
    char variable[NAME_MAX_SIZE];
    struct textbuf out = textbuf_in(variable, sizeof(variable));

    for (size_t i = 0; i < name.length; i++) {
        const char c = ascii_lower(name.at[i]);

        textbuf_add_char(&out, (char)(ascii_is_letter(c) ? c - 'a' + 'A' : '_'));
    }
    if (out.overflowed || value.length >= CONF_HEADERS_MAX || adoption->count >= ADOPTED_MAX ||
        (index_of(adoption->environment, variable) < standing &&
         conf_find_variable(adoption->environment, variable).length > 0))
        return;
    if (concerns_us(adoption->conf, variable))
        set_variable(adoption, variable, value);
    else if (strstr(variable, "OTEL_EXPORTER_OTLP_") == variable && strstr(variable, "_ENDPOINT"))
        set_variable(adoption, CONF_UNADOPTED_ENDPOINT, value);
}

void conf_adopt_property(struct conf_adoption *adoption, struct slice name, struct slice value)
{
    adopt(adoption, name, value, 0);
}

void conf_adopt_agent_file(struct conf_adoption *adoption)
{
    struct slice named = conf_find_variable(adoption->environment, AGENT_FILE);
    char path[CONF_PATH_MAX];
    char name[NAME_MAX_SIZE];
    struct textbuf out = textbuf_in(path, sizeof(path));
    struct conf_content content = {0};

    if (slice_take_prefix(&named, "~"))
        textbuf_add(&out, conf_find_variable(adoption->environment, "HOME"));
    textbuf_add(&out, named);

    /* The Java agent tells of a file that cannot be read. */
    char *text = out.length > 0 && conf_read_content(path, &content) == 0 ? malloc(CONF_HEADERS_MAX) : NULL;
    if (text) {
        /* Of a key that the file has twice, the last counts. */
        const size_t standing = count_of(adoption->environment);
        struct textbuf key = textbuf_in(name, sizeof(name));
        struct textbuf value = textbuf_in(text, CONF_HEADERS_MAX);

        for (struct slice rest = {content.bytes, content.length}; conf_next_property(&rest, &key, &value);)
            if (!key.overflowed && !value.overflowed)
                adopt(adoption, slice_of(name), slice_of(text), standing);
    }
    free(text);
    free(content.bytes);
}
