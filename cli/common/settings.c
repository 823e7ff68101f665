#include "cli/common/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/command.h"
#include "cli/common/jvm_options.h"
#include "conf/java_properties.h"
#include "conf/value.h"
#include "lib/util/text.h"

#define BLANKS " \t\n\v\f\r"

static void print_error(void *context, const struct conf_error *error)
{
    (void)context;
    cli_message("%s", error->message);
}

const struct conf_reporter cli_error_printer = {print_error, NULL};

/* Returns the options if @word loads our agent, else NULL. */
static const char *options_of_agent(const char *word)
{
    const char *end = word + strcspn(word, "=");
    const char *name = end;

    while (name > word && name[-1] != '/' && name[-1] != ':')
        name--;
    if (!(text_starts_with(word, "-agentpath:") && text_starts_with(name, "libringprof")) &&
        !(text_starts_with(word, "-agentlib:") && text_starts_with(name, "ringprof")))
        return NULL;
    return *end ? end + 1 : end;
}

void cli_split_tool_options(const char *variable, struct buffer *agent_options, struct buffer *others)
{
    bool found = false;

    for (const char *at = variable ? variable : ""; *(at += strspn(at, BLANKS));) {
        struct buffer word = {0};
        const char *end = jvm_options_take_word(at, &word);
        const char *options = options_of_agent(buffer_text(&word));

        /* Of two mentions, the agent obeys the first. */
        if (options && !found)
            buffer_append_text(agent_options, options);
        if (!options && others)
            buffer_printf(others, " %.*s", (int)(end - at), at);
        found |= options != NULL;
        agent_options->failed |= word.failed;
        buffer_release(&word);
        at = end;
    }
}

unsigned cli_load_settings(struct conf *conf, const char *path, const struct conf_reporter *reporter)
{
    struct buffer options = {0};

    cli_split_tool_options(getenv("JAVA_TOOL_OPTIONS"), &options, NULL);
    unsigned errors = conf_load_file(conf, path, buffer_text(&options), environ, reporter);
    if (options.failed) {
        cli_message("there is no memory to read JAVA_TOOL_OPTIONS");
        errors++;
    }
    buffer_release(&options);
    return errors;
}

void cli_adopt_otel_properties(const char *path)
{
    const char *variable = getenv("JAVA_TOOL_OPTIONS");
    struct conf conf;
    struct conf_adoption adoption = {conf_copy_environment(environ), &conf, 0};

    if (!adoption.environment)
        return;
    (void)cli_load_settings(&conf, path, NULL);
    for (const char *at = variable ? variable : ""; *(at += strspn(at, BLANKS));) {
        struct buffer word = {0};

        at = jvm_options_take_word(at, &word);
        struct slice rest = slice_of(buffer_text(&word));
        if (text_starts_with(rest.at, "-Dotel.")) {
            const struct slice name = slice_after(slice_take(&rest, "="), strlen("-D"));

            conf_adopt_property(&adoption, name, rest);
        }
        buffer_release(&word);
    }
    conf_adopt_agent_file(&adoption);
    environ = adoption.environment;
}

int cli_default_store(char path[CONF_PATH_MAX])
{
    struct conf conf;

    if (cli_load_settings(&conf, NULL, NULL) > 0)
        cli_message("the settings have faults; `ringprof check` lists them");
    if (conf_resolve_store_dir(&conf, false, &cli_error_printer) != 0)
        return CLI_FAILED;
    memcpy(path, conf.store.dir, CONF_PATH_MAX);
    return CLI_OK;
}

/* A comma starts another setting where a '=' follows it, unless the value is made of such pairs. */
static unsigned apply_argument(struct conf *given, const char *argument)
{
    struct slice value = slice_of(argument);
    struct slice key = slice_take(&value, "=");
    const struct conf_setting *setting = conf_find(key);
    const char *comma = strchr(value.at, ',');
    bool is_whole = setting && comma && (!strchr(comma, '=') || setting->kind >= CONF_ATTRIBUTES);

    return is_whole ? conf_override_one(given, setting->key, value.at, &cli_error_printer)
                    : conf_override(given, argument, &cli_error_printer);
}

/* Written afresh, so that paths are absolute and hold even if the program changes its folder. */
static int append_setting(struct buffer *options, const struct conf *given, const struct conf_setting *setting)
{
    char buffer[CONF_ATTRIBUTES_MAX];
    struct textbuf value = textbuf_in(buffer, sizeof(buffer));

    conf_format_value(setting, conf_value(given, setting), &value);

    const char *quote = "";
    if (strchr(buffer, ',') || slice_unquote(slice_of(buffer)).length != value.length)
        quote = strchr(buffer, '"') ? "'" : "\"";
    if (quote[0] && strchr(buffer, quote[0]))
        return cli_fail("%s cannot be an agent option, as it holds both kinds of quote; set its variable",
                        setting->key);
    buffer_printf(options, ",%s=%s", setting->key, quote);
    for (const char *c = buffer; *c; c++) {
        if (*c == '+' && setting->kind == CONF_ATTRIBUTES)
            buffer_append_text(options, "%2B");
        else
            buffer_append_byte(options, (uint8_t)*c);
    }
    buffer_append_text(options, quote);
    return CLI_OK;
}

int cli_read_arguments(struct conf *given, char *const *words, size_t count)
{
    unsigned errors = 0;

    conf_defaults(given);
    for (size_t i = 0; i < count; i++)
        errors += apply_argument(given, words[i]);
    return errors > 0 ? CLI_USAGE : CLI_OK;
}

int cli_append_options(struct buffer *options, const struct conf *given, bool only_fixed)
{
    for (size_t i = 0; i < conf_setting_count; i++)
        if (given->origins[i].level == CONF_LEVEL_OVERRIDE && (conf_settings[i].needs_restart || !only_fixed) &&
            append_setting(options, given, &conf_settings[i]) != CLI_OK)
            return CLI_USAGE;
    return CLI_OK;
}
