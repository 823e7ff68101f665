/* A subcommand: a file that defines a `const struct cli_command`, named below and listed in cli/main.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum {
    CLI_OK = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_OPTIONS_MAX = 24,
};

struct cli_option {
    const char *name;  /* without its dashes */
    char letter;       /* or 0 */
    const char *value; /* what the help calls the value, such as "DIR"; NULL for a flag */
    const char *help;
};

struct cli_arguments {
    const struct cli_command *command;
    const char *values[CLI_OPTIONS_MAX]; /* read with cli_value() */
    char **operands;
    size_t operand_count;
    char **program; /* NULL-terminated, or NULL; see @takes_program */
    bool wants_help;
};

struct cli_command {
    const char *name;
    const char *usage;                          /* what follows the name */
    const char *summary;                        /* one line, with no full stop */
    const char *details;                        /* more lines for its own help, each ending in \n; or NULL */
    struct cli_option options[CLI_OPTIONS_MAX]; /* --help is implied */
    size_t max_operands;
    bool takes_program;                           /* after "--", or from the first operand with no '=' */
    int (*run)(const struct cli_arguments *args); /* returns the exit status */
};

extern const struct cli_command cli_asm;
extern const struct cli_command cli_check;
extern const struct cli_command cli_diff;
extern const struct cli_command cli_dump;
extern const struct cli_command cli_install;
extern const struct cli_command cli_explain;
extern const struct cli_command cli_list;
extern const struct cli_command cli_record;
extern const struct cli_command cli_run;
extern const struct cli_command cli_ship;
extern const struct cli_command cli_status;
extern const struct cli_command cli_top;

/* Sorts @words (NULL-terminated; reordered in place) into @args. Return: CLI_OK, or CLI_USAGE after a message. */
int cli_parse(const struct cli_command *command, char **words, struct cli_arguments *args);

/* The value of the option @name: NULL if it was not given, "" for a flag that was. */
const char *cli_value(const struct cli_arguments *args, const char *name);

/*
 * Finds the value of the option @name in @choices (NULL-terminated). If the option was not given, @index is left alone.
 * Return: CLI_OK, or CLI_USAGE after a message.
 */
int cli_choice(const struct cli_arguments *args, const char *name, const char *const *choices, size_t *index);

void cli_print_help(const struct cli_command *command, FILE *out);

/* Prints "ringprof: ..." and a newline on stderr, made safe for a terminal. */
__attribute__((format(printf, 1, 2))) void cli_message(const char *format, ...);

/* cli_message(), and returns CLI_FAILED. */
__attribute__((format(printf, 1, 2))) int cli_fail(const char *format, ...);

/* cli_message() and the command's usage, and returns CLI_USAGE. */
__attribute__((format(printf, 2, 3))) int cli_misuse(const struct cli_command *command, const char *format, ...);
