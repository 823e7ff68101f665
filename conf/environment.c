/* The standard OTEL_* variables, then our own. An empty variable counts as unset. */
#include <inttypes.h>
#include <string.h>

#include "conf/loader.h"
#include "conf/quantity.h"

static const char prefix[] = "RINGPROF_";

struct slice conf_find_variable(char *const *environment, const char *name)
{
    size_t length = strlen(name);

    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return slice_unquote(slice_of(*environment + length + 1));
    return slice_of("");
}

static bool lists_otlp(struct slice exporters)
{
    while (exporters.length > 0)
        if (slice_is(slice_trim(slice_take(&exporters, ",")), "otlp"))
            return true;
    return false;
}

static void assign_standard(struct conf_loader *loader, const struct conf_setting *setting, struct slice value)
{
    uint64_t milliseconds = 0;
    char buffer[32];
    struct textbuf duration = textbuf_in(buffer, sizeof(buffer));

    if (setting->kind == CONF_SWITCH && setting->offset != offsetof(struct conf, enabled)) {
        /* OTEL_LOGS_EXPORTER and its like can only turn a signal off. */
        if (!lists_otlp(value))
            conf_assign(loader, setting, slice_of("false"));
    } else if (setting->kind == CONF_SWITCH) {
        /* OTEL_SDK_DISABLED can only turn us off. */
        if (slice_is(value, "true"))
            conf_assign(loader, setting, slice_of("false"));
        else if (!slice_is(value, "false"))
            conf_error(loader, "it is ignored: only the word true turns profiling off; write true or false");
    } else if (setting->kind == CONF_DURATION && quantity_parse(QUANTITY_NUMBER, value, &milliseconds) == 0) {
        textbuf_format(&duration, "%" PRIu64 "ms", milliseconds);
        conf_assign(loader, setting, slice_of(buffer));
    } else if (!conf_is_unspoken_protocol(setting, value)) {
        conf_assign(loader, setting, value);
    }
}

void conf_read_standard(struct conf_loader *loader, char *const *environment)
{
    for (uint32_t i = 0; i < 2 * conf_setting_count; i++) {
        const struct conf_setting *setting = &conf_settings[i / 2];
        const char *name = (loader->otel ? loader->otel : setting->otel)[i % 2];
        struct slice value = name ? conf_find_variable(environment, name) : slice_of("");

        loader->where = name;
        loader->origin = (struct conf_origin){CONF_LEVEL_OTEL, i + 1};
        if (value.length > 0)
            assign_standard(loader, setting, value);
    }
}

/* For a service named ringprof or ringprof-*, Kubernetes gives every pod of the namespace such variables. */
static bool is_from_kubernetes(const char *name, struct slice value)
{
    const char *port = strstr(name, "_PORT_");

    return strstr(name, "_SERVICE_HOST") || strstr(name, "_SERVICE_PORT") || (port && ascii_is_digit(port[6])) ||
           (strstr(name, "_PORT") && (slice_take_prefix(&value, "tcp://") || slice_take_prefix(&value, "udp://") ||
                                      slice_take_prefix(&value, "sctp://")));
}

static void report_unknown(struct conf_loader *loader, struct slice key)
{
    char buffer[CONF_NAME_MAX];
    struct textbuf nearest = textbuf_in(buffer, sizeof(buffer));

    conf_variable_name(conf_nearest(key), &nearest);
    conf_error(loader, "unknown setting; did you mean %s?", buffer);
}

static void read_own(struct conf_loader *loader, struct slice variable)
{
    char name[CONF_NAME_MAX];
    char dotted[CONF_NAME_MAX];
    struct textbuf name_text = textbuf_in(name, sizeof(name));
    struct textbuf key = textbuf_in(dotted, sizeof(dotted));

    for (struct slice typed = slice_take(&variable, "="); typed.length > 0; typed = slice_after(typed, 1))
        textbuf_add_char(&name_text, (char)(ascii_is_control(typed.at[0]) ? '?' : typed.at[0]));
    for (const char *c = name + strlen(prefix); *c; c++)
        textbuf_add_char(&key, (char)(*c == '_' ? '.' : *c));

    struct slice value = slice_unquote(variable);
    struct slice rest = slice_of(dotted);
    if (value.length == 0 || slice_take_prefix(&rest, "internal."))
        return;

    const struct conf_setting *setting = conf_find(rest);
    loader->where = name;
    if (setting) {
        loader->origin = (struct conf_origin){CONF_LEVEL_VARIABLE, (uint32_t)conf_row(setting) + 1};
        conf_assign(loader, setting, value);
    } else if (!is_from_kubernetes(name, value)) {
        report_unknown(loader, rest);
    }
    loader->where = NULL;
}

void conf_read_own_variables(struct conf_loader *loader, char *const *environment)
{
    for (char *const *variable = environment; variable && *variable; variable++)
        if (strncmp(*variable, prefix, strlen(prefix)) == 0)
            read_own(loader, slice_of(*variable));
}

void conf_read_environment(struct conf_loader *loader, char *const *environment)
{
    conf_read_standard(loader, environment);
    conf_read_own_variables(loader, environment);
}

void conf_describe_origin(const struct conf *conf, struct conf_origin origin, struct textbuf *out)
{
    /* Which variable it was is known only to the process that read it; elsewhere the detail is 0. */
    size_t index = origin.detail - 1U;

    if (origin.level == CONF_LEVEL_FILE)
        textbuf_format(out, "%s:%u", conf->config, origin.detail);
    else if (origin.level == CONF_LEVEL_OTEL)
        textbuf_format(out, "%s", origin.detail ? conf_settings[index / 2].otel[index % 2] : "OTEL_*");
    else if (origin.level == CONF_LEVEL_VARIABLE && origin.detail)
        conf_variable_name(&conf_settings[index], out);
    else if (origin.level == CONF_LEVEL_VARIABLE)
        textbuf_format(out, "%s*", prefix);
    else if (origin.level == CONF_LEVEL_DEFAULT)
        textbuf_format(out, "default");
    else
        textbuf_format(out, origin.level == CONF_LEVEL_OPTION ? "agent options" : "arguments");
}
