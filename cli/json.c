#include "cli/json.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "exporter/util/text.h"

struct cli_json cli_json_start(void)
{
    return (struct cli_json){.root = cJSON_CreateObject()};
}

cJSON *cli_json_add(struct cli_json *json, cJSON *parent, const char *name, cJSON *item)
{
    if (name ? cJSON_AddItemToObject(parent, name, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    json->failed = true;
    return NULL;
}

void cli_json_text(struct cli_json *json, cJSON *parent, const char *name, const char *text)
{
    struct buffer valid = {0};

    if (text)
        text_append_utf8(&valid, text, strlen(text));
    cli_json_add(json, parent, name, text ? cJSON_CreateString(buffer_text(&valid)) : cJSON_CreateNull());
    json->failed |= valid.failed;
    buffer_release(&valid);
}

void cli_json_count(struct cli_json *json, cJSON *parent, const char *name, uint64_t count)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%" PRIu64, count);
    cli_json_add(json, parent, name, cJSON_CreateRaw(digits));
}

int cli_json_finish(struct cli_json *json, FILE *out)
{
    char *text = json->failed ? NULL : cJSON_Print(json->root);
    int error = text ? 0 : -ENOMEM;

    if (text)
        fprintf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(json->root);
    json->root = NULL;
    return error;
}
