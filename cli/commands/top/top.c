/* ringprof top: what used the most. */
#include "cli/commands/top/top.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/hottest.h"
#include "cli/common/terminal.h"
#include "lib/symbols/symbols.h"

#define LIVE_PERIOD_NS ((int64_t)(30 * NS_PER_S))

enum {
    REFRESH_SECONDS = 2,
    LINES_BESIDE_ROWS = 5, /* two of text, which may wrap, and the headings */
};

static int print_json(const struct top *top)
{
    const struct tally *tally = &top->tally;
    struct cli_json json = ranking_start_json(&top->ranking);
    ranking_add_period(&json, json.root, tally);
    cli_json_count(&json, json.root, "windows", top->selection.windows);
    cli_json_real(&json, json.root, "total", tally->all.value);
    cJSON *rows = cli_json_add(&json, json.root, "rows", cJSON_CreateArray());
    bool by_endpoints = tally->by == TALLY_ENDPOINTS;
    for (size_t i = 0; !by_endpoints && i < top->ranking.limit && i < tally->rows.count; i++) {
        cJSON *row = cli_json_add(&json, rows, NULL, cJSON_CreateObject());
        cli_json_text(&json, row, "name", tally->rows.items[i].name);
        cli_json_real(&json, row, "self", tally->rows.items[i].self.value);
        cli_json_real(&json, row, "total", tally->rows.items[i].total.value);
    }
    int error = by_endpoints ? endpoints_add_rows(top, &json, rows) : 0;
    if (top->ranking.focus.method)
        neighbours_add_json(top, &json);
    int json_error = cli_json_finish(&json, stdout);
    return error ? error : json_error;
}

static int print_table(const struct top *top)
{
    const struct tally *tally = &top->tally;
    enum unit unit = unit_of_type(top->ranking.type);
    terminal_print(stdout, STYLE_PLAIN, "%s: %s in %s, %s", top->ranking.type,
                   label_amount(unit, tally->all.value).text, label_duration(tally->seconds * 1e9).text,
                   label_period(tally->start, tally->end).text);
    if (top->ranking.focus.method)
        return neighbours_print(top);
    if (tally->by == TALLY_ENDPOINTS)
        return endpoints_print(top);
    return hottest_print(stdout, tally, unit, top->by_total, top->ranking.limit);
}

static int add_window(void *context, struct window *window)
{
    struct top *top = context;
    int error = top->ranking.focus.method ? neighbours_add(top, window) : 0;
    if (!error)
        error = focus_apply(&top->ranking.focus, window);
    return error ? error : tally_add(&top->tally, window);
}

static void forget(struct top *top)
{
    tally_release(&top->tally);
    for (size_t i = 0; i < COUNT_OF(top->around); i++)
        tally_release(&top->around[i]);
}

static int read_anew(struct top *top)
{
    forget(top);
    selection_refresh(&top->selection);
    int error = selection_read(&top->selection, add_window, top);
    tally_sort(&top->tally, top->by_total);
    for (size_t i = 0; i < COUNT_OF(top->around); i++)
        tally_sort(&top->around[i], true);
    return error;
}

static int show(const struct top *top)
{
    const struct tally *tally = &top->tally;
    const char *method = top->ranking.focus.method;
    if (tally->all.value <= 0)
        return selection_explain_empty(&top->selection);
    if (method && !top->around[FOCUS_METHOD].rows.count)
        return cli_fail("no %s sample has a frame with \"%s\" in its name; `top --sort total` lists the methods",
                        top->ranking.type, method);
    if (tally->by == TALLY_ENDPOINTS && !top->selection.filter.requests.names.count)
        return cli_fail(SELECTION_NO_REQUESTS);
    if (tally->rows.count == 1 && strcmp(tally->rows.items[0].name, FOCUS_NO_APPLICATION) == 0)
        cli_message("no frame is the application's; name its packages in app.packages or RINGPROF_APP_PACKAGES");
    int error = top->ranking.json ? print_json(top) : print_table(top);
    return error ? ranking_fail(error) : CLI_OK;
}

/* The terminal's modes are left alone, so that any signal may end this. */
static int follow(struct top *top, const struct cli_arguments *args)
{
    int64_t since = top->selection.query.since;
    int64_t length = since ? (int64_t)clock_ns(CLOCK_REALTIME) - since : LIVE_PERIOD_NS;
    top->selection.glance_symbols = native_symbols_new((pid_t)strtol(args->operands[0], NULL, 10));
    for (;;) {
        bool running = selection_is_running(&top->selection);
        size_t lines = terminal_size(stdout).rows / (top->ranking.focus.method ? 2 : 1);
        if (!cli_value(args, "limit"))
            top->ranking.limit = lines > LINES_BESIDE_ROWS ? lines - LINES_BESIDE_ROWS : 1;
        top->selection.query.since = (int64_t)clock_ns(CLOCK_REALTIME) - length;
        int error = read_anew(top);
        if (error)
            return ranking_fail(error);
        fputs("\033[H\033[J", stdout);
        terminal_print(stdout, STYLE_DIM, running ? "JVM %s; Ctrl-C ends this" : "JVM %s has ended", args->operands[0]);
        int status = show(top);
        if (!running || fflush(stdout) != 0)
            return status;
        /* A period that stayed pinned could never be merged. */
        selection_refresh(&top->selection);
        sleep(REFRESH_SECONDS);
    }
}

static int run_top(const struct cli_arguments *args)
{
    static const char *const orders[] = {"self", "total", NULL};
    struct top top = {0};
    size_t order = 0;
    if (ranking_parse(args, &top.ranking) != CLI_OK || cli_choice(args, "sort", orders, &order) != CLI_OK)
        return CLI_USAGE;
    top.by_total = order == 1;
    top.ranking.focus.method = cli_value(args, "method");
    if (top.ranking.focus.method && top.ranking.by != TALLY_METHODS && top.ranking.by != TALLY_LINES)
        return cli_misuse(args->command, "--method shows methods or lines; use --frame to keep a method's samples");
    int status = selection_parse(args, &top.selection);
    ranking_prepare(&top.ranking, &top.selection, &top.tally);
    bool once = cli_value(args, "once") || cli_value(args, "until") || top.ranking.json;
    if (status == CLI_OK && top.selection.process && !once && terminal_is_capable(stdout)) {
        status = follow(&top, args);
    } else if (status == CLI_OK) {
        int error = read_anew(&top);
        status = error ? ranking_fail(error) : show(&top);
    }
    forget(&top);
    selection_release(&top.selection);
    return status;
}

const struct cli_command cli_top = {
    .name = "top",
    .usage = "[OPTION...] [PID | STORE | RECORDING...]",
    .summary = "Show the hottest methods, lines, threads or endpoints",
    .details = "SELF is what a method used itself, and TOTAL includes what it called. Given a\n"
               "PID on a terminal, it shows the last 30 s, or --since, anew every 2 s.\n"
               "The exit status is 1 if nothing was selected.\n",
    .options =
        {
            RANKING_OPTIONS,
            {"sort", 0, "ORDER", "self (default) or total"},
            {"method", 0, "TEXT", "Show the callers and callees of the methods with this in their name"},
            {"once", 0, NULL, "Do not refresh"},
            SELECTION_OPTIONS,
        },
    .max_operands = SIZE_MAX,
    .run = run_top,
};
