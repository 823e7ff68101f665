/* ringprof dump: merges windows into one file. */
#include <errno.h>

#include "cli/common/dump/dump.h"

static int run_dump(const struct cli_arguments *args)
{
    struct dump dump;
    if (dump_parse(args, "cpu", &dump) != CLI_OK)
        return CLI_USAGE;

    struct selection selection;
    int status = selection_parse(args, &selection);
    if (status == CLI_OK && dump_is_jvm(dump.type) && selection.file_count)
        status = cli_misuse(args->command, DUMP_JVM_MISUSE);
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
