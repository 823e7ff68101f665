/* top --by endpoints: what each kind of request used, how many there were and how long they took. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/top/top.h"
#include "cli/common/table.h"
#include "cli/common/units.h"

struct row {
    const char *name;
    double amount;
    struct request_summary requests;
};

typedef ARRAY(struct row) rows;

/* The tally's rows in their order, and then the endpoints that had requests but no sample. */
static int find_rows(const struct top *top, rows *found)
{
    const struct filter *filter = &top->selection.filter;
    const struct intern *names = &filter->requests.names;
    const struct store_query *query = &top->selection.query;
    struct request_summary *summaries =
        requests_summarize(&filter->requests, query->since, query->until, filter->slower_than);
    bool fits = summaries;
    for (size_t i = 0; fits && i < top->tally.rows.count; i++) {
        const struct tally_row *row = &top->tally.rows.items[i];
        uint32_t id = intern_find(names, row->name, strlen(row->name));
        fits = array_push(found);
        if (fits)
            found->items[found->count - 1] = (struct row){row->name, row->self.value, summaries[id]};
        summaries[id].count = 0;
    }
    for (uint32_t id = 1; fits && id <= names->count; id++) {
        const char *name = intern_key(names, id);
        if (summaries[id].count <= 0 || (filter->endpoint && !filter_matches(filter->endpoint, name)))
            continue;
        fits = array_push(found);
        if (fits)
            found->items[found->count - 1] = (struct row){name, 0, summaries[id]};
    }
    free(summaries);
    found->count = found->count < top->ranking.limit ? found->count : top->ranking.limit;
    return fits ? 0 : -ENOMEM;
}

int endpoints_print(const struct top *top)
{
    enum unit unit = unit_of_type(top->ranking.type);
    struct cli_table table = {.columns = "rrrrrrl", .fit = true};
    char headings[64];
    rows found = {0};
    int error = find_rows(top, &found);
    snprintf(headings, sizeof(headings), "SHARE,%s,REQUESTS,MEAN,MEDIAN,P99,ENDPOINT", ranking_amount_heading(unit));
    cli_table_headings(&table, headings);
    for (size_t i = 0; i < found.count; i++) {
        const struct row *row = &found.items[i];
        const double durations[] = {row->requests.mean, row->requests.median, row->requests.slow};
        cli_table_cell(&table, "%.1f%%", 100 * row->amount / top->tally.all.value);
        cli_table_cell(&table, "%s", label_amount(unit, row->amount).text);
        cli_table_cell(&table, "%s", row->requests.count > 0 ? label_amount(UNIT_COUNT, row->requests.count).text : "");
        for (size_t j = 0; j < COUNT_OF(durations); j++)
            cli_table_cell(&table, "%s", row->requests.count > 0 ? label_duration(durations[j]).text : "");
        cli_table_cell(&table, "%s", row->name);
    }
    free(found.items);
    int table_error = cli_table_finish(&table, stdout);
    return error ? error : table_error;
}

int endpoints_add_rows(const struct top *top, struct cli_json *json, cJSON *list)
{
    rows found = {0};
    int error = find_rows(top, &found);
    for (size_t i = 0; i < found.count; i++) {
        const struct row *row = &found.items[i];
        cJSON *object = cli_json_add(json, list, NULL, cJSON_CreateObject());
        cli_json_text(json, object, "name", row->name);
        cli_json_real(json, object, "self", row->amount);
        cli_json_real(json, object, "total", row->amount);
        cli_json_real(json, object, "requests", row->requests.count);
        cli_json_real(json, object, "mean_ns", row->requests.mean);
        cli_json_real(json, object, "median_ns", row->requests.median);
        cli_json_real(json, object, "p99_ns", row->requests.slow);
    }
    free(found.items);
    return error;
}
