/* What `dump` and `record` share: writing a selection as --type, --format and --output say. */
#pragma once

#include "cli/common/output.h"
#include "cli/common/selection.h"

#define DUMP_JVM_MISUSE \
    "--type jvm joins chunks from the store as they are; it takes no recording, and only --format jfr"

struct dump {
    const char *path;
    const char *type; /* NULL for all */
    const char *run;
    size_t format;
    struct cli_output output;
};

bool dump_is_jvm(const char *type);

/* Refuses a name that promises another format than HTML. Return: CLI_OK, or CLI_USAGE after a message. */
int dump_check_page_name(const struct cli_arguments *args, const char *path);

/* @usual_type is for a format that holds only one. Return: CLI_OK, or CLI_USAGE after a message. */
int dump_parse(const struct cli_arguments *args, const char *usual_type, struct dump *dump);

/* Return: CLI_OK, or CLI_FAILED after a message. */
int dump_open(struct dump *dump);

/* Closes the output too. Return: 0; -ENODATA if the selection is empty; or -ECANCELED after a message. */
int dump_write(struct dump *dump, struct selection *selection);
