#include "agent/sources/events/text/log_line.h"

#include <string.h>

#include "base/clock.h"

/* Over eleven days, or a petabyte. Sums of a few thousand such cannot overflow. */
#define LARGEST_AMOUNT (INT64_C(1) << 50)

bool log_starts(struct slice text, const char *prefix)
{
    return slice_take_prefix(&text, prefix);
}

static bool skip_past(struct slice *text, const char *part)
{
    const char *found = text->length ? memmem(text->at, text->length, part, strlen(part)) : NULL;

    if (found)
        *text = slice_after(*text, (size_t)(found - text->at) + strlen(part));
    return found != NULL;
}

bool log_contains(struct slice text, const char *part)
{
    return skip_past(&text, part);
}

void log_copy(char out[LOG_NAME_SIZE], struct slice text)
{
    const size_t length = text.length < LOG_NAME_SIZE ? text.length : LOG_NAME_SIZE - 1;

    if (length)
        memcpy(out, text.at, length);
    out[length] = '\0';
}

static bool take_whole(struct slice *text, int64_t *number)
{
    uint64_t value;
    const bool any = slice_take_digits(text, 10, SIZE_MAX, &value) > 0;

    *number = (int64_t)value;
    return any && value <= INT64_MAX && !(text->length && ascii_is_digit(text->at[0]));
}

struct unit {
    const char *name;
    int64_t worth;
};

/* A number and one of `units`. The JVM prints in the user's locale, so a fraction may follow a comma. */
static bool take_amount(struct slice *text, const struct unit *units, int64_t *amount)
{
    struct slice fraction = {text->at, 0};
    int64_t whole;

    if (!take_whole(text, &whole))
        return false;
    if (slice_take_prefix(text, ".") || slice_take_prefix(text, ",")) {
        for (fraction.at = text->at; text->length && ascii_is_digit(text->at[0]); fraction.length++)
            *text = slice_after(*text, 1);
    }
    (void)slice_take_prefix(text, " ");
    while (units->name && !slice_take_prefix(text, units->name))
        units++;
    if (!units->name || whole > LARGEST_AMOUNT / units->worth)
        return false;

    int64_t worth = units->worth;

    *amount = whole * worth;
    for (size_t i = 0; i < fraction.length; i++) {
        worth /= 10;
        *amount += (fraction.at[i] - '0') * worth;
    }
    return true;
}

static const struct unit times[] = {{"ns", 1}, {"ms", NS_PER_MS}, {"s", NS_PER_S}, {NULL, 0}};
static const struct unit sizes[] = {{"B", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}, {NULL, 0}};

bool log_line_split(struct slice line, struct log_line *out)
{
    int64_t time;

    if (!slice_take_prefix(&line, "[") || !take_whole(&line, &time) || !slice_take_prefix(&line, "ns") ||
        !skip_past(&line, "]["))
        return false;

    const size_t end = slice_find(line, "]");

    if (end == line.length)
        return false;
    out->time = (uint64_t)time;
    out->tags = slice_trim((struct slice){line.at, end});
    out->text = slice_trim(slice_after(line, end + 1));
    return true;
}

uint64_t log_line_dropped(struct slice text)
{
    int64_t count;

    return take_whole(&text, &count) && log_starts(text, " messages dropped") ? (uint64_t)count : 0;
}

struct slice log_line_unloaded(struct slice text)
{
    if (!slice_take_prefix(&text, "unloading class "))
        return slice_of("");
    return (struct slice){text.at, slice_find(text, " ")};
}

static bool time_after(struct slice text, const char *label, int64_t *time)
{
    return skip_past(&text, label) && take_amount(&text, times, time);
}

bool log_line_safepoint(struct slice text, struct safepoint *safepoint)
{
    bool whole = false;

    if (slice_take_prefix(&text, "Safepoint \"")) {
        log_copy(safepoint->operation, (struct slice){text.at, slice_find(text, "\"")});
        whole = time_after(text, "Reaching safepoint: ", &safepoint->time_to_safepoint) &&
                time_after(text, "Total: ", &safepoint->pause);
    } else if (slice_take_prefix(&text, "Entering safepoint region: ")) {
        log_copy(safepoint->operation, text);
    } else if (log_starts(text, "Total time for which")) {
        whole = time_after(text, "were stopped: ", &safepoint->pause) &&
                time_after(text, "threads took: ", &safepoint->time_to_safepoint);
    }
    if (whole && safepoint->time_to_safepoint > safepoint->pause)
        safepoint->time_to_safepoint = safepoint->pause;
    return whole;
}

struct slice log_take_remark(struct slice *rest)
{
    size_t depth = 1;

    if (!skip_past(rest, "("))
        return slice_of("");
    for (size_t i = 0; i < rest->length; i++) {
        if (rest->at[i] == '(') {
            depth++;
        } else if (rest->at[i] == ')' && --depth == 0) {
            const struct slice remark = {rest->at, i};

            *rest = slice_after(*rest, i + 1);
            return remark;
        }
    }
    return slice_of("");
}

static struct slice last_word(struct slice text)
{
    size_t start = text.length;

    while (start > 0 && text.at[start - 1] != ' ')
        start--;
    return slice_after(text, start);
}

static struct slice without_last_word(struct slice text)
{
    return slice_trim((struct slice){text.at, text.length - last_word(text).length});
}

/* "24M->12M(48M)", or from ZGC "24M(50%)->12M(25%)". */
static bool parse_sizes(struct slice word, struct gc_line *out)
{
    int64_t before;
    int64_t after;

    if (!take_amount(&word, sizes, &before) || !skip_past(&word, "->") || !take_amount(&word, sizes, &after))
        return false;
    out->before = before;
    out->after.used = after;
    if (slice_take_prefix(&word, "("))
        (void)take_amount(&word, sizes, &out->after.committed);
    return true;
}

bool log_line_gc(struct slice text, struct gc_line *out)
{
    struct slice word;
    int64_t id;

    if (!slice_take_prefix(&text, "GC(") || !take_whole(&text, &id) || id > INT32_MAX ||
        !slice_take_prefix(&text, ") "))
        return false;
    *out = (struct gc_line){.id = (uint32_t)id, .before = UNKNOWN, .after = {UNKNOWN, UNKNOWN}, .duration = UNKNOWN};
    word = last_word(text);
    if (take_amount(&word, times, &out->duration))
        text = without_last_word(text);
    if (parse_sizes(last_word(text), out))
        text = without_last_word(text);
    out->title = text;
    out->remarks[0] = log_take_remark(&text);
    out->remarks[1] = log_take_remark(&text);
    return true;
}
