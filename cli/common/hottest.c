#include "cli/common/hottest.h"

#include "cli/common/ranking.h"
#include "cli/common/table.h"

int hottest_print(FILE *out, const struct tally *tally, enum unit unit, bool by_total, size_t rows)
{
    bool has_callers = tally->by == TALLY_METHODS || tally->by == TALLY_LINES;
    struct cli_table table = {.columns = has_callers ? "rrrl" : "rrl", .fit = true};
    char headings[64];
    snprintf(headings, sizeof(headings), "%s,%s,%s,%s",
             !has_callers ? "SHARE"
             : by_total   ? "TOTAL"
                          : "SELF",
             ranking_amount_heading(unit),
             !has_callers ? ""
             : by_total   ? "SELF"
                          : "TOTAL",
             ranking_heading(tally->by));
    cli_table_headings(&table, headings);
    for (size_t i = 0; i < rows && i < tally->rows.count; i++) {
        const struct tally_row *row = &tally->rows.items[i];
        double first = by_total ? row->total.value : row->self.value;
        if (first <= 0)
            break;
        cli_table_cell(&table, "%.1f%%", 100 * first / tally->all.value);
        cli_table_cell(&table, "%s", label_amount(unit, first).text);
        if (has_callers)
            cli_table_cell(&table, "%.1f%%", 100 * (by_total ? row->self.value : row->total.value) / tally->all.value);
        cli_table_cell(&table, "%s", row->name);
    }
    return cli_table_finish(&table, out);
}
