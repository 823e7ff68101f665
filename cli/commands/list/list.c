/* ringprof list: what can be recorded, and why the rest cannot. */
#include <string.h>

#include "cli/commands/list/entries.h"
#include "cli/common/interrupt.h"
#include "cli/common/json.h"
#include "cli/common/rings.h"
#include "cli/common/table.h"
#include "conf/probe.h"
#include "conf/quantity.h"
#include "lib/util/text.h"

enum {
    USUAL_LIMIT = 50,
    PATTERN_MAX = 512,
};

static const struct {
    const char *name, *heading;
    const char *before, *after; /* an entry's name, in the setting that records it */
} kinds[LIST_KINDS] = {
    [LIST_SAMPLER] = {"sampler", "Samplers", "", ".enabled=true"},
    [LIST_GROUP] = {"group", "Groups of JVM events", "", ".enabled=true"},
    [LIST_JFR] = {"jfr", "Events of the JVM's own recorder", "jfr.events=", ""},
    [LIST_PERF] = {"perf", "Perf events", "probe=", ""},
    [LIST_BREAKPOINT] = {"breakpoint", "Hardware breakpoints", "probe=", ""},
    [LIST_TRACEPOINT] = {"tracepoint", "Tracepoints", "probe=", ""},
    [LIST_NATIVE] = {"native", "Native functions", "probe=", ""},
    [LIST_JAVA] = {"java", "Java methods", "probe=", ""},
};

static const char *const states[] = {"available", "unavailable", "waiting", "untried"};

static int print_json(const struct list *list)
{
    struct cli_json json = cli_json_start();
    cJSON *entries = cli_json_add(&json, json.root, "entries", cJSON_CreateArray());
    cJSON *more = cli_json_add(&json, json.root, "more", cJSON_CreateArray());
    struct buffer setting = {0};

    for (size_t i = 0; i < list->entries.count; i++) {
        const struct list_entry *entry = &list->entries.items[i];
        cJSON *object = cli_json_add(&json, entries, NULL, cJSON_CreateObject());

        setting.size = 0;
        buffer_printf(&setting, "%s%s%s", kinds[entry->kind].before, list_text(list, entry->name),
                      kinds[entry->kind].after);
        cli_json_text(&json, object, "kind", kinds[entry->kind].name);
        cli_json_text(&json, object, "name", list_text(list, entry->name));
        cli_json_text(&json, object, "setting", buffer_text(&setting));
        cli_json_text(&json, object, "state", states[entry->verdict.state]);
        cli_json_text(&json, object, "reason", list_text(list, entry->verdict.reason));
        cli_json_text(&json, object, "tried_as", list_text(list, entry->verdict.tried_as));
        cli_json_text(&json, object, "note", list_text(list, entry->note));
    }
    for (size_t kind = 0; kind < LIST_KINDS; kind++)
        if (list->has_more[kind])
            cli_json_text(&json, more, NULL, kinds[kind].name);
    json.failed |= setting.failed;
    buffer_release(&setting);
    return cli_json_finish(&json, stdout);
}

/* Return: how many entries from `first` on are the tracepoints of a whole group, all with one verdict; else 1. */
static size_t count_alike(const struct list *list, size_t first, int *group_length)
{
    const struct list_entry *entries = list->entries.items;
    const char *name = list_text(list, entries[first].name);
    size_t end = first + 1;

    if (list->pattern || entries[first].kind != LIST_TRACEPOINT)
        return 1;

    const size_t length = (size_t)(strrchr(name, ':') - name) + 1;

    if (first > 0 && strncmp(list_text(list, entries[first - 1].name), name, length) == 0)
        return 1;
    for (; end < list->entries.count && strncmp(list_text(list, entries[end].name), name, length) == 0; end++)
        if (entries[end].verdict.reason != entries[first].verdict.reason)
            return 1;
    *group_length = (int)length;
    return end - first;
}

/* Reasons are long and repeat, so they follow the table. Return: where the next kind starts. */
static size_t print_kind(struct list *list, size_t first)
{
    const enum list_kind kind = list->entries.items[first].kind;
    struct cli_table table = {.columns = "lll"};
    struct intern reasons = {0};
    size_t at = first;

    terminal_print(stdout, STYLE_BOLD, "%s (%sNAME%s)", kinds[kind].heading, kinds[kind].before, kinds[kind].after);
    while (at < list->entries.count && list->entries.items[at].kind == kind) {
        const struct list_entry *entry = &list->entries.items[at];
        const char *reason = list_text(list, entry->verdict.reason);
        int length = (int)strlen(list_text(list, entry->name));
        const size_t alike = count_alike(list, at, &length);

        table.style = entry->verdict.state == LIST_AVAILABLE ? STYLE_PLAIN : STYLE_DIM;
        cli_table_cell(&table, "  %.*s%s", alike > 1 ? length : INT_MAX, list_text(list, entry->name),
                       alike > 1 ? "*" : "");
        if (reason)
            cli_table_cell(&table, "%s [%u]", states[entry->verdict.state],
                           intern_add(&reasons, reason, strlen(reason)));
        else
            cli_table_cell(&table, "%s", states[entry->verdict.state]);
        if (alike > 1)
            cli_table_cell(&table, "%zu of them; this as a pattern shows each", alike);
        else
            cli_table_cell(&table, "%s", entry->note ? list_text(list, entry->note) : "");
        at += alike;
    }
    list->failed |= cli_table_finish(&table, stdout) != 0 || reasons.failed;
    for (uint32_t id = 1; id <= reasons.count; id++)
        terminal_print(stdout, STYLE_PLAIN, "  [%u] %s", id, (const char *)intern_key(&reasons, id));
    if (list->has_more[kind])
        terminal_print(stdout, STYLE_PLAIN, "  There are more; narrow the pattern, or raise --limit.");
    intern_release(&reasons);
    return at;
}

