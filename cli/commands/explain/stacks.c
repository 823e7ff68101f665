#include "cli/commands/explain/stacks.h"

#include "cli/common/table.h"

void site_print_frames(const struct site *site)
{
    struct cli_table table = {.columns = "ll", .fit = true, .style = STYLE_DIM};
    for (const char *frame = site->label; (frame = site_next_frame(site, frame));) {
        cli_table_cell(&table, "      at");
        cli_table_cell(&table, "%s", frame);
    }
    if (cli_table_finish(&table, stdout) != 0)
        puts("      (no memory for its frames)");
}

void site_add_json(const struct site *site, struct cli_json *json, cJSON *parent)
{
    cli_json_text(json, parent, "thread", *site->thread ? site->thread : NULL);
    cJSON *stack = cli_json_add(json, parent, "stack", cJSON_CreateArray());
    for (const char *frame = site->label; (frame = site_next_frame(site, frame));)
        cli_json_text(json, stack, NULL, frame);
}
