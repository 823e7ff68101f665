#include "cli/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "exporter/util/text.h"

static void print_fault(void *context, const struct conf_fault *fault)
{
    (void)context;
    cli_message("%s", fault->message);
}

const struct conf_reporter cli_fault_printer = {print_fault, NULL};

/* Quotes of either kind may start anywhere in a word, and nothing escapes them. Returns the word's end. */
static const char *take_word(const char *at, struct buffer *word)
{
    for (char quote = '\0'; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            buffer_append_byte(word, (uint8_t)*at);
    }
    return at;
}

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

    for (const char *at = variable ? variable : ""; *(at += strspn(at, " \t\n\v\f\r"));) {
        struct buffer word = {0};
        const char *end = take_word(at, &word);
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
    unsigned faults = conf_load_file(conf, path, buffer_text(&options), environ, reporter);
    if (options.failed) {
        cli_message("there is no memory to read JAVA_TOOL_OPTIONS");
        faults++;
    }
    buffer_release(&options);
    return faults;
}

int cli_default_store(char path[CONF_PATH_MAX])
{
    struct conf conf;

    if (cli_load_settings(&conf, NULL, NULL) > 0)
        cli_message("the settings have faults; `ringprof check` lists them");
    if (conf_resolve_store_dir(&conf, false, &cli_fault_printer) != 0)
        return CLI_FAILED;
    memcpy(path, conf.store.dir, CONF_PATH_MAX);
    return CLI_OK;
}
