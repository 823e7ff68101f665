/* top --method: who calls a method, and what it calls. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/top/top.h"
#include "cli/common/table.h"
#include "cli/common/units.h"

static const struct {
    const char *heading, *key;
} parts[] = {
    [FOCUS_METHOD] = {"METHOD", "methods"},
    [FOCUS_CALLERS] = {"CALLED BY", "callers"},
    [FOCUS_CALLEES] = {"CALLS", "callees"},
};

int neighbours_add(struct top *top, struct window *window)
{
    size_t count = window->samples.count;
    size_t size = count * sizeof(*window->samples.items);
    if (!count)
        return 0;
    void *whole = malloc(size);
    if (!whole)
        return -ENOMEM;
    memcpy(whole, window->samples.items, size);
    int error = 0;
    struct focus focus = top->ranking.focus;
    for (focus.part = FOCUS_METHOD; focus.part <= FOCUS_CALLEES && !error; focus.part++) {
        top->around[focus.part].by = top->ranking.by;
        error = focus_apply(&focus, window);
        if (!error)
            error = tally_add(&top->around[focus.part], window);
        memcpy(window->samples.items, whole, size);
        window->samples.count = count;
    }
    free(whole);
    return error;
}

int neighbours_print(const struct top *top)
{
    enum unit unit = unit_of_type(top->ranking.type);
    struct cli_table table = {.columns = "rrl", .fit = true};
    for (enum focus_part part = FOCUS_METHOD; part <= FOCUS_CALLEES; part++) {
        const struct tally *tally = &top->around[part];
        char headings[32];
        snprintf(headings, sizeof(headings), "TOTAL,%s,%s", ranking_amount_heading(unit), parts[part].heading);
        cli_table_headings(&table, headings);
        for (size_t i = 0; i < top->ranking.limit && i < tally->rows.count; i++) {
            const struct tally_row *row = &tally->rows.items[i];
            cli_table_cell(&table, "%.1f%%", 100 * row->total.value / top->tally.all.value);
            cli_table_cell(&table, "%s", label_amount(unit, row->total.value).text);
            cli_table_cell(&table, "%s", row->name);
        }
    }
    return cli_table_finish(&table, stdout);
}

void neighbours_add_json(const struct top *top, struct cli_json *json)
{
    for (enum focus_part part = FOCUS_METHOD; part <= FOCUS_CALLEES; part++) {
        const struct tally *tally = &top->around[part];
        cJSON *rows = cli_json_add(json, json->root, parts[part].key, cJSON_CreateArray());
        for (size_t i = 0; i < top->ranking.limit && i < tally->rows.count; i++) {
            cJSON *row = cli_json_add(json, rows, NULL, cJSON_CreateObject());
            cli_json_text(json, row, "name", tally->rows.items[i].name);
            cli_json_real(json, row, "total", tally->rows.items[i].total.value);
        }
    }
}
