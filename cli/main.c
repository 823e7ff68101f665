#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "base/slice.h"
#include "cli/common/command.h"

static const struct cli_command *const commands[] = {
    &cli_run,    &cli_check, &cli_top,  &cli_diff, &cli_explain, &cli_list,
    &cli_record, &cli_asm,   &cli_dump, &cli_ship, &cli_status,  &cli_install,
};

enum {
    COMMAND_COUNT = sizeof(commands) / sizeof(commands[0]),
    KEPT_MEMORY = 16 << 20,
};

static void print_help(FILE *out)
{
    fputs("Usage: ringprof COMMAND [OPTION...]\n\nAn always-on profiler for the JVM.\n\nCommands:\n", out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions:\n"
          "  -h, --help     Print this help; after a command, that command's\n"
          "  -V, --version  Print the version\n",
          out);
}

static const struct cli_command *find_command(const char *name)
{
    const struct cli_command *nearest = commands[0];

    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
        if (slice_distance(slice_of(name), commands[i]->name) < slice_distance(slice_of(name), nearest->name))
            nearest = commands[i];
    }
    if (slice_distance(slice_of(name), nearest->name) <= strlen(nearest->name) / 2)
        cli_message("unknown command \"%s\"; did you mean %s?", name, nearest->name);
    else
        cli_message("unknown command \"%s\"; `ringprof --help` lists them", name);
    return NULL;
}

static bool is_one_of(const char *word, const char *bare, const char *option, const char *letter)
{
    return strcmp(word, bare) == 0 || strcmp(word, option) == 0 || strcmp(word, letter) == 0;
}

static int dispatch(char **words)
{
    struct cli_arguments args = {.wants_help = is_one_of(words[0], "help", "--help", "-h")};

    if (is_one_of(words[0], "version", "--version", "-V")) {
        puts("ringprof " RINGPROF_VERSION);
        return CLI_OK;
    }
    if (args.wants_help && !words[1]) {
        print_help(stdout);
        return CLI_OK;
    }

    const struct cli_command *command = find_command(words[args.wants_help ? 1 : 0]);
    if (!command || (!args.wants_help && cli_parse(command, words + 1, &args) != CLI_OK))
        return CLI_USAGE;
    if (!args.wants_help)
        return command->run(&args);
    cli_print_help(command, stdout);
    return CLI_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return CLI_USAGE;
    }

#ifdef __GLIBC__
    /* Each window reuses the memory of the last, rather than have the kernel map it again. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY / 4);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
#endif
    int status = dispatch(argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == CLI_OK)
        return cli_fail("cannot write the output: %s", strerror(errno));
    return status;
}
