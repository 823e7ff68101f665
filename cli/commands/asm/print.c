#include "cli/commands/asm/print.h"

#include <inttypes.h>
#include <string.h>

#include "cli/common/json.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"
#include "lib/util/buffer.h"

enum {
    TEXT_COLUMN = 18, /* after the share and the offset */
    HOT_PERCENT = 5,  /* of its region, from which a line is bold */
};

static double percent(struct hits part, struct hits whole)
{
    return 100 * (double)part.time / (double)whole.time;
}

/* A jump within the routine shows its target's label in place of the address. */
static void append_instruction(struct buffer *out, const struct line *line, const struct routine *routine)
{
    uint32_t target;
    if (line_stays_within(line, routine, &target))
        buffer_printf(out, "%.*sL%" PRIx32, (int)line->instruction.target_at, line->instruction.text, target);
    else
        buffer_append_text(out, line->instruction.text);
}

static void append_remark(struct buffer *out, const struct line *line, const struct routine *routine)
{
    uint32_t target;
    if (line->target.name && line->target.compile_id)
        buffer_printf(out, "  ; %s, compilation %" PRIu32, line->target.name, line->target.compile_id);
    else if (line->target.name)
        buffer_printf(out, "  ; %s", line->target.name);
    else if (line_stays_within(line, routine, &target) && target >= routine->stubs)
        buffer_append_text(out, "  ; a stub of this method's");
}

static void append_line(struct buffer *out, const struct line *line, const struct routine *routine, struct hits all)
{
    if (line->hits.samples)
        buffer_printf(out, "%7.2f%%", percent(line->hits, all));
    buffer_printf(out, "%*" PRIx32 "  ", TEXT_COLUMN - 2 - (int)out->size, line->offset);
    append_instruction(out, line, routine);
    append_remark(out, line, routine);
    if (*line->instruction.text)
        return;
    buffer_append_text(out, "(not decoded)");
    for (uint32_t i = 0; i < line->instruction.size; i++)
        buffer_printf(out, " %02x", line->bytes[i]);
}

static void append_chain(struct buffer *out, struct chain chain)
{
    for (size_t i = 0; i < chain.depth; i++) {
        buffer_printf(out, "%s%s", i ? " < " : "", chain.frames[i].method);
        if (chain.frames[i].line > 0)
            buffer_printf(out, ":%" PRId32, chain.frames[i].line);
    }
    if (!chain.depth)
        buffer_append_text(out, "(no Java line)");
}

static bool is_same_line(struct chain a, struct chain b)
{
    for (size_t i = 0; i < a.depth && a.depth == b.depth; i++) {
        if (a.frames[i].method != b.frames[i].method || a.frames[i].line != b.frames[i].line)
            return false;
    }
    return a.depth == b.depth;
}

static void append_origin(struct buffer *out, const struct routine *routine, bool several_runs)
{
    if (routine->tier)
        buffer_printf(out, ", %s, tier %" PRId32, routine->compiler, routine->tier);
    else
        buffer_printf(out, ", %s", routine->compiler);
    if (routine->osr_bci >= 0)
        buffer_printf(out, ", OSR at bci %" PRId32, routine->osr_bci);
    if (routine->compile_id)
        buffer_printf(out, ", compilation %" PRIu32, routine->compile_id);
    buffer_printf(out, ", at %#" PRIx64, routine->address);
    if (several_runs)
        buffer_printf(out, " in JVM %s of %s", routine->pid, routine->service);
}

static void flush(struct buffer *text, enum cli_style style, int indent)
{
    terminal_print(stdout, style, "%*s%s", indent, "", buffer_text(text));
    text->size = 0;
}

static void print_region(struct buffer *text, const struct gathered *gathered, const struct region *region)
{
    const struct routine *routine = region->routine;
    struct chain chain = {0};
    buffer_printf(text, "%.2f%% in %s", percent(region->hits, gathered->all), routine->name);
    append_origin(text, routine, gathered->runs.count > 1);
    putchar('\n');
    flush(text, STYLE_BOLD, 0);
    terminal_print(stdout, STYLE_DIM, "   SHARE  OFFSET  INSTRUCTION");
    for (const struct line *line = region->lines; line < region->lines + region->line_count; line++) {
        if (line > region->lines && !line_follows(line, line - 1))
            terminal_print(stdout, STYLE_DIM, "%*s(%" PRIu32 " bytes were not kept)", TEXT_COLUMN, "",
                           line->offset - line[-1].offset - line[-1].instruction.size);
        if (routine->compile_id && line->offset == routine->entry)
            terminal_print(stdout, STYLE_PLAIN, "%*s", TEXT_COLUMN - 1, "entry:");
        if (line->has_label) {
            buffer_printf(text, "L%" PRIx32 ":", line->offset);
            flush(text, STYLE_PLAIN, TEXT_COLUMN - 1 - (int)text->size);
        }
        if (!is_same_line(chain, line->chain)) {
            chain = line->chain;
            buffer_append_text(text, "; ");
            append_chain(text, chain);
            flush(text, STYLE_DIM, TEXT_COLUMN);
        }
        append_line(text, line, routine, gathered->all);
        flush(text, percent(line->hits, region->hits) >= HOT_PERCENT ? STYLE_BOLD : STYLE_PLAIN, 0);
    }
}

