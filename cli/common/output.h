/* Where a command's -o goes. A regular file appears, or is replaced, only once it is complete. */
#pragma once

#include <stdbool.h>

#include "lib/util/file.h"

struct cli_output {
    int fd;
    const char *name; /* for messages */
    struct file_draft draft;
};

/* A `path` of NULL or "-" is stdout. Return: CLI_OK, or CLI_FAILED after a message. */
int cli_output_open(struct cli_output *output, const char *path, bool binary);

/* Return: 0, or a negative errno. */
int cli_output_close(struct cli_output *output, bool complete);
