/* ringprof diff: what changed between two periods, stores or recordings. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/baseline.h"
#include "cli/common/dump/dump.h"
#include "cli/common/output.h"
#include "cli/common/page/html.h"
#include "cli/common/ranking.h"
#include "cli/common/table.h"
#include "cli/common/units.h"
#include "conf/quantity.h"
#include "lib/analysis/changes.h"
#include "lib/analysis/noise.h"
#include "lib/analysis/setup.h"

static const char *const per_names[] = {"second", "total", "snapshot"};

struct side {
    const char *name;
    struct selection selection;
    struct tally tally;
    struct setup setup;
    struct focus focus;
};

struct diff {
    struct ranking ranking;
    enum changes_per per;
    const char *gate; /* as typed; NULL for none */
    double gate_share;
    const char *page; /* NULL for none */
    struct side before, after;
    struct changes changes;
    setup_changes setup_changes;
};

static int parse_options(const struct cli_arguments *args, struct diff *diff)
{
    size_t per = PER_SECOND;
    uint64_t millionths = 0;
    if (ranking_parse(args, &diff->ranking) != CLI_OK ||
        cli_choice(args, "per", (const char *const[]){"second", "total", NULL}, &per) != CLI_OK)
        return CLI_USAGE;
    diff->per = per == PER_SECOND && profile_is(profile_type_named(diff->ranking.type), PROFILE_SNAPSHOT)
                    ? PER_SNAPSHOT
                    : (enum changes_per)per;
    diff->page = cli_value(args, "output");
    if (diff->page && strcmp(diff->page, "-") == 0)
        return cli_misuse(args->command, "the table takes the standard output; give -o a file, such as diff.html");
    if (dump_check_page_name(args, diff->page) != CLI_OK)
        return CLI_USAGE;
    diff->gate = cli_value(args, "fail-over");
    if (diff->gate && quantity_parse(QUANTITY_SHARE, slice_of(diff->gate), &millionths) != 0)
        return cli_misuse(args->command, "--fail-over cannot be \"%s\"; give a percentage, such as 5%%", diff->gate);
    diff->gate_share = (double)millionths / 1e6;
    return CLI_OK;
}

static int parse_sides(const struct cli_arguments *args, struct diff *diff)
{
    const char *service = cli_value(args, "base-service");
    bool two_inputs = args->operand_count == 2;
    struct cli_arguments one = *args;
    one.operand_count -= two_inputs;
    int status = selection_parse(&one, &diff->before.selection);
    one.operands += two_inputs;
    if (status == CLI_OK)
        status = selection_parse(&one, &diff->after.selection);
    if (service)
        diff->before.selection.query.service = service;
    if (status != CLI_OK || ((two_inputs || service) && !baseline_is_given(args)))
        return status;
    if (!cli_value(args, "since") && !baseline_is_given(args))
        return cli_misuse(args->command,
                          "name two stores or recordings, or give --since to compare with the time before");
    return baseline_parse(args, &diff->before.selection.query, &diff->after.selection.query);
}

static int add_window(void *context, struct window *window)
{
    struct side *side = context;
    int error = setup_add(&side->setup, window);
    if (!error)
        error = focus_apply(&side->focus, window);
    return error ? error : tally_add(&side->tally, window);
}

static int read_side(const struct diff *diff, struct side *side)
{
    ranking_prepare(&diff->ranking, &side->selection, &side->tally);
    side->focus = diff->ranking.focus;
    int error = selection_read(&side->selection, add_window, side);
    if (error)
        return ranking_fail(error);
    if (side->tally.all.value > 0 && side->tally.seconds > 0)
        return CLI_OK;
    cli_message("there is nothing to compare on the side \"%s\":", side->name);
    return selection_explain_empty(&side->selection);
}

static struct label label_change(const struct shift *shift)
{
    struct label label = {"new"};
    if (shift->before > 0)
        snprintf(label.text, sizeof(label.text), "%+.1f%%", 100 * (shift->after / shift->before - 1));
    return label;
}