int regions_print(const struct gathered *gathered, const regions *found)
{
    const struct hits all = gathered->all;
    const struct hits covered = regions_covered(gathered);
    const struct hits cold = {.time = all.time - covered.time - gathered->outside.time};
    struct buffer text = {0};
    terminal_print(stdout, STYLE_PLAIN, "cpu: %s in %" PRId64 " samples, %s", label_duration((double)all.time).text,
                   all.samples, label_period(gathered->start, gathered->end).text);
    terminal_print(stdout, STYLE_PLAIN,
                   "%.1f%% in the code that was kept, %.1f%% in colder generated code, %.1f%% in the JVM and libraries",
                   percent(covered, all), percent(cold, all), percent(gathered->outside, all));
    for (size_t i = 0; i < found->count; i++)
        print_region(&text, gathered, &found->items[i]);
    const int error = buffer_status(&text);
    buffer_release(&text);
    return error;
}

static void add_hits(struct cli_json *json, cJSON *parent, struct hits hits, struct hits all)
{
    cli_json_count(json, parent, "samples", (uint64_t)hits.samples);
    cli_json_real(json, parent, "share", percent(hits, all) / 100);
}

/* Adds what is in `text`, or null, and empties it. */
static void add_text(struct cli_json *json, cJSON *parent, const char *name, struct buffer *text)
{
    cli_json_text(json, parent, name, text->size ? buffer_text(text) : NULL);
    text->size = 0;
}

static void add_line(struct cli_json *json, cJSON *object, struct buffer *text, const struct line *line,
                     const struct routine *routine)
{
    cli_json_count(json, object, "offset", line->offset);
    buffer_append_hex(text, line->bytes, line->instruction.size);
    add_text(json, object, "bytes", text);
    append_instruction(text, line, routine);
    add_text(json, object, "text", text);
    if (line->has_label)
        buffer_printf(text, "L%" PRIx32, line->offset);
    add_text(json, object, "label", text);
    cli_json_text(json, object, "target", line->target.name);
    cJSON *frames = cli_json_add(json, object, "frames", cJSON_CreateArray());
    for (size_t i = 0; i < line->chain.depth; i++) {
        cJSON *frame = cli_json_add(json, frames, NULL, cJSON_CreateObject());
        cli_json_text(json, frame, "method", line->chain.frames[i].method);
        cli_json_real(json, frame, "line", line->chain.frames[i].line);
        cli_json_real(json, frame, "bci", line->chain.frames[i].bci);
    }
}

static void add_routine(struct cli_json *json, cJSON *object, struct buffer *text, const struct routine *routine)
{
    cli_json_text(json, object, "method", routine->name);
    cli_json_text(json, object, "descriptor", routine->descriptor);
    cli_json_text(json, object, "compiler", routine->compiler);
    cli_json_real(json, object, "tier", routine->tier);
    cli_json_add(json, object, "osr_bci",
                 routine->osr_bci < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(routine->osr_bci));
    cli_json_count(json, object, "compile_id", routine->compile_id);
    cli_json_text(json, object, "architecture", routine->architecture);
    buffer_printf(text, "%#" PRIx64, routine->address);
    add_text(json, object, "address", text);
    cli_json_text(json, object, "service", routine->service);
    buffer_append_hex(text, routine->run_id, sizeof(routine->run_id));
    add_text(json, object, "run_id", text);
}

int regions_print_json(const struct gathered *gathered, const regions *found)
{
    struct cli_json json = cli_json_start();
    struct buffer text = {0};
    cli_json_moment(&json, json.root, "since", gathered->start);
    cli_json_moment(&json, json.root, "until", gathered->end);
    cli_json_count(&json, json.root, "total", (uint64_t)gathered->all.time);
    cli_json_count(&json, json.root, "samples", (uint64_t)gathered->all.samples);
    cli_json_real(&json, json.root, "kept_share", percent(regions_covered(gathered), gathered->all) / 100);
    cli_json_real(&json, json.root, "native_share", percent(gathered->outside, gathered->all) / 100);
    cJSON *list = cli_json_add(&json, json.root, "regions", cJSON_CreateArray());
    for (const struct region *region = found->items; region < found->items + found->count; region++) {
        cJSON *object = cli_json_add(&json, list, NULL, cJSON_CreateObject());
        add_routine(&json, object, &text, region->routine);
        add_hits(&json, object, region->hits, gathered->all);
        cJSON *lines = cli_json_add(&json, object, "instructions", cJSON_CreateArray());
        for (const struct line *line = region->lines; line < region->lines + region->line_count; line++) {
            cJSON *row = cli_json_add(&json, lines, NULL, cJSON_CreateObject());
            add_line(&json, row, &text, line, region->routine);
            add_hits(&json, row, line->hits, gathered->all);
        }
    }
    json.failed |= text.failed;
    buffer_release(&text);
    return cli_json_finish(&json, stdout);
}
