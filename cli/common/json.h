/* cJSON with valid UTF-8, exact large numbers, and one check for lack of memory at the end. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct cli_json {
    cJSON *root; /* an object */
    bool failed;
};

struct cli_json cli_json_start(void);

/* Adds @item, which may be NULL from a failed cJSON_Create*(), to an object, or with no @name to an array. */
cJSON *cli_json_add(struct cli_json *json, cJSON *parent, const char *name, cJSON *item);

/* A NULL @text becomes null. */
void cli_json_text(struct cli_json *json, cJSON *parent, const char *name, const char *text);
void cli_json_count(struct cli_json *json, cJSON *parent, const char *name, uint64_t count);

/* What is not finite becomes null. */
void cli_json_real(struct cli_json *json, cJSON *parent, const char *name, double number);

/* Epoch ns, as ISO 8601 in UTC with milliseconds. */
void cli_json_moment(struct cli_json *json, cJSON *parent, const char *name, int64_t time);

/* Prints the document and releases it. Return: 0, or -ENOMEM. */
int cli_json_finish(struct cli_json *json, FILE *out);