static struct label label_level(const struct diff *diff, double level)
{
    struct label label;
    if (diff->per == PER_TOTAL)
        snprintf(label.text, sizeof(label.text), "%.1f%%", 100 * level);
    else
        snprintf(label.text, sizeof(label.text), "%.40s%s", label_amount(unit_of_type(diff->ranking.type), level).text,
                 diff->per == PER_SECOND && level > 0 ? "/s" : "");
    return label;
}

static void add_row(struct cli_table *table, const struct diff *diff, const struct shift *shift, const char *part,
                    const char *name)
{
    enum cli_style of_real = shift->after > shift->before ? STYLE_WORSE : STYLE_BETTER;
    table->style = shift->real ? of_real : STYLE_DIM;
    cli_table_cell(table, "%s", label_change(shift).text);
    cli_table_cell(table, "%s", shift->real ? "real" : "noise");
    table->style = shift->real ? STYLE_PLAIN : STYLE_DIM;
    cli_table_cell(table, "%s", label_level(diff, shift->before).text);
    cli_table_cell(table, "%s", label_level(diff, shift->after).text);
    cli_table_cell(table, "%s", part);
    cli_table_cell(table, "%s", name);
}

static void print_side(const struct side *side)
{
    terminal_print(stdout, STYLE_PLAIN, "%s: %s, %s", side->name, label_duration(side->tally.seconds * 1e9).text,
                   label_period(side->tally.start, side->tally.end).text);
}

static int print_table(const struct diff *diff)
{
    const struct changes *changes = &diff->changes;
    print_side(&diff->before);
    print_side(&diff->after);
    for (size_t i = 0; i < diff->setup_changes.count; i++) {
        struct setup_change *change = &diff->setup_changes.items[i];
        terminal_print(stdout, STYLE_BOLD, "%s changed from %s to %s", change->name, buffer_text(&change->before),
                       buffer_text(&change->after));
    }
    putchar('\n');
    struct cli_table table = {.columns = "rlrrll", .fit = true};
    cli_table_headings(&table, "CHANGE,IS,BEFORE,AFTER,IN");
    cli_table_headings(&table, ranking_heading(diff->ranking.by));
    if (diff->per != PER_TOTAL)
        add_row(&table, diff, &changes->all, "all", diff->ranking.type);
    for (size_t i = 0; i < diff->ranking.limit && i < changes->list.count; i++) {
        const struct change *change = &changes->list.items[i];
        add_row(&table, diff, change_shift(change), change->in_self ? "self" : "total", change->name);
    }
    int error = cli_table_finish(&table, stdout);
    if (!changes->all.real && !change_shift(&changes->list.items[0])->real)
        terminal_print(stdout, STYLE_PLAIN, "No change stands out from the noise.");
    return error;
}

static void add_json_shift(struct cli_json *json, cJSON *parent, const char *name, const struct shift *shift)
{
    cJSON *object = cli_json_add(json, parent, name, cJSON_CreateObject());
    cli_json_real(json, object, "before", shift->before);
    cli_json_real(json, object, "after", shift->after);
    cli_json_real(json, object, "change", shift->before > 0 ? shift->after / shift->before - 1 : NAN);
    cli_json_real(json, object, "p", noise_chance(shift->score));
    cli_json_add(json, object, "real", cJSON_CreateBool(shift->real));
}

