/* Reads the levels from the weakest to the strongest, so that a bad value leaves the last valid one. */
#include <string.h>
#include <sys/stat.h>

#include "conf/loader.h"

enum {
    VALUE_SHOWN = 40,
};

void conf_reset(struct conf *conf, const struct conf_setting *setting)
{
    char buffer[1];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));

    memset(conf_field(conf, setting), 0, setting->size);
    if (setting->initial)
        conf_parse_value(setting, slice_of(setting->initial), &conf_plain_syntax, conf_field(conf, setting), &why);
}

void conf_defaults(struct conf *conf)
{
    memset(conf, 0, sizeof(*conf));
    for (size_t i = 0; i < conf_setting_count; i++)
        conf_reset(conf, &conf_settings[i]);
}

static bool is_option(const struct conf_loader *loader)
{
    return loader->origin.level >= CONF_LEVEL_OPTION;
}

/* A mistyped separator can put another setting's secret into any value. */
static bool may_show(const struct conf_setting *setting, struct slice value)
{
    return setting->kind < CONF_TEXT && value.length > 0 && value.length <= VALUE_SHOWN &&
           slice_find(value, "=:@") == value.length && slice_is_utf8(value);
}

/* Within one level, service.name itself beats the attribute of that name. */
static void adopt_service_name(struct conf_loader *loader)
{
    struct conf *conf = loader->conf;
    struct conf_origin *origin = &conf->origins[conf_row(conf_find(slice_of("service.name")))];
    char name[CONF_NAME_MAX];

    if (conf_take_service_name(conf->resource_attributes, name) && origin->level < loader->origin.level) {
        memcpy(conf->service_name, name, strlen(name) + 1);
        *origin = loader->origin;
    }
}

static bool parse(const struct conf_loader *loader, const struct conf_setting *setting, struct slice value,
                  struct textbuf *why)
{
    struct conf_syntax syntax = {
        .pair_separators = is_option(loader) ? "+," : ",",
        .file = loader->origin.level == CONF_LEVEL_FILE ? loader->where : NULL,
    };

    if (setting->kind == CONF_SECRET && is_option(loader))
        return textbuf_refuse(why, "options are printed by the JVM and seen by other users; put headers in "
                                   "RINGPROF_OTLP_HEADERS, or in a file named by otlp.headers.file");
    if (syntax.file && setting->offset == offsetof(struct conf, config) && setting->kind == CONF_PATH)
        return textbuf_refuse(why, "a file cannot name another; use RINGPROF_CONFIG or the agent option");
    return conf_parse_value(setting, value, &syntax, conf_field(loader->conf, setting), why);
}

void conf_assign(struct conf_loader *loader, const struct conf_setting *setting, struct slice value)
{
    char buffer[CONF_WHY_MAX];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));

    if (loader->only && loader->only != setting)
        return;

    const bool sound = parse(loader, setting, value, &why);

    if (setting->kind == CONF_URL)
        conf_note_server(loader, setting,
                         sound ? conf_server_of(slice_of(conf_value(loader->conf, setting))) : CONF_SERVER_INVALID);
    if (sound) {
        if (setting->kind == CONF_SECRET && loader->secret)
            loader->secret(loader, setting, value);
        loader->conf->origins[conf_row(setting)] = loader->origin;
        if (setting->kind == CONF_ATTRIBUTES)
            adopt_service_name(loader);
    } else if (may_show(setting, value)) {
        conf_error(loader, "%s = %.*s is ignored: %s", setting->key, (int)value.length, value.at, buffer);
    } else {
        conf_error(loader, "%s is ignored: %s", setting->key, buffer);
    }
}

/* A value in quotes may hold commas. */
static struct slice take_option_value(struct slice *rest)
{
    struct slice after = slice_trim(*rest);
    struct slice quoted;

    if (slice_take_quoted(&after, &quoted) && slice_trim(slice_take(&after, ",")).length == 0) {
        *rest = after;
        return quoted;
    }
    return slice_trim(slice_take(rest, ","));
}

