/* ringprof explain: what is wrong in a period. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "cli/commands/explain/findings.h"
#include "cli/commands/explain/last_exit.h"
#include "cli/commands/explain/look_back.h"
#include "cli/commands/explain/notes.h"
#include "cli/commands/explain/span.h"
#include "cli/common/baseline.h"
#include "cli/common/ranking.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"

/* In a longer period, what began in its last minutes is lost in the mean. */
#define LONG_PERIOD_NS ((int64_t)(360 * NS_PER_S))
#define PRESENT_NS ((int64_t)(120 * NS_PER_S))

struct explanation {
    struct selection selection;
    struct inquiry *inquiry;
    struct inquiry *present; /* into the end of a long period, if the whole shows nothing */
    struct causes causes;
    struct buffer notes, figures;
};

static void print_calm(struct explanation *explanation, const struct ledger *ledger)
{
    putchar('\n');
    terminal_print(stdout, STYLE_BETTER, "Nothing stands out. `ringprof top` shows where the CPU time went.");
    if (ledger->of_span)
        return;
    const enum role earliest = ledger->sides[ROLE_EARLIER].seconds > 0 ? ROLE_EARLIER : ROLE_BEFORE;
    if (ledger->sides[earliest].seconds > 0)
        terminal_print(stdout, STYLE_PLAIN,
                       "Looked at, back to %s:", label_moment(ledger->sides[earliest].time.start).text);
    else
        terminal_print(stdout, STYLE_PLAIN, "Looked at:");
    FOR_EACH_LINE(line, &explanation->figures)
        terminal_print(stdout, STYLE_PLAIN, "   %s", line);
    terminal_print(stdout, STYLE_PLAIN,
                   "Not visible from here: time before a request gets a thread, waits that hold no thread, and code "
                   "that has always been as slow as it is now.");
}

static void print_text(struct explanation *explanation, const struct ledger *ledger)
{
    const struct stretch period = ledger->sides[ROLE_PERIOD].time;
    const struct stretch before = ledger->sides[ROLE_BEFORE].time;
    terminal_print(stdout, STYLE_PLAIN, "Period:  %s", label_period(period.start, period.end).text);
    if (before.end)
        terminal_print(stdout, STYLE_PLAIN, "Against: %s", label_period(before.start, before.end).text);
    else if (ledger->of_span)
        terminal_print(stdout, STYLE_PLAIN,
                       "That is from its first sample to its last. Causes are ranked by time spent.");
    else
        terminal_print(stdout, STYLE_PLAIN, "With no time before it to compare with, causes are ranked by time lost.");
    findings_print(&explanation->causes, explanation->present ? inquiry_ledger(explanation->present) : ledger);
    if (!explanation->causes.count)
        print_calm(explanation, ledger);
    if (explanation->notes.size)
        putchar('\n');
    FOR_EACH_LINE(note, &explanation->notes)
        terminal_print(stdout, STYLE_PLAIN, "%s", note);
}

static void add_side(struct cli_json *json, cJSON *parent, const struct ledger_side *side)
{
    cli_json_moment(json, parent, "since", side->time.start);
    cli_json_moment(json, parent, "until", side->time.end);
    cli_json_real(json, parent, "seconds", side->seconds);
}

static void add_lines(struct cli_json *json, const char *name, struct buffer *lines)
{
    cJSON *list = cli_json_add(json, json->root, name, cJSON_CreateArray());
    FOR_EACH_LINE(line, lines)
        cli_json_text(json, list, NULL, line);
}

static int print_json(struct explanation *explanation, const struct ledger *ledger)
{
    struct cli_json json = cli_json_start();
    const bool has_before = ledger->sides[ROLE_BEFORE].time.end;
    add_side(&json, json.root, &ledger->sides[ROLE_PERIOD]);
    cJSON *before = cli_json_add(&json, json.root, "before", has_before ? cJSON_CreateObject() : cJSON_CreateNull());
    if (has_before)
        add_side(&json, before, &ledger->sides[ROLE_BEFORE]);
    findings_add_json(&explanation->causes, &json, json.root);
    cJSON *list = cli_json_add(&json, json.root, "gaps", cJSON_CreateArray());
    for (size_t i = 0; i < ledger->gaps.count; i++) {
        cJSON *gap = cli_json_add(&json, list, NULL, cJSON_CreateObject());
        cli_json_moment(&json, gap, "since", ledger->gaps.items[i].start);
        cli_json_moment(&json, gap, "until", ledger->gaps.items[i].end);
    }
    cli_json_real(&json, json.root, "lost_samples", ledger->lost_samples);
    add_lines(&json, "looked_at", &explanation->figures);
    add_lines(&json, "notes", &explanation->notes);
    return cli_json_finish(&json, stdout);
}

/* The period is read last, so that the selection can say what it found there. */
static int read_all(struct explanation *explanation, const struct question *question, const struct store_query *before)
{
    struct selection *selection = &explanation->selection;
    const struct store_query period = selection->query;
    if (question->of_span)
        return span_read(selection, explanation->inquiry);
    int error = 0;
    if (before) {
        /* Listing has live JVMs store their open windows, which one time is enough for. */
        selection->query.until = period.until && before->until > period.until ? before->until : period.until;
        error = selection_list(selection);
        selection->as_stored = true;
        if (!error && !question->has_fixed_baseline)
            error = look_back(selection, before->since, explanation->inquiry);
        selection->query = *before;
        selection_refresh(selection);
        if (!error)
            error = selection_read(selection, inquiry_add_baseline, explanation->inquiry);
        selection->query = period;
        selection_refresh(selection);
    }
    return error ? error : selection_read(selection, inquiry_add, explanation->inquiry);
}

