/* The standard OTEL_* variables, then our own. An empty variable counts as unset. */
#include <inttypes.h>
#include <string.h>

#include "conf/loader.h"
#include "conf/quantity.h"

static const char prefix[] = "RINGPROF_";

struct span conf_find_variable(char *const *environment, const char *name)
{
    size_t length = strlen(name);

    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return span_unquote(span_of(*environment + length + 1));
    return span_of("");
}

static bool lists_otlp(struct span exporters)
{
    while (exporters.length > 0)
        if (span_is(span_trim(span_take(&exporters, ",")), "otlp"))
            return true;
    return false;
}

static void assign_standard(struct conf_loader *loader, const struct conf_setting *setting, struct span value)
{
    uint64_t milliseconds = 0;
    char buffer[32];
    struct phrase duration = phrase_in(buffer, sizeof(buffer));

    if (setting->kind == CONF_SWITCH && setting->offset != offsetof(struct conf, enabled)) {
        /* OTEL_LOGS_EXPORTER and its like can only turn a signal off. */
        if (!lists_otlp(value))
            conf_assign(loader, setting, span_of("false"));
    } else if (setting->kind == CONF_SWITCH) {
        /* OTEL_SDK_DISABLED can only turn us off. */
        if (span_is(value, "true"))
            conf_assign(loader, setting, span_of("false"));
        else if (!span_is(value, "false"))
            conf_fault(loader, "it is ignored: only the word true turns profiling off; write true or false");
    } else if (setting->kind == CONF_DURATION && quantity_parse(QUANTITY_NUMBER, value, &milliseconds) == 0) {
        phrase_format(&duration, "%" PRIu64 "ms", milliseconds);
        conf_assign(loader, setting, span_of(buffer));
    } else {
        conf_assign(loader, setting, value);
    }
}

void conf_read_standard(struct conf_loader *loader, char *const *environment)
{
    for (uint32_t i = 0; i < 2 * conf_setting_count; i++) {
        const struct conf_setting *setting = &conf_settings[i / 2];
        const char *name = (loader->otel ? loader->otel : setting->otel)[i % 2];
        struct span value = name ? conf_find_variable(environment, name) : span_of("");

        loader->where = name;
        loader->origin = (struct conf_origin){CONF_SOURCE_OTEL, i + 1};
        if (value.length > 0)
            assign_standard(loader, setting, value);
    }
}

/* The general protocol is no concern of ours once profiles have an endpoint of their own. */
void conf_check_protocol(struct conf_loader *loader, char *const *environment)
{
    const struct conf *conf = loader->conf;
    enum conf_source source = conf_source_of(conf, "otlp.endpoint");

    if (!conf->otlp.signals[CONF_PROFILES].enabled)
        return;
    loader->where = "OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL";
    struct span protocol = conf_find_variable(environment, loader->where);
    if (protocol.length == 0) {
        if (conf->otlp.signals[CONF_PROFILES].endpoint[0] ||
            (source != CONF_SOURCE_DEFAULT && source != CONF_SOURCE_OTEL))
            return;
        loader->where = "OTEL_EXPORTER_OTLP_PROTOCOL";
        protocol = conf_find_variable(environment, loader->where);
    }
    if (span_is(protocol, "grpc"))
        conf_fault(loader, "grpc is not supported: profiles are sent as http/protobuf; set RINGPROF_OTLP_ENDPOINT to "
                           "the receiver's OTLP/HTTP address (usually port 4318, not 4317)");
    else if (protocol.length > 0 && !span_is(protocol, "http/protobuf"))
        conf_fault(loader,
                   "%s is not supported: profiles are sent as http/protobuf; set "
                   "OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL=http/protobuf to confirm that",
                   span_is(protocol, "http/json") ? "http/json" : "this protocol");
}

/* For a service named ringprof or ringprof-*, Kubernetes gives every pod of the namespace such variables. */
static bool is_from_kubernetes(const char *name, struct span value)
{
    const char *port = strstr(name, "_PORT_");

    return strstr(name, "_SERVICE_HOST") || strstr(name, "_SERVICE_PORT") || (port && ascii_is_digit(port[6])) ||
           (strstr(name, "_PORT") && (span_take_prefix(&value, "tcp://") || span_take_prefix(&value, "udp://") ||
                                      span_take_prefix(&value, "sctp://")));
}

static void report_unknown(struct conf_loader *loader, struct span key)
{
    char buffer[CONF_NAME_MAX];
    struct phrase nearest = phrase_in(buffer, sizeof(buffer));

    conf_variable_name(conf_nearest(key), &nearest);
    conf_fault(loader, "unknown setting; did you mean %s?", buffer);
}

static void read_own(struct conf_loader *loader, struct span variable)
{
    char name[CONF_NAME_MAX];
    char dotted[CONF_NAME_MAX];
    struct phrase name_text = phrase_in(name, sizeof(name));
    struct phrase key = phrase_in(dotted, sizeof(dotted));

    for (struct span typed = span_take(&variable, "="); typed.length > 0; typed = span_after(typed, 1))
        phrase_add_char(&name_text, (char)(ascii_is_control(typed.at[0]) ? '?' : typed.at[0]));
    for (const char *c = name + strlen(prefix); *c; c++)
        phrase_add_char(&key, (char)(*c == '_' ? '.' : *c));

    struct span value = span_unquote(variable);
    struct span rest = span_of(dotted);
    if (value.length == 0 || span_take_prefix(&rest, "internal."))
        return;

    const struct conf_setting *setting = conf_find(rest);
    loader->where = name;
    if (setting) {
        loader->origin = (struct conf_origin){CONF_SOURCE_VARIABLE, (uint32_t)conf_row(setting) + 1};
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
            read_own(loader, span_of(*variable));
}

void conf_read_environment(struct conf_loader *loader, char *const *environment)
{
    conf_read_standard(loader, environment);
    conf_read_own_variables(loader, environment);
}

void conf_describe_origin(const struct conf *conf, struct conf_origin origin, struct phrase *out)
{
    /* Which variable it was is known only to the process that read it; elsewhere the detail is 0. */
    size_t index = origin.detail - 1U;

    if (origin.source == CONF_SOURCE_FILE)
        phrase_format(out, "%s:%u", conf->config, origin.detail);
    else if (origin.source == CONF_SOURCE_OTEL)
        phrase_format(out, "%s", origin.detail ? conf_settings[index / 2].otel[index % 2] : "OTEL_*");
    else if (origin.source == CONF_SOURCE_VARIABLE && origin.detail)
        conf_variable_name(&conf_settings[index], out);
    else if (origin.source == CONF_SOURCE_VARIABLE)
        phrase_format(out, "%s*", prefix);
    else if (origin.source == CONF_SOURCE_DEFAULT)
        phrase_format(out, "default");
    else
        phrase_format(out, origin.source == CONF_SOURCE_OPTION ? "agent options" : "arguments");
}
