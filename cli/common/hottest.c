#include "cli/common/hottest.h"

#include <stdlib.h>

#include "cli/common/ranking.h"
#include "cli/common/selection.h"
#include "cli/common/table.h"

int hottest_print(FILE *out, const struct tally *tally, enum unit unit, bool by_total, size_t rows)
{
    static const char *const amounts[] = {"TIME", "SIZE", "HITS"};
    bool has_callers = tally->by == TALLY_METHODS || tally->by == TALLY_LINES;
    struct cli_table table = {.columns = has_callers ? "rrrl" : "rrl", .fit = true};
    char headings[64];
    snprintf(headings, sizeof(headings), "%s,%s,%s,%s",
             !has_callers ? "SHARE"
             : by_total   ? "TOTAL"
                          : "SELF",
             amounts[unit],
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

int hottest_print_files(FILE *out, const char *const *paths, size_t path_count, size_t rows)
{
    struct selection selection = {.files = paths, .file_count = path_count, .type = "cpu"};
    struct tally tally = {.by = TALLY_METHODS};
    int error = path_count ? selection_read(&selection, tally_add, &tally) : 0;
    if (!error && tally.all.value > 0) {
        tally_sort(&tally, false);
        fprintf(out, "Hottest methods, of %.2f s of CPU time:\n", tally.all.value / 1e9);
        error = hottest_print(out, &tally, UNIT_NANOSECONDS, false, rows);
    } else if (!error) {
        fputs("No CPU samples were recorded.\n", out);
    }
    selection_release(&selection);
    tally_release(&tally);
    return error;
}