static int ask_about_present(struct explanation *explanation, int64_t end)
{
    static const char note[] =
        "Nothing stands out over the whole period. The causes are those of its last two minutes.";
    struct selection *selection = &explanation->selection;
    const struct stretch present = {end - PRESENT_NS, end};
    explanation->present = inquiry_new(&(struct question){.period = present, .before = present.start - PRESENT_NS});
    selection->as_stored = true;
    int error = explanation->present ? look_at_end(selection, present, explanation->present) : -ENOMEM;
    if (!error)
        error = inquiry_causes(explanation->present, &explanation->causes);
    if (explanation->causes.count)
        buffer_append(&explanation->notes, note, sizeof(note));
    return error;
}

static int answer(struct explanation *explanation, struct stretch asked, const struct cli_arguments *args)
{
    struct ledger *ledger = inquiry_ledger(explanation->inquiry);
    int error = ledger->of_span ? 0 : ledger_find_gaps(ledger, asked);
    notes_on_limits(&explanation->notes, ledger, explanation->selection.damaged);
    notes_on_figures(&explanation->figures, ledger);
    if (!error)
        error = inquiry_causes(explanation->inquiry, &explanation->causes);
    const struct stretch period = ledger->sides[ROLE_PERIOD].time;
    if (!error && !explanation->causes.count && !ledger->of_span && !baseline_is_given(args) &&
        (double)period.end - (double)period.start >= (double)LONG_PERIOD_NS)
        error = ask_about_present(explanation, period.end);
    if (!error && (explanation->notes.failed || explanation->figures.failed))
        error = -ENOMEM;
    if (!error && cli_value(args, "json"))
        error = print_json(explanation, ledger);
    else if (!error)
        print_text(explanation, ledger);
    return error ? ranking_fail(error) : CLI_OK;
}

static int explain_period(const struct cli_arguments *args, struct explanation *explanation)
{
    struct selection *selection = &explanation->selection;
    struct store_query before = selection->query;
    const bool of_span = filter_is_by_link(&selection->filter);
    if (of_span && baseline_is_given(args))
        return cli_misuse(args->command, "a span is compared with nothing; leave out --base-since and --base-until");
    const bool compares = !of_span && (cli_value(args, "since") || baseline_is_given(args));
    if (compares && baseline_parse(args, &before, &selection->query) != CLI_OK)
        return CLI_USAGE;
    const int64_t now = (int64_t)clock_ns(CLOCK_REALTIME);
    struct stretch asked = {selection->query.since, selection->query.until < now ? selection->query.until : now};
    if (!compares && !cli_value(args, "until"))
        asked.end = 0;
    const struct question question = {
        .period = {selection->query.since, 0},
        .before = before.since,
        .has_fixed_baseline = baseline_is_given(args),
        .of_span = of_span,
    };
    selection->every_snapshot = true;
    explanation->inquiry = inquiry_new(&question);
    int error = explanation->inquiry ? read_all(explanation, &question, compares ? &before : NULL) : -ENOMEM;
    if (error)
        return ranking_fail(error);
    if (!inquiry_ledger(explanation->inquiry)->sides[ROLE_PERIOD].time.end ||
        (!selection->samples && selection->filtered_out))
        return selection_explain_empty(selection);
    return answer(explanation, asked, args);
}

static int run_explain(const struct cli_arguments *args)
{
    struct explanation explanation = {0};
    int status = selection_parse(args, &explanation.selection);
    if (status == CLI_OK && !cli_value(args, "last-exit"))
        status = explain_period(args, &explanation);
    else if (status == CLI_OK && baseline_is_given(args))
        status = cli_misuse(args->command, "--last-exit compares nothing; leave out --base-since and --base-until");
    else if (status == CLI_OK)
        status = last_exit_explain(&explanation.selection, cli_value(args, "json"));
    causes_release(&explanation.causes);
    inquiry_free(explanation.inquiry);
    inquiry_free(explanation.present);
    buffer_release(&explanation.figures);
    buffer_release(&explanation.notes);
    selection_release(&explanation.selection);
    return status;
}

const struct cli_command cli_explain = {
    .name = "explain",
    .usage = "[--last-exit] [OPTION...] [PID | STORE | RECORDING...]",
    .summary = "Say what is wrong in a period, or how the last JVM ended",
    .details = "Ranks pauses, lock waits, blocking, hotter code, exceptions, leaks and a slow\n"
               "start, each with its method and when it began. The period from --since is set\n"
               "against the time before it, or before the trouble began. With --trace or --span,\n"
               "it says where that one's time went. The exit status is 1 if nothing was selected.\n",
    .options =
        {
            {"last-exit", 0, NULL, "Show how the previous JVM ended"},
            {"json", 0, NULL, "Print JSON instead of text"},
            BASELINE_OPTIONS,
            SELECTION_OPTIONS,
        },
    .max_operands = SIZE_MAX,
    .run = run_explain,
};
