#include "cli/common/json.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "lib/util/text.h"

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

void cli_json_real(struct cli_json *json, cJSON *parent, const char *name, double number)
{
    cli_json_add(json, parent, name, cJSON_CreateNumber(number));
}

void cli_json_moment(struct cli_json *json, cJSON *parent, const char *name, int64_t time)
{
    time_t seconds = (time_t)(time / 1000000000);
    struct tm utc;
    char text[48];
    size_t length = gmtime_r(&seconds, &utc) ? strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &utc) : 0;

    snprintf(text + length, sizeof(text) - length, ".%03dZ", (int)(time / 1000000 % 1000));
    cli_json_text(json, parent, name, text);
}

/* cJSON escapes only ASCII's controls, and a terminal obeys others too. */
static void print_inert(const char *text, FILE *out)
{
    for (const char *end = text + strlen(text); text < end;) {
        const char *start = text;
        uint32_t c = text_next_code_point(&text, end);

        if (c > '~' && text_is_control(c))
            fprintf(out, "\\u%04x", c);
        else
            fwrite_unlocked(start, 1, (size_t)(text - start), out);
    }
    fputc('\n', out);
}

int cli_json_finish(struct cli_json *json, FILE *out)
{
    char *text = json->failed ? NULL : cJSON_Print(json->root);
    int error = text ? 0 : -ENOMEM;

    if (text)
        print_inert(text, out);
    cJSON_free(text);
    cJSON_Delete(json->root);
    json->root = NULL;
    return error;
}
