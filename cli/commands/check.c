/* ringprof check: the settings in force, where each came from, and what is wrong with them. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/cds.h"
#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/settings.h"
#include "cli/common/table.h"
#include "conf/loader.h"
#include "lib/otlp/delivery.h"

struct check {
    struct conf conf;
    struct conf_headers headers;
    struct conf_reporter reporter;
    unsigned error_count;
    struct buffer messages; /* each with its NUL, to be printed below the table, where they are seen */
    struct cli_json json;
    cJSON *errors;
    bool sent[CONF_SIGNAL_COUNT];
    char outcomes[CONF_SIGNAL_COUNT][DELIVERY_MESSAGE_MAX];
};

static void note_error(void *context, const struct conf_error *error)
{
    struct check *check = context;

    check->error_count++;
    buffer_append(&check->messages, error->message, strlen(error->message) + 1);
    if (!check->json.root)
        return;

    cJSON *item = cli_json_add(&check->json, check->errors, NULL, cJSON_CreateObject());
    cli_json_text(&check->json, item, "where", error->where);
    if (error->line)
        cli_json_count(&check->json, item, "line", error->line);
    cli_json_text(&check->json, item, "message", error->message);
}

static void check_readable(struct check *check, const char *key, const char *path)
{
    struct conf_loader place = {.reporter = &check->reporter, .where = key};

    if (path[0] && access(path, R_OK) != 0)
        conf_error(&place, "cannot read %s: %s; check its path and permissions", path, strerror(errno));
}

static void check_files(struct check *check)
{
    const struct conf *conf = &check->conf;
    struct conf_loader place = {.reporter = &check->reporter, .where = "otlp.client.key"};

    conf_load_headers(&check->headers, conf, environ, &check->reporter);
    check_readable(check, "otlp.ca", conf->otlp.ca);
    check_readable(check, "otlp.client.certificate", conf->otlp.client_certificate);
    check_readable(check, "otlp.client.key", conf->otlp.client_key);
    if (conf->otlp.client_key[0] && !conf->otlp.client_certificate[0])
        conf_error(&place, "a key is of no use without its certificate; set otlp.client.certificate too");
}

static void check_jvm_options(struct check *check)
{
    struct cds_conflict conflict;
    struct conf_loader place = {.reporter = &check->reporter, .where = conflict.where};

    if (cds_find_conflict(NULL, &conflict))
        conf_error(&place, "%s makes a JVM write a CDS archive, and HotSpot then refuses to start with an agent; %s",
                   conflict.option, conflict.cure);
}

static void try_endpoint(struct check *check)
{
    const struct conf *conf = &check->conf;
    struct conf_loader place = {.reporter = &check->reporter, .where = "otlp.endpoint"};

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        /* Without any endpoint, the try for profiles says so. */
        bool wanted = conf_sends(conf, signal) || (signal == CONF_PROFILES && !conf_sends_any(conf));

        /* One error is enough for one server. */
        for (enum conf_signal earlier = 0; earlier < signal; earlier++)
            wanted = wanted && (check->sent[earlier] || !check->outcomes[earlier][0] ||
                                !conf_share_origin(conf, earlier, signal));
        if (!wanted)
            continue;
        check->sent[signal] = delivery_check(conf, signal, check->outcomes[signal]);
        if (!check->sent[signal])
            conf_error(&place, "%s", check->outcomes[signal]);
    }
}

struct row {
    const struct conf_setting *setting;
    enum conf_level level;
    char value[CONF_ATTRIBUTES_MAX];
    char from[CONF_PATH_MAX + 16];
};

static void fill_row(const struct conf *conf, size_t index, struct row *row)
{
    struct conf_origin origin = conf->origins[index];
    struct textbuf value = textbuf_in(row->value, sizeof(row->value));
    struct textbuf from = textbuf_in(row->from, sizeof(row->from));

    row->setting = &conf_settings[index];
    row->level = origin.level;
    if (row->setting->kind == CONF_SECRET && origin.level != CONF_LEVEL_DEFAULT)
        textbuf_format(&value, "(hidden)");
    conf_format_value(row->setting, conf_value(conf, row->setting), &value);
    conf_describe_origin(conf, origin, &from);
}

