#include "conf/java_properties.h"

#include <stdlib.h>
#include <string.h>

#include "conf/loader.h"

#define AGENT_FILE "OTEL_JAVAAGENT_CONFIGURATION_FILE"

enum {
    NAME_MAX_SIZE = 64,
    /* Variables beyond the kernel's limits would keep the exporter from starting. */
    ADOPTED_MAX = 48,
};

static bool starts_with_any(struct span text, const char *any)
{
    return text.length > 0 && text.at[0] && strchr(any, text.at[0]);
}

static void skip_any(struct span *rest, const char *any)
{
    while (starts_with_any(*rest, any))
        *rest = span_after(*rest, 1);
}

static uint32_t take_code_unit(struct span *rest)
{
    char digits[5] = "";
    struct phrase text = phrase_in(digits, sizeof(digits));

    phrase_add(&text, (struct span){rest->at, rest->length < 4 ? rest->length : 4});
    *rest = span_after(*rest, text.length);
    return (uint32_t)strtoul(digits, NULL, 16) & 0xffff;
}

/* After a backslash. */
static void take_escape(struct span *rest, struct phrase *out)
{
    static const char letters[] = "tnrf";
    const char c = rest->at[0];

    if (!span_take_prefix(rest, "\r\n"))
        *rest = span_after(*rest, 1);
    if (c == '\r' || c == '\n') {
        skip_any(rest, " \t\f");
    } else if (c == 'u') {
        uint32_t code = take_code_unit(rest);

        if ((code & 0xfc00) == 0xd800 && span_take_prefix(rest, "\\u"))
            code = 0x10000 + ((code & 0x3ff) << 10 | (take_code_unit(rest) & 0x3ff));
        conf_add_utf8(out, code);
    } else {
        phrase_add_char(out, (char)(c && strchr(letters, c) ? "\t\n\r\f"[strchr(letters, c) - letters] : c));
    }
}

static void take_until(struct span *rest, const char *ends, struct phrase *out)
{
    *out = phrase_in(out->at, out->size);
    while (rest->length > 0 && !starts_with_any(*rest, ends)) {
        const char c = rest->at[0];

        *rest = span_after(*rest, 1);
        if (c != '\\')
            phrase_add_char(out, c);
        else if (rest->length > 0)
            take_escape(rest, out);
    }
}

bool conf_next_property(struct span *rest, struct phrase *key, struct phrase *value)
{
    for (skip_any(rest, " \t\f\r\n"); starts_with_any(*rest, "#!"); skip_any(rest, " \t\f\r\n"))
        (void)span_take(rest, "\r\n");
    if (rest->length == 0)
        return false;
    take_until(rest, "=: \t\f\r\n", key);
    skip_any(rest, " \t\f");
    *rest = span_after(*rest, starts_with_any(*rest, "=:"));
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
    const enum conf_source endpoint = conf_source_of(conf, "otlp.endpoint");
    struct span rest = span_of(variable);

    if (span_take_prefix(&rest, "OTEL_EXPORTER_OTLP_"))
        return !conf->otlp.signals[CONF_PROFILES].endpoint[0] &&
               (endpoint == CONF_SOURCE_DEFAULT || endpoint == CONF_SOURCE_OTEL) && !span_take_prefix(&rest, "TRACES_");
    for (size_t i = 0; i < conf_setting_count; i++)
        if (conf_settings[i].otel[0] && strcmp(conf_settings[i].otel[0], variable) == 0)
            return true;
    return strcmp(variable, AGENT_FILE) == 0;
}

static void set_variable(struct conf_adoption *adoption, const char *name, struct span value)
{
    const size_t length = strlen(name);
    const size_t size = length + value.length + sizeof("=");
    const size_t count = count_of(adoption->environment);
    char **grown = (char **)realloc((void *)adoption->environment, (count + 2) * sizeof(*grown));
    char *entry = grown ? malloc(size) : NULL;
    size_t at = 0;

    adoption->environment = grown ? grown : adoption->environment;
    if (!entry)
        return;
    struct phrase out = phrase_in(entry, size);
    phrase_format(&out, "%s=", name);
    phrase_add(&out, value);
    while (at < count && strncmp(grown[at], entry, length + 1) != 0)
        at++;
    grown[count] = grown[count + 1] = NULL;
    free(grown[at]);
    grown[at] = entry;
    adoption->count++;
}

static bool is_among_first(char *const *environment, size_t count, const char *name)
{
    const size_t length = strlen(name);

    for (size_t i = 0; i < count; i++)
        if (strncmp(environment[i], name, length) == 0 && environment[i][length] == '=')
            return true;
    return false;
}

/* The first `standing` variables keep their values, unless those are empty. */
static void adopt(struct conf_adoption *adoption, struct span name, struct span value, size_t standing)
{
    char variable[NAME_MAX_SIZE];
    struct phrase out = phrase_in(variable, sizeof(variable));

    for (size_t i = 0; i < name.length; i++) {
        const char c = ascii_lower(name.at[i]);

        phrase_add_char(&out, (char)(ascii_is_letter(c) ? c - 'a' + 'A' : '_'));
    }
    if (out.overflowed || value.length >= CONF_HEADERS_MAX || adoption->count >= ADOPTED_MAX ||
        (is_among_first(adoption->environment, standing, variable) &&
         conf_find_variable(adoption->environment, variable).length > 0))
        return;
    if (concerns_us(adoption->conf, variable))
        set_variable(adoption, variable, value);
    else if (strstr(variable, "OTEL_EXPORTER_OTLP_") == variable && strstr(variable, "_ENDPOINT"))
        set_variable(adoption, CONF_UNADOPTED_ENDPOINT, value);
}

void conf_adopt_property(struct conf_adoption *adoption, struct span name, struct span value)
{
    adopt(adoption, name, value, 0);
}

void conf_adopt_agent_file(struct conf_adoption *adoption)
{
    struct span named = conf_find_variable(adoption->environment, AGENT_FILE);
    char path[CONF_PATH_MAX];
    char name[NAME_MAX_SIZE];
    struct phrase out = phrase_in(path, sizeof(path));
    struct conf_content content = {0};

    if (span_take_prefix(&named, "~"))
        phrase_add(&out, conf_find_variable(adoption->environment, "HOME"));
    phrase_add(&out, named);

    /* The Java agent tells of a file that cannot be read. */
    char *text = out.length > 0 && conf_read_content(path, &content) == 0 ? malloc(CONF_HEADERS_MAX) : NULL;
    if (text) {
        /* Of a key that the file has twice, the last counts. */
        const size_t standing = count_of(adoption->environment);
        struct phrase key = phrase_in(name, sizeof(name));
        struct phrase value = phrase_in(text, CONF_HEADERS_MAX);

        for (struct span rest = {content.bytes, content.length}; conf_next_property(&rest, &key, &value);)
            if (!key.overflowed && !value.overflowed)
                adopt(adoption, span_of(name), span_of(text), standing);
    }
    free(text);
    free(content.bytes);
}
