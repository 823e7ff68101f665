/* ringprof explain: why a period was slow. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/commands/explain/last_exit.h"
#include "cli/commands/explain/span.h"
#include "cli/commands/explain/stacks.h"
#include "cli/common/baseline.h"
#include "cli/common/ranking.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"
#include "lib/analysis/causes.h"

#define LEAST_BASELINE_SECONDS 0.5

enum {
    GAPS_SHOWN = 5,
};

struct explanation {
    struct selection selection;
    struct ledger before, period;
    struct causes causes;
    struct buffer notes; /* each ends with a NUL */
};

#define NOTE(explanation, ...) \
    (buffer_printf(&(explanation)->notes, __VA_ARGS__), buffer_append_byte(&(explanation)->notes, 0))

static void make_notes(struct explanation *explanation)
{
    const struct ledger *period = &explanation->period;
    for (size_t i = 0; i < period->gaps.count && i < GAPS_SHOWN; i++) {
        struct stretch gap = period->gaps.items[i];
        NOTE(explanation, "Gap: nothing was recorded for %s, from %s.",
             label_duration((double)(gap.end - gap.start)).text, label_moment(gap.start).text);
    }
    if (period->gaps.count > GAPS_SHOWN)
        NOTE(explanation, "Further gaps, which --json lists: %zu.", period->gaps.count - GAPS_SHOWN);
    if (period->lost_samples > 0)
        NOTE(explanation, "Lost samples: %.0f. A larger ring.size makes room for more.", period->lost_samples);
    if (period->lost_windows > 0 || explanation->selection.damaged)
        NOTE(explanation, "Windows lost or damaged: %.0f.",
             period->lost_windows + (double)explanation->selection.damaged);
    if (period->left_out_events > 0)
        NOTE(explanation, "GC and safepoint events left out: %.0f. Pauses took longer than is shown.",
             period->left_out_events);
    if (period->lost_log_lines > 0)
        NOTE(explanation, "Lines that the JVM's log dropped: %.0f. Pauses may have taken longer than is shown.",
             period->lost_log_lines);
    if (!period->has_wall && period->of_span)
        NOTE(explanation, "It has no wall sample, so blocking calls cannot be seen.");
    else if (!period->has_wall)
        NOTE(explanation, "There are no wall samples, so blocking calls cannot be seen.");
    if (!period->has_events)
        NOTE(explanation, "GC events were not recorded, so its pauses cannot be seen.");
    if (period->services.count > 1 && !period->of_span)
        NOTE(explanation, "This is the mean of %u services; choose one with --service.", period->services.count);
}

static void print_text(struct explanation *explanation)
{
    const struct tally *before = &explanation->before.code;
    const struct tally *period = &explanation->period.code;
    terminal_print(stdout, STYLE_PLAIN, "Period:  %s", label_period(period->start, period->end).text);
    if (before->windows)
        terminal_print(stdout, STYLE_PLAIN, "Against: %s", label_period(before->start, before->end).text);
    else if (explanation->period.of_span)
        terminal_print(stdout, STYLE_PLAIN,
                       "That is from its first sample to its last. Causes are ranked by time spent.");
    else
        terminal_print(stdout, STYLE_PLAIN, "With no time before it to compare with, causes are ranked by time lost.");
    for (size_t i = 0; i < explanation->causes.count; i++) {
        struct cause *cause = &explanation->causes.list[i];
        putchar('\n');
        terminal_print(stdout, i ? STYLE_BOLD : STYLE_WORSE, "%zu. %s: %s", i + 1, cause->title,
                       buffer_text(&cause->summary));
        for (struct evidence *evidence = cause->evidence; evidence < cause->evidence + cause->evidence_count;
             evidence++) {
            terminal_print(stdout, STYLE_PLAIN, "   %s", buffer_text(&evidence->text));
            if (evidence->site)
                site_print_frames(evidence->site);
        }
    }
    if (!explanation->causes.count) {
        putchar('\n');
        terminal_print(stdout, STYLE_BETTER, "Nothing stands out. `ringprof top` shows where the CPU time went.");
    }
    const char *notes = buffer_text(&explanation->notes);
    if (*notes)
        putchar('\n');
    for (const char *note = notes; *note; note += strlen(note) + 1)
        terminal_print(stdout, STYLE_PLAIN, "%s", note);
}

