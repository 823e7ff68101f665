/* ringprof asm: the hottest machine code. */
#include <string.h>
#include <sys/stat.h>

#include "cli/commands/asm/print.h"
#include "cli/common/ranking.h"
#include "cli/common/selection.h"
#include "conf/quantity.h"
#include "lib/util/text.h"

enum {
    USUAL_REGIONS = 5,
    NAMES_OFFERED = 3,
};

static bool names_an_input(const char *operand)
{
    struct stat status;
    return text_is_number(operand) || strchr(operand, '/') || text_ends_with(operand, ".jfr") ||
           text_ends_with(operand, ".jfr.zst") || text_ends_with(operand, ".jfr.gz") || strcmp(operand, "-") == 0 ||
           (stat(operand, &status) == 0 && S_ISDIR(status.st_mode));
}

/* Takes METHOD out of the operands. */
static int parse_choice(struct cli_arguments *args, struct region_choice *choice)
{
    static const char *const syntaxes[] = {"intel", "att", NULL};
    const char *limit = cli_value(args, "limit");
    uint64_t count = USUAL_REGIONS;
    size_t syntax = 0;
    if (cli_choice(args, "syntax", syntaxes, &syntax) != CLI_OK)
        return CLI_USAGE;
    if (limit && quantity_parse(QUANTITY_NUMBER, slice_of(limit), &count) != 0)
        return cli_misuse(args->command, "--limit cannot be \"%s\"; give a number of regions, or 0 for all", limit);
    *choice = (struct region_choice){.limit = count ? count : SIZE_MAX,
                                     .whole = cli_value(args, "whole"),
                                     .raw = cli_value(args, "raw"),
                                     .att_syntax = syntax == 1};
    if (args->operand_count && (cli_value(args, "store") || !names_an_input(args->operands[0]))) {
        choice->method = *args->operands++;
        args->operand_count--;
    }
    return CLI_OK;
}

static int explain_no_match(const struct gathered *gathered, const char *method)
{
    struct intern offered = {0};
    struct buffer names = {0};
    for (size_t i = 0; i < gathered->routines.count && offered.count < NAMES_OFFERED; i++) {
        const char *name = gathered->routines.items[i].name;
        const uint32_t before = offered.count;
        if (name && intern_add(&offered, name, strlen(name)) > before)
            buffer_printf(&names, "%s%s", before ? ", " : "", name);
    }
    cli_message("no sampled code is of \"%s\", or has it inlined; give a part of a name that `ringprof top` shows, or "
                "none. The hottest code is of %s",
                method, buffer_text(&names));
    intern_release(&offered);
    buffer_release(&names);
    return CLI_FAILED;
}

static int explain_empty(const struct selection *selection, const struct gathered *gathered, const char *method)
{
    if (!selection->windows)
        return selection_explain_empty(selection);
    if (!gathered->all.samples && gathered->filtered_out)
        return cli_fail("--thread, --state and --frame left out all %zu samples", gathered->filtered_out);
    if (!gathered->all.samples)
        return cli_fail("no selected window holds machine code; set code.enabled = true, with CPU samples on, or try "
                        "`ringprof record PID --for 30s code.enabled=true`");
    if (method && regions_covered(gathered).samples)
        return explain_no_match(gathered, method);
    return cli_fail("none of the %lld samples is in generated code that was kept; `ringprof top` shows where they are",
                    (long long)gathered->all.samples);
}

static int show(struct selection *selection, const struct region_choice *choice, bool json)
{
    struct gathered gathered = {.filter = &selection->filter};
    regions found = {0};
    int status = CLI_OK;
    int error = selection_read(selection, gathered_add, &gathered);
    if (!error) {
        gathered_finish(&gathered);
        error = regions_find(&gathered, choice, &found);
    }
    if (!error && !found.count)
        status = explain_empty(selection, &gathered, choice->method);
    else if (!error)
        error = json ? regions_print_json(&gathered, &found) : regions_print(&gathered, &found);
    regions_release(&found);
    gathered_release(&gathered);
    return error ? ranking_fail(error) : status;
}

static int run_asm(const struct cli_arguments *all)
{
    struct cli_arguments args = *all;
    struct region_choice choice = {0};
    struct selection selection;
    if (parse_choice(&args, &choice) != CLI_OK)
        return CLI_USAGE;
    int status = selection_parse(&args, &selection);
    selection.type = "cpu";
    if (status == CLI_OK)
        status = show(&selection, &choice, cli_value(&args, "json"));
    selection_release(&selection);
    return status;
}

const struct cli_command cli_asm = {
    .name = "asm",
    .usage = "[OPTION...] [METHOD] [PID | STORE | RECORDING...]",
    .summary = "Show the hottest machine code, with its Java lines",
    .details = "It reads windows that were recorded with code.enabled = true. METHOD is a part\n"
               "of a name, in which * is any text; it also finds code that the method was\n"
               "inlined into. The exit status is 1 if there is no such code.\n",
    .options =
        {
            {"limit", 'n', "N", "Show this many regions, or 0 for all (default: 5)"},
            {"whole", 0, NULL, "Show all that was kept of each method, as one region"},
            {"raw", 0, NULL, "Leave each sample on the instruction after the one that ran"},
            {"syntax", 0, "NAME", "For x86-64: intel (default) or att"},
            {"json", 0, NULL, "Print JSON"},
            SELECTION_OPTIONS,
        },
    .max_operands = SIZE_MAX,
    .run = run_asm,
};
