/* ringprof dump: merges windows into one file. */
#include "cli/commands/dump/dump.h"

#include <errno.h>
#include <string.h>

#include "cli/commands/dump/formats.h"
#include "cli/commands/dump/jvm.h"
#include "cli/common/command.h"
#include "cli/common/page/html.h"
#include "lib/util/text.h"

#define BATCH_MEMORY (96 << 20)
#define JVM_MISUSE "--type jvm joins chunks from the store as they are; it takes no recording, and only --format jfr"

enum format {
    COLLAPSED,
    JFR,
    PPROF,
    OTLP,
    HTML,
    FORMAT_COUNT,
};

static int dump_html(struct selection *selection, int fd, size_t batch_memory)
{
    (void)batch_memory;
    return html_profile(selection, fd);
}

static const char *const format_names[FORMAT_COUNT + 1] = {"collapsed", "jfr", "pprof", "otlp", "html", NULL};
static dump_format *const writers[FORMAT_COUNT] = {dump_collapsed, dump_jfr, dump_pprof, dump_otlp, dump_html};

static enum format format_of_path(const char *path)
{
    static const struct {
        const char *suffix;
        enum format format;
    } suffixes[] = {{".jfr", JFR}, {".pb.gz", PPROF}, {".pprof", PPROF}, {".otlp", OTLP}, {".html", HTML}};
    for (size_t i = 0; path && i < COUNT_OF(suffixes); i++) {
        if (text_ends_with(path, suffixes[i].suffix))
            return suffixes[i].format;
    }
    return COLLAPSED;
}

static bool is_jvm(const char *type)
{
    return type && strcmp(type, "jvm") == 0;
}

int dump_parse(const struct cli_arguments *args, const char *usual_type, struct dump *dump)
{
    const char *type = cli_value(args, "type");
    *dump = (struct dump){.path = cli_value(args, "output"), .run = cli_value(args, "run")};
    dump->format = is_jvm(type) ? JFR : format_of_path(dump->path);
    if (cli_choice(args, "format", format_names, &dump->format) != CLI_OK)
        return CLI_USAGE;
    if (is_jvm(type) && dump->format != JFR)
        return cli_misuse(args->command, JVM_MISUSE);
    if (dump->run && !is_jvm(type))
        return cli_misuse(args->command, "--run goes with --type jvm");
    if (!type)
        type = dump->format == COLLAPSED ? usual_type : "all";
    dump->type = strcmp(type, "all") == 0 ? NULL : type;
    if (!dump->type && dump->format == COLLAPSED)
        return cli_misuse(args->command, "collapsed stacks hold one type; choose it with --type, such as --type cpu");
    return CLI_OK;
}

int dump_open(struct dump *dump)
{
    return cli_output_open(&dump->output, dump->path, dump->format != COLLAPSED && dump->format != HTML);
}

int dump_write(struct dump *dump, struct selection *selection)
{
    selection->type = dump->type;
    int error = is_jvm(dump->type) ? dump_jvm(selection, dump->run, dump->output.fd)
                                   : writers[dump->format](selection, dump->output.fd, BATCH_MEMORY);
    int close_error = cli_output_close(&dump->output, error == 0);
    if (!error)
        error = close_error;
    if (!error || error == -ENODATA || error == -ECANCELED)
        return error;
    cli_message("cannot write %s: %s", dump->output.name, strerror(-error));
    return -ECANCELED;
}

static int run_dump(const struct cli_arguments *args)
{
    struct dump dump;
    if (dump_parse(args, "cpu", &dump) != CLI_OK)
        return CLI_USAGE;

    struct selection selection;
    int status = selection_parse(args, &selection);
    if (status == CLI_OK && is_jvm(dump.type) && selection.file_count)
        status = cli_misuse(args->command, JVM_MISUSE);
    if (status == CLI_OK)
        status = dump_open(&dump);
    int error = status == CLI_OK ? dump_write(&dump, &selection) : 0;
    if (error)
        status = error == -ENODATA ? selection_explain_empty(&selection) : CLI_FAILED;
    selection_release(&selection);
    return status;
}

const struct cli_command cli_dump = {
    .name = "dump",
    .usage = "[--type TYPE] [--format FORMAT] [-o FILE] [OPTION...] [PID | STORE | RECORDING...]",
    .summary = "Merge windows into one profile",
    .details = "Reads the store, or else each RECORDING: a .jfr or .jfr.zst file from ringprof, the JDK or\n"
               "async-profiler. Collapsed values are in the type's unit: nanoseconds, bytes or hits.\n"
               "--type jvm joins the chunks that jfr.events had the JVM's own recorder write, for one run.\n"
               "The exit status is 1 if nothing was selected.\n",
    .options =
        {
            {"type", 0, "TYPE", SAMPLER_LIST "jvm, a probe's name, or all (default; cpu for collapsed)"},
            {"format", 0, "FORMAT", "html, collapsed, jfr, pprof or otlp (default: by FILE's name, else collapsed)"},
            {"output", 'o', "FILE", "Where to write (default: -, the standard output)"},
            {"run", 0, "ID", "With --type jvm, the run whose id starts so (default: the latest)"},
            SELECTION_OPTIONS,
        },
    .max_operands = SIZE_MAX,
    .run = run_dump,
};
