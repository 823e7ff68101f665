/*
 * Which headers and client certificate a signal is sent with. A credential belongs to the server that its own level
 * names. If that names none, it belongs to the server that the process started with: see struct conf's `first_servers`.
 */
#include <stdlib.h>
#include <string.h>

#include "conf/java_properties.h"
#include "conf/loader.h"

#define STANDARD "OTEL_EXPORTER_OTLP_"

enum {
    VARIABLE_MAX = 64,
};

enum credential {
    HEADERS,
    SIGNAL_HEADERS, /* replaces HEADERS */
    HEADERS_FILE,
    CERTIFICATE,
    KEY,
    CREDENTIAL_COUNT,
};

static const char *const standard_prefixes[] = {
    [CONF_PROFILES] = STANDARD "PROFILES_",
    [CONF_LOGS] = STANDARD "LOGS_",
    [CONF_METRICS] = STANDARD "METRICS_",
    [CONF_SIGNAL_COUNT] = STANDARD "TRACES_",
};

/* What one level says. The file is read just once, so that its endpoints and its keys are of one edition. */
struct offers {
    struct conf conf;
    struct conf_loader loader;
    struct conf_headers headers[SIGNAL_HEADERS + 1];
};

struct choice {
    const struct conf *conf;
    enum conf_signal signal;
    char *const *environment;
    uint64_t server; /* to which the signal goes; 0 if none */
    const struct conf_setting *settings[CREDENTIAL_COUNT];
    struct offers offers;

    struct conf_credentials *chosen;
    char headers_file[CONF_PATH_MAX];
    bool found[CREDENTIAL_COUNT];
    char withheld[CREDENTIAL_COUNT][VARIABLE_MAX + 32]; /* where each was given */
};

static void keep_headers(struct conf_loader *loader, const struct conf_setting *setting, struct slice value)
{
    struct choice *choice = loader->context;
    char buffer[1];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));

    for (enum credential kind = HEADERS; kind <= SIGNAL_HEADERS; kind++) {
        if (setting == choice->settings[kind]) {
            choice->offers.headers[kind].length = 0;
            conf_parse_headers(value, &choice->offers.headers[kind], &why);
        }
    }
}

static struct conf_loader *start_level(struct choice *choice)
{
    struct offers *offers = &choice->offers;

    memset(&offers->conf, 0, sizeof(offers->conf));
    offers->loader = (struct conf_loader){.conf = &offers->conf, .secret = keep_headers, .context = choice};
    return &offers->loader;
}

/* Options lie on top of the variables, and neither can change: their endpoints count as the options' own. */
static void start_options(struct choice *choice)
{
    struct conf_loader *loader = start_level(choice);

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        const enum conf_level level = conf_endpoint_level(choice->conf, signal);

        if (level == CONF_LEVEL_VARIABLE || level == CONF_LEVEL_OPTION)
            loader->named[signal].server = conf_signal_server(choice->conf, signal);
    }
}

static bool is_given(const struct choice *choice, const struct conf *conf, enum credential kind)
{
    return choice->settings[kind] && conf->origins[conf_row(choice->settings[kind])].level != CONF_LEVEL_DEFAULT;
}

static void take(struct choice *choice, const struct conf *from, enum credential kind)
{
    struct conf_credentials *chosen = choice->chosen;
    char *const paths[] = {
        [HEADERS_FILE] = choice->headers_file, [CERTIFICATE] = chosen->certificate, [KEY] = chosen->key};

    if (kind >= HEADERS_FILE)
        memcpy(paths[kind], conf_value(from, choice->settings[kind]), CONF_PATH_MAX);
    else if (kind == SIGNAL_HEADERS || !choice->found[SIGNAL_HEADERS])
        chosen->headers = choice->offers.headers[kind];
    choice->found[kind] = true;
}

/* Levels come weakest first. With no server nothing is sent, and all is taken so that its errors show. */
static void offer(struct choice *choice, const struct conf *from, enum credential kind, bool belongs, const char *place)
{
    struct textbuf withheld = textbuf_in(choice->withheld[kind], sizeof(choice->withheld[kind]));

    if (belongs || !choice->server)
        take(choice, from, kind);
    else if (place)
        textbuf_format(&withheld, "%s", place);
}

static bool is_first_server(const struct choice *choice, enum conf_signal signal)
{
    const uint64_t first = choice->conf->otlp.first_servers[signal];

    return choice->server == (first ? first : conf_signal_server(choice->conf, signal));
}

