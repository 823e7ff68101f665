/* Where each OTLP signal goes, and with which options. */
#include <stdlib.h>
#include <string.h>

#include "conf/loader.h"

static const struct {
    const char *name;
    const char *endpoint_key;
    const char *variables; /* how the names of its own standard variables start */
} signals[CONF_SIGNAL_COUNT] = {
    [CONF_PROFILES] = {"profiles", "otlp.profiles.endpoint", "OTEL_EXPORTER_OTLP_PROFILES_"},
    [CONF_LOGS] = {"logs", "otlp.logs.endpoint", "OTEL_EXPORTER_OTLP_LOGS_"},
    [CONF_METRICS] = {"metrics", "otlp.metrics.endpoint", "OTEL_EXPORTER_OTLP_METRICS_"},
};

#define GENERAL "OTEL_EXPORTER_OTLP_"

enum {
    VARIABLE_MAX = 64,
};

const char *conf_signal_name(enum conf_signal signal)
{
    return signals[signal].name;
}

/* The key of the setting that gives the signal's URL. */
static const char *endpoint_key(const struct conf *conf, enum conf_signal signal)
{
    const char *own = signals[signal].endpoint_key;
    enum conf_level base_level = conf_level_of(conf, "otlp.endpoint");

    /* OTEL_EXPORTER_OTLP_ENDPOINT is often set for traces, so it does not displace a URL meant for one signal. */
    bool base_wins = base_level > CONF_LEVEL_OTEL && base_level > conf_level_of(conf, own);
    return conf->otlp.signals[signal].endpoint[0] && !base_wins ? own : "otlp.endpoint";
}

const char *conf_given_endpoint(const struct conf *conf, enum conf_signal signal)
{
    const bool has_own = endpoint_key(conf, signal) == signals[signal].endpoint_key;

    return has_own ? conf->otlp.signals[signal].endpoint : conf->otlp.endpoint;
}

/* Whether the signal is on or not. A call of gRPC has its own path, whatever the endpoint's. */
static bool write_url(const struct conf *conf, enum conf_signal signal, char url[CONF_SIGNAL_URL_MAX])
{
    struct textbuf out = textbuf_in(url, CONF_SIGNAL_URL_MAX);
    const enum conf_protocol protocol = conf_protocol_of(conf, signal);
    const char *path = conf_protocol_path(protocol, signal);
    struct slice given = slice_of(conf_given_endpoint(conf, signal));

    if (!given.length || !path)
        return false;
    if (protocol != CONF_PROTOCOL_HTTP)
        given.length -= conf_split_url(given).path.length;
    else if (given.at != conf->otlp.endpoint)
        path = "";
    while (*path && given.length > 1 && given.at[given.length - 1] == '/')
        given.length--;
    textbuf_format(&out, "%.*s%s", (int)given.length, given.at, path);
    return true;
}

bool conf_signal_url(const struct conf *conf, enum conf_signal signal, char url[CONF_SIGNAL_URL_MAX])
{
    url[0] = '\0';
    return conf->otlp.signals[signal].enabled && write_url(conf, signal, url);
}

bool conf_sends(const struct conf *conf, enum conf_signal signal)
{
    char url[CONF_SIGNAL_URL_MAX];

    return conf_signal_url(conf, signal, url);
}

bool conf_sends_any(const struct conf *conf)
{
    return conf_sends(conf, CONF_PROFILES) || conf_sends(conf, CONF_LOGS) || conf_sends(conf, CONF_METRICS);
}

uint64_t conf_signal_server(const struct conf *conf, enum conf_signal signal)
{
    char url[CONF_SIGNAL_URL_MAX];

    return write_url(conf, signal, url) ? conf_server_of(slice_of(url)) : 0;
}

enum conf_level conf_endpoint_level(const struct conf *conf, enum conf_signal signal)
{
    return conf_level_of(conf, endpoint_key(conf, signal));
}

bool conf_share_origin(const struct conf *conf, enum conf_signal one, enum conf_signal other)
{
    const uint64_t server = conf_signal_server(conf, one);

    return server && server == conf_signal_server(conf, other);
}

void conf_note_server(struct conf_loader *loader, const struct conf_setting *endpoint, uint64_t server)
{
    size_t index = 0;

    while (index < CONF_SIGNAL_COUNT && strcmp(endpoint->key, signals[index].endpoint_key) != 0)
        index++;
    if (loader->origin.level != CONF_LEVEL_OTEL)
        loader->named[index] = (struct conf_naming){server, loader->origin.level};
}

uint64_t conf_named_server(const struct conf_loader *loader, enum conf_signal signal)
{
    const struct conf_naming *own = &loader->named[signal];
    const struct conf_naming *base = &loader->named[CONF_SIGNAL_COUNT];

    return own->server && own->level >= base->level ? own->server : base->server;
}

static const char *variable_of(enum conf_signal signal, const char *ending, char name[VARIABLE_MAX])
{
    struct textbuf out = textbuf_in(name, VARIABLE_MAX);

    textbuf_format(&out, "%s%s", signals[signal].variables, ending);
    return name;
}

/* The signal's own variable, or else the general one. */
static struct slice standard_value(char *const *environment, enum conf_signal signal, const char *general)
{
    char name[VARIABLE_MAX];
    struct slice own = conf_find_variable(environment, variable_of(signal, general + strlen(GENERAL), name));

    return own.length > 0 ? own : conf_find_variable(environment, general);
}

/* Whether the signal goes to the server for which the standard variables were set. */
static bool goes_by_standard(const struct conf *conf, enum conf_signal signal, char *const *environment)
{
    char url[CONF_SIGNAL_URL_MAX];

    return write_url(conf, signal, url) &&
           conf_same_origin(slice_of(url), standard_value(environment, signal, GENERAL "ENDPOINT"));
}

/* Reads one setting anew from the file and the environment, with @variable as its only standard one. */
static void read_setting(struct conf_loader *finder, const char *file, char *const *environment, const char *variable)
{
    finder->otel = (const char *const[]){variable, NULL};
    conf_read_file(finder, file, true);
    conf_read_environment(finder, environment);
    finder->otel = NULL;
}

void conf_adapt_to_signal(struct conf *conf, enum conf_signal signal, char *const *environment)
{
    const bool standard = goes_by_standard(conf, signal, environment);
    char name[VARIABLE_MAX];

    for (size_t i = 0; signal != CONF_PROFILES && i < conf_setting_count; i++) {
        const struct conf_setting *setting = &conf_settings[i];
        struct conf_loader finder = {.conf = conf, .only = setting};

        if (!setting->otel[1] || setting->kind == CONF_SECRET || setting->credential)
            continue;
        if (conf->origins[i].level == CONF_LEVEL_OTEL && conf_find_variable(environment, setting->otel[1]).length) {
            conf_reset(conf, setting);
            read_setting(&finder, conf->config, environment, setting->otel[0]);
        }
        finder.otel = (const char *const[]){variable_of(signal, setting->otel[0] + strlen(GENERAL), name), NULL};
        if (standard)
            conf_read_standard(&finder, environment);
    }
}
