/* Not getopt_long(): it takes abbreviations, which each new option would break. */
#include "cli/common/command.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/slice.h"
#include "cli/common/terminal.h"
#include "lib/util/text.h"

enum {
    HELP_COLUMN = 22,
    SLIPS_FORGIVEN = 3,
};

__attribute__((format(printf, 1, 0))) static void print_message(const char *format, va_list values)
{
    struct buffer line = {0};

    text_format_printable(&line, format, values);
    fflush(stdout);
    terminal_progress_clear();
    fprintf(stderr, "ringprof: %s\n", line.failed ? format : buffer_text(&line));
    buffer_release(&line);
}

void cli_message(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    print_message(format, values);
    va_end(values);
}

int cli_fail(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    print_message(format, values);
    va_end(values);
    return CLI_FAILED;
}

int cli_misuse(const struct cli_command *command, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    print_message(format, values);
    va_end(values);
    fprintf(stderr, "Usage: ringprof %s %s\nSee `ringprof %s --help`.\n", command->name, command->usage, command->name);
    return CLI_USAGE;
}

static size_t count_options(const struct cli_command *command)
{
    size_t count = 0;

    while (count < CLI_OPTIONS_MAX && command->options[count].name)
        count++;
    return count;
}

static void print_option(const struct cli_option *option, FILE *out)
{
    int width = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

    width += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    fprintf(out, "%*s  %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
}

void cli_print_help(const struct cli_command *command, FILE *out)
{
    fprintf(out, "Usage: ringprof %s %s\n\n%s.\n\nOptions:\n", command->name, command->usage, command->summary);
    for (size_t i = 0; i < count_options(command); i++)
        print_option(&command->options[i], out);
    print_option(&(struct cli_option){"help", 'h', NULL, "Print this help"}, out);
    if (command->details)
        fprintf(out, "\n%s", command->details);
}

static int refuse_option(const struct cli_command *command, struct slice typed)
{
    struct slice name = typed;
    const char *nearest = "help";

    while (slice_take_prefix(&name, "-"))
        continue;
    for (size_t i = 0; i < count_options(command); i++)
        if (slice_distance(name, command->options[i].name) < slice_distance(name, nearest))
            nearest = command->options[i].name;
    if (slice_distance(name, nearest) < SLIPS_FORGIVEN)
        return cli_misuse(command, "unknown option %.*s; did you mean --%s?", (int)typed.length, typed.at, nearest);
    return cli_misuse(command, "unknown option %.*s", (int)typed.length, typed.at);
}

/* Takes "--name", "--name=value", "--name value", "-n" or "-n value", and moves @word to the last word used. */
static int take_option(struct cli_arguments *args, char ***word)
{
    const struct cli_command *command = args->command;
    struct slice typed = {**word, strcspn(**word, "=")};
    const char *attached = typed.at[typed.length] == '=' ? typed.at + typed.length + 1 : NULL;
    struct slice name = typed;
    bool is_long = slice_take_prefix(&name, "--");

    for (size_t i = 0; i < count_options(command); i++) {
        const struct cli_option *option = &command->options[i];

        if (is_long ? !slice_is(name, option->name) : typed.length != 2 || typed.at[1] != option->letter)
            continue;
        if (!option->value && attached)
            return cli_misuse(command, "--%s takes no value", option->name);
        if (option->value && args->values[i])
            return cli_misuse(command, "--%s is given twice; give it once", option->name);
        if (option->value && !attached && (*word)[1] && !text_starts_with((*word)[1], "--"))
            attached = *++*word;
        if (option->value && (!attached || !attached[0]))
            return cli_misuse(command, "--%s needs a value: --%s %s", option->name, option->name, option->value);
        args->values[i] = attached ? attached : "";
        return CLI_OK;
    }
    return refuse_option(command, typed);
}

int cli_parse(const struct cli_command *command, char **words, struct cli_arguments *args)
{
    bool options_ended = false;

    *args = (struct cli_arguments){.command = command, .operands = words};
    for (char **word = words; *word; word++) {
        bool is_option = !options_ended && (*word)[0] == '-' && (*word)[1] != '\0';

        if (is_option && strcmp(*word, "--") == 0) {
            options_ended = true;
        } else if (is_option && (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0)) {
            args->wants_help = true;
            break;
        } else if (is_option) {
            if (take_option(args, &word) != CLI_OK)
                return CLI_USAGE;
        } else if (command->takes_program && (options_ended || !strchr(*word, '='))) {
            args->program = word;
            break;
        } else if (args->operand_count < command->max_operands) {
            args->operands[args->operand_count++] = *word;
        } else {
            return cli_misuse(command, "unexpected argument \"%.*s\"", (int)strcspn(*word, "="), *word);
        }
    }
    return CLI_OK;
}

const char *cli_value(const struct cli_arguments *args, const char *name)
{
    for (size_t i = 0; i < count_options(args->command); i++)
        if (strcmp(args->command->options[i].name, name) == 0)
            return args->values[i];
    return NULL;
}

int cli_choice(const struct cli_arguments *args, const char *name, const char *const *choices, size_t *index)
{
    const char *value = cli_value(args, name);
    char buffer[256];
    struct textbuf listed = textbuf_in(buffer, sizeof(buffer));

    if (!value)
        return CLI_OK;
    for (size_t i = 0; choices[i]; i++) {
        if (slice_is(slice_of(value), choices[i])) {
            *index = i;
            return CLI_OK;
        }
        textbuf_format(&listed, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    return cli_misuse(args->command, "--%s cannot be \"%s\"; choose one of %s", name, value, buffer);
}