static int print_table(const struct conf *conf)
{
    struct cli_table table = {.columns = "lll"};
    char url[CONF_SIGNAL_URL_MAX];
    struct row row;

    cli_table_cell(&table, "SETTING");
    cli_table_cell(&table, "VALUE");
    cli_table_cell(&table, "SOURCE");
    for (size_t i = 0; i < conf_setting_count; i++) {
        fill_row(conf, i, &row);
        cli_table_cell(&table, "%s", row.setting->key);
        if (row.value[0])
            cli_table_cell(&table, "%s", row.value);
        else
            cli_table_cell(&table, row.setting->unset ? "(%s)" : "%s",
                           row.setting->unset ? row.setting->unset : "none");
        cli_table_cell(&table, "%s", row.from);
    }

    int error = cli_table_finish(&table, stdout);
    if (!conf->enabled)
        puts("\nProfiling is off.");
    else if (conf_signal_url(conf, CONF_PROFILES, url))
        printf("\nProfiles are stored, and sent to %s\n", url);
    else if (conf_sends_any(conf))
        puts("\nProfiles are stored, and not sent.");
    else
        puts("\nProfiles are stored. There is no endpoint, so nothing is sent.");
    for (enum conf_signal signal = CONF_LOGS; signal < CONF_SIGNAL_COUNT && conf->enabled; signal++)
        if (conf_signal_url(conf, signal, url))
            printf("%s are sent to %s\n", signal == CONF_LOGS ? "Logs" : "Metrics", url);
    return error;
}

static int print_json(struct check *check)
{
    static const struct {
        const char *url, *sent;
    } keys[CONF_SIGNAL_COUNT] = {{"profiles_url", "sent"}, {"logs_url", "logs_sent"}, {"metrics_url", "metrics_sent"}};
    struct cli_json *json = &check->json;
    char url[CONF_SIGNAL_URL_MAX];
    struct row row;

    cli_json_add(json, json->root, "ok", cJSON_CreateBool(check->error_count == 0));
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        cli_json_text(json, json->root, keys[signal].url, conf_signal_url(&check->conf, signal, url) ? url : NULL);
        if (check->sent[signal])
            cli_json_text(json, json->root, keys[signal].sent, check->outcomes[signal]);
    }

    cJSON *settings = cli_json_add(json, json->root, "settings", cJSON_CreateObject());
    for (size_t i = 0; i < conf_setting_count; i++) {
        fill_row(&check->conf, i, &row);

        cJSON *item = cli_json_add(json, settings, row.setting->key, cJSON_CreateObject());
        cli_json_text(json, item, "value", row.value[0] ? row.value : NULL);
        cli_json_text(json, item, "source", conf_level_name(row.level));
        cli_json_text(json, item, "from", row.from);
    }
    return cli_json_finish(json, stdout);
}

static int print_report(struct check *check, bool as_json)
{
    int error = as_json ? print_json(check) : print_table(&check->conf);
    const char *messages = buffer_text(&check->messages);

    if (error || check->messages.failed)
        return cli_fail("out of memory");
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT && !as_json; signal++)
        if (check->sent[signal])
            puts(check->outcomes[signal]);
    for (size_t at = 0; at < check->messages.size; at += strlen(messages + at) + 1)
        cli_message("%s", messages + at);
    if (conf_unread_file_note(environ))
        cli_message("%s", conf_unread_file_note(environ));
    return check->error_count > 0 ? CLI_FAILED : CLI_OK;
}

static int run_check(const struct cli_arguments *args)
{
    struct check check = {.reporter = {note_error, &check}};
    const char *path = args->operand_count > 0 ? args->operands[0] : NULL;
    bool as_json = cli_value(args, "json");

    if (as_json) {
        check.json = cli_json_start();
        check.errors = cli_json_add(&check.json, check.json.root, "faults", cJSON_CreateArray());
    }
    cli_adopt_otel_properties(path);
    cli_load_settings(&check.conf, path, &check.reporter);
    conf_resolve_store_dir(&check.conf, false, &check.reporter);
    check_files(&check);
    check_jvm_options(&check);
    if (cli_value(args, "send"))
        try_endpoint(&check);

    int status = print_report(&check, as_json);
    buffer_release(&check.messages);
    return status;
}

const struct cli_command cli_check = {
    .name = "check",
    .usage = "[FILE] [--send] [--json]",
    .summary = "Print the settings in force and their sources, and find faults in them",
    .details = "The settings are those of a JVM started from this environment: its variables, the agent's options in\n"
               "JAVA_TOOL_OPTIONS, and FILE or else the usual file. The exit status is 1 if there is any fault.\n",
    .options = {{"send", 0, NULL, "Also try the OTLP endpoint"}, {"json", 0, NULL, "Print JSON instead of a table"}},
    .max_operands = 1,
    .run = run_check,
};