static bool is_meant_for(const struct choice *choice, enum conf_signal signal)
{
    const uint64_t named = conf_named_server(&choice->offers.loader, signal);

    return named ? named == choice->server : is_first_server(choice, signal);
}

/* There is one certificate for all signals, so it goes to every server that it was given with. */
static bool certificate_belongs(const struct choice *choice)
{
    const struct conf *conf = choice->conf;
    bool names_any = false;

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        const uint64_t named = conf_named_server(&choice->offers.loader, signal);

        if (named == choice->server)
            return true;
        names_any |= named != 0;
    }
    if (names_any)
        return false;
    return is_first_server(choice, CONF_PROFILES) ||
           (is_first_server(choice, choice->signal) && (conf_endpoint_level(conf, choice->signal) != CONF_LEVEL_OTEL ||
                                                        conf_endpoint_level(conf, CONF_PROFILES) == CONF_LEVEL_OTEL));
}

static void offer_own(struct choice *choice, const struct conf *from, enum conf_level level)
{
    for (enum credential kind = 0; kind < CREDENTIAL_COUNT; kind++) {
        const struct conf_setting *setting = choice->settings[kind];
        const enum conf_signal owner = kind == SIGNAL_HEADERS ? choice->signal : CONF_PROFILES;
        char buffer[sizeof(choice->withheld[kind])];
        struct textbuf place = textbuf_in(buffer, sizeof(buffer));

        if (!setting || from->origins[conf_row(setting)].level != level)
            continue;
        if (level == CONF_LEVEL_VARIABLE)
            conf_variable_name(setting, &place);
        else
            textbuf_format(&place, "%s of the %s", setting->key, level == CONF_LEVEL_FILE ? "file" : "options");

        const bool belongs = level == CONF_LEVEL_OVERRIDE ||
                             (kind >= CERTIFICATE ? certificate_belongs(choice) : is_meant_for(choice, owner));
        /* That another signal's server gets nothing of the profiles' is no news. */
        offer(choice, from, kind, belongs, owner == choice->signal ? buffer : NULL);
    }
}

static struct slice standard(const struct choice *choice, const char *prefix, const char *ending)
{
    char buffer[VARIABLE_MAX];
    struct textbuf name = textbuf_in(buffer, sizeof(buffer));

    textbuf_format(&name, "%s%s", prefix, ending);
    return conf_find_variable(choice->environment, buffer);
}

/* By the specification, a general variable serves the general endpoint and each signal that has none of its own. */
static bool general_belongs(const struct choice *choice, const char *ending)
{
    const uint64_t general = conf_server_of(standard(choice, STANDARD, "ENDPOINT"));
    const uint64_t property = conf_server_of(conf_find_variable(choice->environment, CONF_UNADOPTED_ENDPOINT));
    bool names_any = general || property;

    if (choice->server == general || choice->server == property)
        return true;
    for (size_t i = 0; i < sizeof(standard_prefixes) / sizeof(*standard_prefixes); i++) {
        const uint64_t server = conf_server_of(standard(choice, standard_prefixes[i], "ENDPOINT"));

        if (server == choice->server && standard(choice, standard_prefixes[i], ending).length == 0)
            return true;
        names_any |= server != 0;
    }
    return !names_any && is_first_server(choice, CONF_PROFILES);
}

/* Those for logs and metrics have another reader, the application, whose endpoint need not be in a variable. */
static bool particular_belongs(const struct choice *choice)
{
    const uint64_t own = conf_server_of(standard(choice, standard_prefixes[choice->signal], "ENDPOINT"));
    const uint64_t named = own ? own : conf_server_of(standard(choice, STANDARD, "ENDPOINT"));

    return named ? named == choice->server : choice->signal == CONF_PROFILES && is_first_server(choice, CONF_PROFILES);
}

static void offer_standard(struct choice *choice, enum credential kind, const char *ending, bool particular)
{
    const char *prefix = particular ? standard_prefixes[choice->signal] : STANDARD;
    const struct slice value = standard(choice, prefix, ending);
    char buffer[VARIABLE_MAX];
    struct textbuf name = textbuf_in(buffer, sizeof(buffer));

    if (value.length == 0)
        return;
    textbuf_format(&name, "%s%s", prefix, ending);

    struct conf_loader *loader = start_level(choice);
    loader->origin.level = CONF_LEVEL_OTEL;
    conf_assign(loader, choice->settings[kind], value);
    if (is_given(choice, loader->conf, kind))
        offer(choice, loader->conf, kind, particular ? particular_belongs(choice) : general_belongs(choice, ending),
              buffer);
}