static int print_json(const struct diff *diff, bool ok)
{
    struct cli_json json = ranking_start_json(&diff->ranking);
    cli_json_text(&json, json.root, "per", per_names[diff->per]);
    cli_json_add(&json, json.root, "ok", cJSON_CreateBool(ok));
    ranking_add_period(&json, cli_json_add(&json, json.root, "before", cJSON_CreateObject()), &diff->before.tally);
    ranking_add_period(&json, cli_json_add(&json, json.root, "after", cJSON_CreateObject()), &diff->after.tally);
    cJSON *list = cli_json_add(&json, json.root, "jvm_changes", cJSON_CreateArray());
    for (size_t i = 0; i < diff->setup_changes.count; i++) {
        struct setup_change *change = &diff->setup_changes.items[i];
        cJSON *object = cli_json_add(&json, list, NULL, cJSON_CreateObject());
        cli_json_text(&json, object, "name", change->name);
        cli_json_text(&json, object, "before", buffer_text(&change->before));
        cli_json_text(&json, object, "after", buffer_text(&change->after));
    }
    add_json_shift(&json, json.root, "all", &diff->changes.all);
    list = cli_json_add(&json, json.root, "rows", cJSON_CreateArray());
    for (size_t i = 0; i < diff->ranking.limit && i < diff->changes.list.count; i++) {
        const struct change *change = &diff->changes.list.items[i];
        cJSON *object = cli_json_add(&json, list, NULL, cJSON_CreateObject());
        cli_json_text(&json, object, "name", change->name);
        add_json_shift(&json, object, "self", &change->self);
        add_json_shift(&json, object, "total", &change->total);
    }
    return cli_json_finish(&json, stdout);
}

static int report(struct diff *diff)
{
    int error = changes_find(&diff->before.tally, &diff->after.tally, diff->per, &diff->changes);
    if (!error)
        error = setup_compare(&diff->before.setup, &diff->after.setup, &diff->setup_changes);
    const char *name = NULL;
    const struct shift *excess = diff->gate ? changes_first_excess(&diff->changes, diff->gate_share, &name) : NULL;
    if (!error)
        error = diff->ranking.json ? print_json(diff, !excess) : print_table(diff);
    if (error)
        return ranking_fail(error);
    if (!excess)
        return CLI_OK;
    return cli_fail("%s grew by more than %s: from %s to %s", name, diff->gate, label_level(diff, excess->before).text,
                    label_level(diff, excess->after).text);
}

static int write_page(struct diff *diff)
{
    struct cli_output output;
    if (cli_output_open(&output, diff->page, false) != CLI_OK)
        return CLI_FAILED;
    diff->before.selection.filter.names_endpoints = diff->after.selection.filter.names_endpoints = false;
    int error = html_diff(&diff->before.selection, &diff->after.selection, output.fd);
    int close_error = cli_output_close(&output, error == 0);
    if (!error)
        error = close_error;
    if (error && error != -ECANCELED)
        cli_message("cannot write %s: %s", output.name, strerror(-error));
    return error ? CLI_FAILED : CLI_OK;
}

static void release_side(struct side *side)
{
    selection_release(&side->selection);
    tally_release(&side->tally);
    setup_release(&side->setup);
}

static int run_diff(const struct cli_arguments *args)
{
    struct diff diff = {.before.name = "before", .after.name = "after"};
    int status = parse_options(args, &diff);
    if (status == CLI_OK)
        status = parse_sides(args, &diff);
    if (status == CLI_OK)
        status = read_side(&diff, &diff.before);
    if (status == CLI_OK)
        status = read_side(&diff, &diff.after);
    if (status == CLI_OK && diff.page)
        status = write_page(&diff);
    if (status == CLI_OK)
        status = report(&diff);
    free(diff.changes.list.items);
    setup_changes_release(&diff.setup_changes);
    release_side(&diff.before);
    release_side(&diff.after);
    return status;
}

const struct cli_command cli_diff = {
    .name = "diff",
    .usage = "[OPTION...] [[BEFORE] AFTER]",
    .summary = "Compare two periods, stores or recordings",
    .details = "BEFORE and AFTER are each a store, a recording or a PID. With one or neither,\n"
               "the period from --since is compared with as long a time before it.\n"
               "The exit status is 1 if a side is empty, or --fail-over is exceeded.\n",
    .options =
        {
            RANKING_OPTIONS,
            {"per", 0, "WHAT", "Compare amounts per second (default), or per total"},
            {"fail-over", 0, "SHARE", "Fail if anything really grew by more than this, such as 5%"},
            {"output", 'o', "FILE", "Also write a differential flame graph, as HTML"},
            BASELINE_OPTIONS,
            {"base-service", 0, "NAME", "Compare with this service"},
            SELECTION_OPTIONS,
        },
    .max_operands = 2,
    .run = run_diff,
};
