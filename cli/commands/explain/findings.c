#include "cli/commands/explain/findings.h"

#include <math.h>

#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"

#define UNREAD_NS 120e9
#define SLACK_NS 15e9

enum {
    INDENT = 3,
};

void site_print_frames(const struct site *site, int indent)
{
    struct cli_table table = {.columns = "ll", .fit = true, .style = STYLE_DIM};
    for (const struct place_frame *frame = site->place.frames; frame < site->place.frames + site->place.depth;
         frame++) {
        cli_table_cell(&table, "%*s%s", indent + INDENT, "", frame->folded ? ".." : "at");
        if (frame->line && frame->is_own)
            cli_table_cell(&table, "%s:%d", frame->name, frame->line);
        else
            cli_table_cell(&table, "%s", frame->name);
    }
    if (cli_table_finish(&table, stdout) != 0)
        puts("      (no memory for its frames)");
}

void site_add_json(const struct site *site, struct cli_json *json, cJSON *parent)
{
    cli_json_text(json, parent, "thread", *site->thread ? site->thread : NULL);
    cJSON *stack = cli_json_add(json, parent, "stack", cJSON_CreateArray());
    cJSON *lines = cli_json_add(json, parent, "lines", cJSON_CreateArray());
    for (size_t i = 0; i < site->place.depth; i++) {
        cli_json_text(json, stack, NULL, site->place.frames[i].name);
        cli_json_real(json, lines, NULL, site->place.frames[i].line ? (double)site->place.frames[i].line : NAN);
    }
}

static void print_onset(const struct cause *cause, const struct ledger *ledger)
{
    const int64_t usual_end = ledger->sides[ROLE_BEFORE].time.end;
    struct buffer text = {0};
    if (!cause->since || cause->kind == CAUSE_SLOW_START)
        return;
    if (!cause->absent_until)
        buffer_printf(&text, "It was so already at %s, as far back as was read.", label_moment(cause->since).text);
    else if ((double)cause->since - (double)cause->absent_until > UNREAD_NS)
        buffer_printf(&text, "It began between %s and %s.", label_moment(cause->absent_until).text,
                      label_moment(cause->since).text);
    else
        buffer_printf(&text, "It began at about %s.", label_moment(cause->since).text);
    if (cause->against.end && cause->against.end != usual_end &&
        (!usual_end || (double)usual_end - (double)cause->since > SLACK_NS))
        buffer_append_text(&text, " It is set against the time before that.");
    terminal_print(stdout, STYLE_PLAIN, "%*s%s", INDENT, "", buffer_text(&text));
    buffer_release(&text);
}

static void print_evidence(struct evidence *evidence)
{
    const int indent = evidence->is_effect ? 2 * INDENT : INDENT;
    terminal_print(stdout, STYLE_PLAIN, "%*s%s%s", indent, "", evidence->is_effect ? "As a result: " : "",
                   buffer_text(&evidence->text));
    if (evidence->site)
        site_print_frames(evidence->site, indent);
}

void findings_print(struct causes *causes, const struct ledger *ledger)
{
    size_t number = 0;
    for (struct cause *cause = causes->list; cause < causes->list + causes->count; cause++) {
        if (cause->symptom_of) {
            terminal_print(stdout, STYLE_PLAIN, "%*sSymptom: %s: %s", INDENT, "", cause->title,
                           buffer_text(&cause->summary));
            continue;
        }
        putchar('\n');
        number++;
        terminal_print(stdout, number > 1 ? STYLE_BOLD : STYLE_WORSE, "%zu. %s: %s", number, cause->title,
                       buffer_text(&cause->summary));
        print_onset(cause, ledger);
        for (size_t i = 0; i < cause->evidence_count; i++)
            print_evidence(&cause->evidence[i]);
    }
}

static void add_moment(struct cli_json *json, cJSON *parent, const char *name, int64_t time)
{
    if (time)
        cli_json_moment(json, parent, name, time);
    else
        cli_json_text(json, parent, name, NULL);
}

static void add_cause(struct cli_json *json, cJSON *object, struct cause *cause)
{
    cli_json_text(json, object, "cause", cause->name);
    cli_json_text(json, object, "symptom_of", cause->symptom_of);
    cli_json_text(json, object, "summary", buffer_text(&cause->summary));
    cli_json_text(json, object, "method", cause->method);
    cli_json_real(json, object, "line", cause->line ? (double)cause->line : NAN);
    add_moment(json, object, "since", cause->since);
    add_moment(json, object, "absent_until", cause->absent_until);
    cli_json_real(json, object, "before", cause->before);
    cli_json_real(json, object, "after", cause->after);
    cli_json_real(json, object, "lost", cause->lost);
    cli_json_real(json, object, "growth", cause->growth);
    cli_json_real(json, object, "seconds_left", cause->seconds_left);
    cJSON *list = cli_json_add(json, object, "evidence", cJSON_CreateArray());
    for (struct evidence *evidence = cause->evidence; evidence < cause->evidence + cause->evidence_count; evidence++) {
        cJSON *item = cli_json_add(json, list, NULL, cJSON_CreateObject());
        cli_json_text(json, item, "text", buffer_text(&evidence->text));
        cli_json_add(json, item, "effect", cJSON_CreateBool(evidence->is_effect));
        if (evidence->site)
            site_add_json(evidence->site, json, item);
    }
}

void findings_add_json(struct causes *causes, struct cli_json *json, cJSON *parent)
{
    cJSON *list = cli_json_add(json, parent, "causes", cJSON_CreateArray());
    for (size_t i = 0; i < causes->count; i++)
        add_cause(json, cli_json_add(json, list, NULL, cJSON_CreateObject()), &causes->list[i]);
}
