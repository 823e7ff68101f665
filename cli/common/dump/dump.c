#include "cli/common/dump/dump.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "cli/common/command.h"
#include "cli/common/dump/formats.h"
#include "cli/common/dump/jvm.h"
#include "cli/common/page/html.h"

#define BATCH_MEMORY (96 << 20)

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

struct ending {
    const char *text;
    enum format format; /* FORMAT_COUNT for one that we do not write */
};

/* What a file's name promises of its content, or NULL if it promises nothing. */
static const struct ending *ending_of(const char *path)
{
    static const struct ending endings[] = {
        {".html", HTML},
        {".htm", HTML},
        {".jfr", JFR},
        {".pb.gz", PPROF},
        {".pprof.gz", PPROF},
        {".pprof", PPROF},
        {".otlp", OTLP},
        {".collapsed", COLLAPSED},
        {".folded", COLLAPSED},
        {".svg", FORMAT_COUNT},
        {".png", FORMAT_COUNT},
        {".jpg", FORMAT_COUNT},
        {".pdf", FORMAT_COUNT},
        {".json", FORMAT_COUNT},
        {".csv", FORMAT_COUNT},
        {".xml", FORMAT_COUNT},
        {".xhtml", FORMAT_COUNT},
        {".pb", FORMAT_COUNT},
        {".hprof", FORMAT_COUNT},
        {".gz", FORMAT_COUNT},
        {".zst", FORMAT_COUNT},
        {".xz", FORMAT_COUNT},
        {".bz2", FORMAT_COUNT},
        {".zip", FORMAT_COUNT},
    };
    for (size_t i = 0; path && i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i].text);
        if (strlen(path) >= length && strcasecmp(path + strlen(path) - length, endings[i].text) == 0)
            return &endings[i];
    }
    return NULL;
}

int dump_check_page_name(const struct cli_arguments *args, const char *path)
{
    const struct ending *ending = ending_of(path);
    if (ending && ending->format != HTML)
        return cli_misuse(args->command, "-o writes a page, not a %s file; give a name that ends in .html",
                          ending->text);
    return CLI_OK;
}

bool dump_is_jvm(const char *type)
{
    return type && strcmp(type, "jvm") == 0;
}

int dump_parse(const struct cli_arguments *args, const char *usual_type, struct dump *dump)
{
    const char *type = cli_value(args, "type");
    *dump = (struct dump){.path = cli_value(args, "output"), .run = cli_value(args, "run")};
    const struct ending *ending = ending_of(dump->path);
    dump->format = dump_is_jvm(type) ? JFR : COLLAPSED;
    if (ending)
        dump->format = ending->format;
    if (cli_choice(args, "format", format_names, &dump->format) != CLI_OK)
        return CLI_USAGE;
    if (ending && dump->format == FORMAT_COUNT)
        return cli_misuse(args->command,
                          "it writes no %s file; end the name in .html, .jfr, .pb.gz, .otlp or .collapsed, or give "
                          "--format",
                          ending->text);
    if (dump_is_jvm(type) && dump->format != JFR)
        return cli_misuse(args->command, DUMP_JVM_MISUSE);
    if (dump->run && !dump_is_jvm(type))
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
    int error = dump_is_jvm(dump->type) ? dump_jvm(selection, dump->run, dump->output.fd)
                                        : writers[dump->format](selection, dump->output.fd, BATCH_MEMORY);
    int close_error = cli_output_close(&dump->output, error == 0);
    if (!error)
        error = close_error;
    if (!error || error == -ENODATA || error == -ECANCELED)
        return error;
    cli_message("cannot write %s: %s", dump->output.name, strerror(-error));
    return -ECANCELED;
}
