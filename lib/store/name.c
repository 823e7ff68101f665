#include "lib/store/name.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/hex.h"
#include "base/slice.h"
#include "lib/util/hash.h"
#include "lib/util/text.h"

#define MILLISECOND INT64_C(1000000)
#define LATEST_MS (INT64_MAX / MILLISECOND)
#define SEAM_NS (100 * MILLISECOND)
#define NUMBERS UINT64_C(1000000000) /* that a merged window's name can tell */
#define MERGED (NUMBERS * NUMBERS)

enum {
    ID_DIGITS = 2 * WINDOW_RUN_ID_SIZE,
    ID_AT = sizeof("20260301T120000.000Z"),
    NUMBER_AT = ID_AT + ID_DIGITS + 1,
    FOLDER_PREFIX_MAX = 200, /* leaves room for a hash */
};

static const char *const suffixes[STORE_FILE_KINDS] = {".jfr.zst", ".pb.gz", ".unsent"};

struct store_name store_name_make(const uint8_t run_id[WINDOW_RUN_ID_SIZE], uint64_t number, int64_t start, int64_t end)
{
    start = start > 0 ? start : 0;

    const int64_t end_ms = window_sum(end > start ? end : start, MILLISECOND - 1) / MILLISECOND;
    struct store_name name = {.start = start - start % MILLISECOND, .end = end_ms * MILLISECOND, .number = number};

    memcpy(name.run_id, run_id, sizeof(name.run_id));
    return name;
}

struct store_name store_name_of(const struct window *window)
{
    return store_name_make(window->run_id, window->number, window->start, window->end);
}

bool store_name_is_merged(const struct store_name *name)
{
    return name->number / MERGED == 1;
}

uint64_t store_name_first(const struct store_name *name)
{
    return store_name_is_merged(name) ? name->number / NUMBERS % NUMBERS : name->number;
}

uint64_t store_name_last(const struct store_name *name)
{
    return store_name_is_merged(name) ? name->number % NUMBERS : name->number;
}

static bool is_same_run(const struct store_name *a, const struct store_name *b)
{
    return memcmp(a->run_id, b->run_id, sizeof(a->run_id)) == 0;
}

bool store_name_continues(const struct store_name *name, const struct store_name *next)
{
    /* The wall clock drifts against the one that times windows. */
    return is_same_run(name, next) && store_name_last(next) < NUMBERS &&
           store_name_first(next) == store_name_last(name) + 1 && llabs(next->start - name->end) <= SEAM_NS &&
           next->start >= name->start && next->end >= name->end;
}

struct store_name store_name_merge(const struct store_name *first, const struct store_name *last)
{
    struct store_name merged = *first;

    merged.end = last->end;
    if (first->number != last->number)
        merged.number = MERGED + store_name_first(first) * NUMBERS + store_name_last(last);
    return merged;
}

bool store_name_replaces(const struct store_name *merged, const struct store_name *part)
{
    return store_name_is_merged(merged) && merged->number != part->number && is_same_run(merged, part) &&
           store_name_first(merged) <= store_name_first(part) && store_name_last(part) <= store_name_last(merged);
}

int store_name_compare_in_run(const struct store_name *a, const struct store_name *b)
{
    int order = memcmp(a->run_id, b->run_id, sizeof(a->run_id));

    if (!order)
        order = COMPARE(store_name_first(a), store_name_first(b));
    if (!order)
        order = COMPARE(store_name_last(b), store_name_last(a));
    return order ? order : store_name_compare(a, b);
}

void store_name_format(const struct store_name *name, enum store_file file, char text[STORE_NAME_MAX])
{
    const int64_t start_ms = name->start / MILLISECOND;
    const time_t seconds = start_ms / 1000;
    char id[ID_DIGITS + 1] = "";
    char date[sizeof("20260301T120000")] = "";
    struct tm utc;

    if (gmtime_r(&seconds, &utc))
        (void)strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &utc);
    hex_format(id, name->run_id, sizeof(name->run_id));
    (void)snprintf(text, STORE_NAME_MAX, "%s.%03dZ-%s-%06" PRIu64 "-%" PRId64 "ms%s", date, (int)(start_ms % 1000), id,
                   name->number, name->end / MILLISECOND - start_ms, suffixes[file]);
}

int store_name_parse(const char *text, struct store_name *name)
{
    char again[STORE_NAME_MAX];
    char id[ID_DIGITS + 1] = "";
    char *rest;

    if (strlen(text) <= NUMBER_AT)
        return -EINVAL;
    memcpy(id, text + ID_AT, ID_DIGITS);
    name->number = strtoull(text + NUMBER_AT, &rest, 10);
    if (!text_parse_hex(id, name->run_id, sizeof(name->run_id)) || *rest != '-')
        return -EINVAL;

    struct tm utc = {0};
    const char *fraction = strptime(text, "%Y%m%dT%H%M%S.", &utc);
    struct slice digits = slice_of(fraction ? fraction : "");
    uint64_t ms;

    (void)slice_take_digits(&digits, 10, 3, &ms);
    const int64_t start_ms = timegm(&utc) * 1000 + (int64_t)ms;
    const int64_t length_ms = strtoll(rest + 1, NULL, 10);

    if (start_ms < 0 || length_ms < 0 || length_ms > LATEST_MS - start_ms)
        return -EINVAL;
    name->start = start_ms * MILLISECOND;
    name->end = (start_ms + length_ms) * MILLISECOND;
    /* The reading above is lax. Writing the name again is the check. */
    for (enum store_file file = 0; file < STORE_FILE_KINDS; file++) {
        if (!text_ends_with(text, suffixes[file]))
            continue;
        store_name_format(name, file, again);
        return strcmp(text, again) == 0 ? (int)file : -EINVAL;
    }
    return -EINVAL;
}

int store_name_compare(const struct store_name *a, const struct store_name *b)
{
    int order = COMPARE(a->start, b->start);

    if (!order)
        order = memcmp(a->run_id, b->run_id, sizeof(a->run_id));
    if (!order)
        order = COMPARE(a->number, b->number);
    return order ? order : COMPARE(a->end, b->end);
}

static bool stands_for_itself(char c, bool first)
{
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_')
        return true;
    return !first && (c == '.' || c == '-');
}

void store_service_folder(const char *service, char folder[STORE_FOLDER_MAX])
{
    const char *next = *service ? service : "unknown_service";
    size_t length = 0;

    for (; *next && length < FOLDER_PREFIX_MAX; next++) {
        if (stands_for_itself(*next, length == 0))
            folder[length++] = *next;
        else
            length += (size_t)snprintf(folder + length, sizeof("%FF"), "%%%02X", (uint8_t)*next);
    }
    folder[length] = '\0';
    if (*next)
        (void)snprintf(folder + length, STORE_FOLDER_MAX - length, "~%016" PRIx64, hash64(service, strlen(service), 0));
}