static void add_json_cause(struct cli_json *json, cJSON *object, struct cause *cause, bool has_before)
{
    cli_json_text(json, object, "cause", cause->name);
    cli_json_text(json, object, "summary", buffer_text(&cause->summary));
    cli_json_real(json, object, "before", has_before ? cause->before : NAN);
    cli_json_real(json, object, "after", cause->after);
    cli_json_real(json, object, "lost", cause->lost);
    cJSON *list = cli_json_add(json, object, "evidence", cJSON_CreateArray());
    for (struct evidence *evidence = cause->evidence; evidence < cause->evidence + cause->evidence_count; evidence++) {
        cJSON *item = cli_json_add(json, list, NULL, cJSON_CreateObject());
        cli_json_text(json, item, "text", buffer_text(&evidence->text));
        if (evidence->site)
            site_add_json(evidence->site, json, item);
    }
}

static int print_json(struct explanation *explanation)
{
    struct cli_json json = cli_json_start();
    bool has_before = explanation->before.code.windows;
    ranking_add_period(&json, json.root, &explanation->period.code);
    cJSON *before = cli_json_add(&json, json.root, "before", has_before ? cJSON_CreateObject() : cJSON_CreateNull());
    if (has_before)
        ranking_add_period(&json, before, &explanation->before.code);
    cJSON *list = cli_json_add(&json, json.root, "causes", cJSON_CreateArray());
    for (size_t i = 0; i < explanation->causes.count; i++)
        add_json_cause(&json, cli_json_add(&json, list, NULL, cJSON_CreateObject()), &explanation->causes.list[i],
                       has_before);
    list = cli_json_add(&json, json.root, "gaps", cJSON_CreateArray());
    for (size_t i = 0; i < explanation->period.gaps.count; i++) {
        cJSON *gap = cli_json_add(&json, list, NULL, cJSON_CreateObject());
        cli_json_moment(&json, gap, "since", explanation->period.gaps.items[i].start);
        cli_json_moment(&json, gap, "until", explanation->period.gaps.items[i].end);
    }
    cli_json_real(&json, json.root, "lost_samples", explanation->period.lost_samples);
    list = cli_json_add(&json, json.root, "notes", cJSON_CreateArray());
    for (const char *note = buffer_text(&explanation->notes); *note; note += strlen(note) + 1)
        cli_json_text(&json, list, NULL, note);
    return cli_json_finish(&json, stdout);
}

static int read_before(struct explanation *explanation, struct store_query query)
{
    struct selection *selection = &explanation->selection;
    selection->query = query;
    selection_refresh(selection);
    int error = selection_read(selection, ledger_add, &explanation->before);
    if (explanation->before.code.seconds < LEAST_BASELINE_SECONDS) {
        ledger_release(&explanation->before);
        explanation->before = (struct ledger){0};
    }
    return error;
}

static int explain_period(const struct cli_arguments *args, struct explanation *explanation)
{
    struct selection *selection = &explanation->selection;
    struct store_query before = selection->query;
    bool of_span = filter_is_by_link(&selection->filter);
    if (of_span && baseline_is_given(args))
        return cli_misuse(args->command, "a span is compared with nothing; leave out --base-since and --base-until");
    bool compares = !of_span && (cli_value(args, "since") || baseline_is_given(args));
    if (compares && baseline_parse(args, &before, &selection->query) != CLI_OK)
        return CLI_USAGE;
    int64_t now = (int64_t)clock_ns(CLOCK_REALTIME);
    struct stretch asked = {selection->query.since, selection->query.until < now ? selection->query.until : now};
    if (!compares && !cli_value(args, "until"))
        asked.end = 0;
    int error = of_span ? span_read(selection, &explanation->period)
                        : selection_read(selection, ledger_add, &explanation->period);
    if (error)
        return ranking_fail(error);
    if (!explanation->period.code.windows || (!selection->samples && selection->filtered_out))
        return selection_explain_empty(selection);

    error = of_span ? 0 : ledger_find_gaps(&explanation->period, asked);
    make_notes(explanation);
    if (!error && compares)
        error = read_before(explanation, before);
    if (!error)
        error = causes_rank(&explanation->before, &explanation->period, &explanation->causes);
    if (!error)
        error = buffer_status(&explanation->notes);
    if (!error && cli_value(args, "json"))
        error = print_json(explanation);
    else if (!error)
        print_text(explanation);
    return error ? ranking_fail(error) : CLI_OK;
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
    ledger_release(&explanation.before);
    ledger_release(&explanation.period);
    buffer_release(&explanation.notes);
    selection_release(&explanation.selection);
    return status;
}

const struct cli_command cli_explain = {
    .name = "explain",
    .usage = "[--last-exit] [OPTION...] [PID | STORE | RECORDING...]",
    .summary = "Say why a period was slow, or how the last JVM ended",
    .details = "Ranks GC pauses, time to safepoint, CPU throttling, lock waits, blocking,\n"
               "compilation and hotter code. The period from --since is set against as long a\n"
               "time before it. With --trace or --span, it says where that one's time went.\n"
               "The exit status is 1 if nothing was selected.\n",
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
