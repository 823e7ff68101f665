/* How each signal is spoken, and the URL that follows from that. */
#include <string.h>

#include "conf/loader.h"

#define OTLP_SERVICE(package, name) "/opentelemetry.proto.collector." package "." name "Service/Export"

static const char *const paths[CONF_PROTOCOL_COUNT][CONF_SIGNAL_COUNT] = {
    [CONF_PROTOCOL_HTTP] = {"/v1development/profiles", "/v1/logs", "/v1/metrics"},
    [CONF_PROTOCOL_GRPC] = {OTLP_SERVICE("profiles.v1development", "Profiles"), OTLP_SERVICE("logs.v1", "Logs"),
                            OTLP_SERVICE("metrics.v1", "Metrics")},
    [CONF_PROTOCOL_PARCA] = {"/parca.profilestore.v1alpha1.ProfileStoreService/WriteRaw"},
};

static const char *const own_keys[] = {"otlp.profiles.protocol", "otlp.logs.protocol", "otlp.metrics.protocol"};

const char *conf_protocol_path(enum conf_protocol protocol, enum conf_signal signal)
{
    return paths[protocol][signal];
}

/* A pod's variables speak of the pod's endpoint. One that was given for ringprof is gRPC's only if it looks so. */
static bool standard_applies(const struct conf *conf, enum conf_signal signal, bool is_own_variable)
{
    const struct conf_url url = conf_split_url(slice_of(conf_given_endpoint(conf, signal)));

    if (conf_endpoint_level(conf, signal) != CONF_LEVEL_OTEL)
        return slice_is(url.port, "4317");
    return is_own_variable || url.path.length <= 1 || conf_given_endpoint(conf, signal) == conf->otlp.endpoint;
}

enum conf_protocol conf_protocol_of(const struct conf *conf, enum conf_signal signal)
{
    const enum conf_level own = conf_level_of(conf, own_keys[signal]);
    const enum conf_level general = conf_level_of(conf, "otlp.protocol");
    const bool has_own = conf->otlp.signals[signal].protocol && own >= general;

    if ((has_own ? own : general) == CONF_LEVEL_OTEL && !standard_applies(conf, signal, has_own))
        return CONF_PROTOCOL_HTTP;
    return has_own ? (enum conf_protocol)(conf->otlp.signals[signal].protocol - 1) : conf->otlp.protocol;
}

bool conf_is_unspoken_protocol(const struct conf_setting *setting, struct slice value)
{
    return strstr(setting->key, ".protocol") && slice_word_index(value, setting->words) < 0;
}

/* The general protocol is no concern of ours once profiles have an endpoint of their own. */
void conf_check_protocol(struct conf_loader *loader, char *const *environment)
{
    const struct conf *conf = loader->conf;
    const struct conf_setting *general = conf_find(slice_of("otlp.protocol"));
    const enum conf_level level = conf_level_of(conf, "otlp.endpoint");

    if (!conf->otlp.signals[CONF_PROFILES].enabled || conf_level_of(conf, general->key) > CONF_LEVEL_OTEL)
        return;
    loader->where = "OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL";
    struct slice protocol = conf_find_variable(environment, loader->where);
    if (protocol.length == 0) {
        if (conf->otlp.signals[CONF_PROFILES].endpoint[0] || (level != CONF_LEVEL_DEFAULT && level != CONF_LEVEL_OTEL))
            return;
        loader->where = general->otel[0];
        protocol = conf_find_variable(environment, loader->where);
    }
    if (protocol.length > 0 && conf_is_unspoken_protocol(general, protocol))
        conf_error(loader,
                   "%s is not supported: profiles are sent as http/protobuf; set "
                   "OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL=http/protobuf to confirm that",
                   slice_is(protocol, "http/json") ? "http/json" : "this protocol");
}

const char *conf_unread_file_note(char *const *environment)
{
    if (!conf_find_variable(environment, "OTEL_CONFIG_FILE").length &&
        !conf_find_variable(environment, "OTEL_EXPERIMENTAL_CONFIG_FILE").length)
        return NULL;
    return "OTEL_CONFIG_FILE is not read, so its endpoint, headers and service name do not apply to ringprof; give "
           "them as RINGPROF_OTLP_ENDPOINT, RINGPROF_OTLP_HEADERS and RINGPROF_SERVICE_NAME";
}