static void offer_all_standard(struct choice *choice)
{
    for (int particular = 0; particular <= 1; particular++) {
        offer_standard(choice, particular && choice->settings[SIGNAL_HEADERS] ? SIGNAL_HEADERS : HEADERS, "HEADERS",
                       particular);
        offer_standard(choice, CERTIFICATE, "CLIENT_CERTIFICATE", particular);
        offer_standard(choice, KEY, "CLIENT_KEY", particular);
    }
}

static bool endpoints_were_edited(const struct conf *in_force, const struct conf *file)
{
    for (const struct conf_setting *setting = conf_settings; setting < conf_settings + conf_setting_count; setting++)
        if (setting->kind == CONF_URL && in_force->origins[conf_row(setting)].level <= CONF_LEVEL_FILE &&
            strcmp(conf_value(in_force, setting), conf_value(file, setting)) != 0)
            return true;
    return false;
}

static void tell_withheld(const struct choice *choice)
{
    struct textbuf line = textbuf_in(choice->chosen->withheld, sizeof(choice->chosen->withheld));
    const bool has_headers = choice->found[HEADERS] || choice->found[SIGNAL_HEADERS] || choice->found[HEADERS_FILE];
    const bool beside_profiles = conf_share_origin(choice->conf, choice->signal, CONF_PROFILES);

    for (enum credential kind = 0; kind < CREDENTIAL_COUNT; kind++) {
        const enum credential cure = kind < CERTIFICATE && !beside_profiles && choice->signal ? SIGNAL_HEADERS : kind;

        if (!choice->withheld[kind][0] || (kind < CERTIFICATE ? has_headers : choice->found[kind]))
            continue;
        textbuf_format(&line,
                       "%s is not sent with %s, as it was given for another server; if theirs needs it, set %s and "
                       "the endpoint together, in the file or in RINGPROF_ variables",
                       choice->withheld[kind], conf_signal_name(choice->signal), choice->settings[cure]->key);
        return;
    }
}

static unsigned choose(struct choice *choice, const struct conf_reporter *reporter)
{
    const struct conf *conf = choice->conf;
    const uint64_t stamp = conf_file_stamp(conf->config);

    conf_read_file(start_level(choice), conf->config, true);
    choice->chosen->ahead = endpoints_were_edited(conf, &choice->offers.conf);
    offer_own(choice, &choice->offers.conf, CONF_LEVEL_FILE);
    offer_all_standard(choice);
    conf_read_own_variables(start_level(choice), choice->environment);
    offer_own(choice, &choice->offers.conf, CONF_LEVEL_VARIABLE);
    start_options(choice);
    offer_own(choice, conf, CONF_LEVEL_OPTION);
    offer_own(choice, conf, CONF_LEVEL_OVERRIDE);
    tell_withheld(choice);

    const unsigned errors = conf_add_headers_file(&choice->chosen->headers, choice->headers_file, reporter);

    /* The two files may have been replaced together, between the two reads. */
    choice->chosen->ahead |= conf_file_stamp(conf->config) != stamp;
    return errors;
}

unsigned conf_load_credentials(struct conf_credentials *credentials, const struct conf *conf, enum conf_signal signal,
                               char *const *environment, const struct conf_reporter *reporter)
{
    static const char *const signal_keys[] = {"", "otlp.logs.headers", "otlp.metrics.headers"};
    const char *const keys[] = {"otlp.headers", signal_keys[signal], "otlp.headers.file", "otlp.client.certificate",
                                "otlp.client.key"};
    struct choice *choice = calloc(1, sizeof(*choice));
    struct conf_loader place = {.reporter = reporter, .where = "otlp.headers"};

    credentials->headers.length = 0;
    credentials->certificate[0] = credentials->key[0] = credentials->withheld[0] = '\0';
    credentials->ahead = false;
    if (!choice) {
        conf_error(&place, "there is no memory to read the credentials");
        return place.errors;
    }
    choice->conf = conf;
    choice->signal = signal;
    choice->environment = environment;
    choice->server = conf_signal_server(conf, signal);
    choice->chosen = credentials;
    for (enum credential kind = 0; kind < CREDENTIAL_COUNT; kind++)
        choice->settings[kind] = conf_find(slice_of(keys[kind]));

    const unsigned errors = choose(choice, reporter);

    free(choice);
    return errors;
}

unsigned conf_load_headers(struct conf_headers *headers, const struct conf *conf, char *const *environment,
                           const struct conf_reporter *reporter)
{
    struct conf_credentials credentials;
    const unsigned errors = conf_load_credentials(&credentials, conf, CONF_PROFILES, environment, reporter);

    *headers = credentials.headers;
    return errors;
}