static void read_options(struct conf_loader *loader, const char *options, enum conf_level level)
{
    loader->origin = (struct conf_origin){.level = level};
    loader->where = level == CONF_LEVEL_OPTION ? "agent options" : "arguments";
    for (struct slice rest = slice_of(options ? options : ""); rest.length > 0;) {
        size_t end = slice_find(rest, "=,");
        bool has_value = end < rest.length && rest.at[end] == '=';
        struct slice key = slice_trim(slice_take(&rest, "=,"));
        struct slice value = has_value ? take_option_value(&rest) : slice_of("");
        const struct conf_setting *setting = conf_find(key);

        if (setting && has_value) {
            loader->after_secret = setting->kind == CONF_SECRET;
            conf_assign(loader, setting, value);
        } else if (has_value) {
            conf_error_unknown(loader, key);
        } else if (key.length > 0) {
            bool shown = !loader->after_secret && key.length <= VALUE_SHOWN && slice_find(key, " :@") == key.length;

            key = shown ? key : slice_of("an item");
            conf_error(loader, "%.*s is ignored: it has no =; write key=value%s%s%s, and join a list's items by +",
                       (int)key.length, key.at, shown ? ", as " : "", shown ? conf_nearest(key)->key : "",
                       shown ? "=..." : "");
        }
    }
}

/* stat() follows links, so a swapped one shows as another inode. */
uint64_t conf_file_stamp(const char *path)
{
    struct stat status;
    uint64_t stamp = 0;

    if (stat(path, &status) != 0)
        return 0;

    const uint64_t facts[] = {
        status.st_dev,
        status.st_ino,
        (uint64_t)status.st_size,
        (uint64_t)status.st_mtim.tv_sec,
        (uint64_t)status.st_mtim.tv_nsec,
        (uint64_t)status.st_ctim.tv_sec,
        (uint64_t)status.st_ctim.tv_nsec,
    };
    for (size_t i = 0; i < sizeof(facts) / sizeof(facts[0]); i++)
        stamp = (stamp ^ facts[i]) * 0x9e3779b97f4a7c15;
    return stamp;
}

bool conf_file_changed(struct conf *conf)
{
    uint64_t before = conf->file_stamp;

    conf->file_stamp = conf_file_stamp(conf->config);
    return conf->file_stamp != before;
}

unsigned conf_override_one(struct conf *conf, const char *key, const char *value, const struct conf_reporter *reporter)
{
    struct conf_loader loader = {
        .conf = conf, .reporter = reporter, .origin.level = CONF_LEVEL_OVERRIDE, .where = "arguments"};
    const struct conf_setting *setting = conf_find(slice_of(key));

    if (setting)
        conf_assign(&loader, setting, slice_of(value));
    else
        conf_error_unknown(&loader, slice_of(key));
    return loader.errors;
}

/* A key that comes without an endpoint completes the weakest of ringprof's own, whatever displaces that later. */
static void note_first_servers(const struct conf_loader *loader)
{
    uint64_t *first = loader->conf->otlp.first_servers;

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        first[signal] = first[signal] ? first[signal] : conf_named_server(loader, signal);
}

unsigned conf_load_file(struct conf *conf, const char *path, const char *options, char *const *environment,
                        const struct conf_reporter *reporter)
{
    struct conf_loader finder = {.conf = conf, .only = conf_find(slice_of("config"))};
    struct conf_loader loader = {.conf = conf, .reporter = reporter};

    conf_defaults(conf);
    conf_read_environment(&finder, environment);
    read_options(&finder, options, CONF_LEVEL_OPTION);
    if (path)
        conf_override_one(conf, "config", path, NULL);

    /* Stamped first, so that a change during the read is seen later. */
    conf->file_stamp = conf_file_stamp(conf->config);
    conf_read_file(&loader, conf->config, conf_level_of(conf, "config") == CONF_LEVEL_DEFAULT);
    note_first_servers(&loader);
    conf_read_environment(&loader, environment);
    note_first_servers(&loader);
    read_options(&loader, options, CONF_LEVEL_OPTION);
    note_first_servers(&loader);
    if (path)
        loader.errors += conf_override_one(conf, "config", path, reporter);
    conf_check_protocol(&loader, environment);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (!conf->otlp.first_servers[signal])
            conf->otlp.first_servers[signal] = conf_signal_server(conf, signal);
    return loader.errors;
}

unsigned conf_load(struct conf *conf, const char *options, char *const *environment,
                   const struct conf_reporter *reporter)
{
    return conf_load_file(conf, NULL, options, environment, reporter);
}

unsigned conf_override(struct conf *conf, const char *options, const struct conf_reporter *reporter)
{
    struct conf_loader loader = {.conf = conf, .reporter = reporter};

    read_options(&loader, options, CONF_LEVEL_OVERRIDE);
    return loader.errors;
}