/* No listing could hold an address or an id. */
static bool names_a_number_or_place(const char *typed, enum list_kind *kind)
{
    char reason[1];
    struct textbuf why = textbuf_in(reason, sizeof(reason));
    struct conf_probe probe;

    if (!typed || !conf_parse_probe(slice_of(typed), &probe, &why))
        return false;
    *kind = probe.kind == CONF_PROBE_BREAKPOINT ? LIST_BREAKPOINT : LIST_TRACEPOINT;
    return probe.kind == CONF_PROBE_BREAKPOINT || (probe.kind == CONF_PROBE_TRACEPOINT && probe.number);
}

static int gather(struct list *list, const char *typed)
{
    enum list_kind kind;

    if (names_a_number_or_place(typed, &kind))
        return list_add_probe(list, kind, typed, NULL);
    if (list_sources(list) != CLI_OK || list_jfr_events(list) != CLI_OK || list_kernel_events(list) != CLI_OK)
        return CLI_FAILED;
    if (!list->pattern || !list->contact)
        return CLI_OK;
    return list_functions(list) == CLI_OK ? list_methods(list) : CLI_FAILED;
}

static int print(struct list *list, const char *typed, bool as_json)
{
    if (as_json)
        list->failed |= print_json(list) != 0;
    for (size_t at = 0; !as_json && !list->failed && at < list->entries.count;) {
        fputs(at ? "\n" : "", stdout);
        at = print_kind(list, at);
    }
    if (list->failed)
        return cli_fail("out of memory");
    if (!list->entries.count)
        return cli_fail("nothing matches %s; %s", typed,
                        list->contact ? "a function or method is found only once its library or class is loaded"
                                      : "give a process id to search a JVM's events, functions and methods too");
    return CLI_OK;
}

static int run_list(const struct cli_arguments *args)
{
    const char *first = args->operand_count ? args->operands[0] : "";
    const size_t has_pid = text_is_number(first);
    const char *typed = args->operand_count > has_pid ? args->operands[has_pid] : NULL;
    const char *limit = cli_value(args, "limit");
    char pattern[PATTERN_MAX + 3];
    struct contact contact;
    uint64_t most = USUAL_LIMIT;
    uint32_t pid = 0;

    if (args->operand_count > has_pid + 1)
        return cli_misuse(args->command, "give the process id first, and put the pattern in quotes");
    if (typed && strlen(typed) > PATTERN_MAX)
        return cli_misuse(args->command, "the pattern is longer than %d bytes", PATTERN_MAX);
    if (limit && quantity_parse(QUANTITY_NUMBER, slice_of(limit), &most) != 0)
        return cli_misuse(args->command, "--limit cannot be \"%s\"; give a number, or 0 for all", limit);
    if (has_pid && cli_parse_pid(args->command, first, &pid) != CLI_OK)
        return CLI_USAGE;
    if (typed)
        snprintf(pattern, sizeof(pattern), strpbrk(typed, "*?[") ? "%s" : "*%s*", typed);

    struct list list = {
        .contact = pid ? &contact : NULL, .pattern = typed ? pattern : NULL, .limit = most ? most : SIZE_MAX};

    interrupt_catch();

    int status = pid ? contact_open(&contact, (int)pid, "", cli_value(args, "agent-dir")) : CLI_OK;

    if (status == CLI_OK)
        status = gather(&list, typed);
    if (pid)
        contact_close(&contact);
    if (status == CLI_OK)
        status = print(&list, typed, cli_value(args, "json"));
    list_release(&list);
    return status;
}

const struct cli_command cli_list = {
    .name = "list",
    .usage = "[OPTION...] [PID] [PATTERN]",
    .summary = "Show what can be recorded, and why the rest cannot",
    .details = "Each thing is tried in that JVM, which is attached to as by `record`; with no PID, in this process.\n"
               "A PATTERN also searches the JVM's native functions and Java methods. In it * is any text, and\n"
               "without one it is looked for anywhere in a name. The exit status is 1 if nothing matches.\n\n"
               "Example: ringprof list 1234 'malloc*'\n",
    .options =
        {
            {"limit", 'n', "ROWS", "The most native functions, and Java methods; 0 is all (default: 50)"},
            {"json", 0, NULL, "Print JSON instead of tables"},
            CONTACT_OPTION,
        },
    .max_operands = SIZE_MAX,
    .run = run_list,
};
