#include "cli/common/times.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "conf/quantity.h"

static const int64_t second = (int64_t)NS_PER_S;
static const char not_a_time[] = "it is not a time; write it as 10m (ago), 03:12 or 2026-03-01T03:12:00+01:00";

struct moment {
    struct tm fields;
    int64_t fraction;
    bool has_zone;
    int zone_seconds;
};

static bool take_digits(struct slice *text, size_t least, size_t most, int *number)
{
    uint64_t value;
    const size_t count = slice_take_digits(text, 10, most, &value);

    *number = (int)value;
    return count >= least;
}

static bool take_date(struct slice *text, struct tm *fields)
{
    if (!take_digits(text, 4, 4, &fields->tm_year) || !slice_take_prefix(text, "-") ||
        !take_digits(text, 1, 2, &fields->tm_mon) || !slice_take_prefix(text, "-") ||
        !take_digits(text, 1, 2, &fields->tm_mday))
        return false;
    fields->tm_year -= 1900;
    fields->tm_mon--;
    return true;
}

static bool take_clock(struct slice *text, struct moment *moment)
{
    struct tm *fields = &moment->fields;
    int digit = 0;

    if (!take_digits(text, 1, 2, &fields->tm_hour) || !slice_take_prefix(text, ":") ||
        !take_digits(text, 2, 2, &fields->tm_min))
        return false;
    if (!slice_take_prefix(text, ":"))
        return true;
    if (!take_digits(text, 2, 2, &fields->tm_sec))
        return false;
    if (slice_take_prefix(text, ".") || slice_take_prefix(text, ","))
        for (int64_t scale = second / 10; take_digits(text, 1, 1, &digit); scale /= 10)
            moment->fraction += digit * scale;
    return true;
}

static bool read_zone(struct slice text, struct moment *moment)
{
    int hours = 0;
    int minutes = 0;

    text = slice_trim(text);
    moment->has_zone = text.length > 0;
    if (text.length == 0 || slice_is(text, "Z") || slice_is(text, "UTC") || slice_is(text, "GMT"))
        return true;

    int sign = slice_take_prefix(&text, "-") ? -1 : 1;
    if ((sign > 0 && !slice_take_prefix(&text, "+")) || !take_digits(&text, 2, 2, &hours))
        return false;
    if ((slice_take_prefix(&text, ":") || text.length > 0) && !take_digits(&text, 2, 2, &minutes))
        return false;
    moment->zone_seconds = sign * ((hours * 3600) + (minutes * 60));
    return text.length == 0 && hours <= 18 && minutes < 60;
}

/* libc turns 30 February into a day of March, and a skipped hour into the next. */
static bool is_unchanged(const struct tm *before, const struct tm *after)
{
    return before->tm_mon == after->tm_mon && before->tm_mday == after->tm_mday && before->tm_hour == after->tm_hour &&
           before->tm_min == after->tm_min && before->tm_sec == after->tm_sec;
}

static const char *from_seconds(int64_t seconds, int64_t fraction, int64_t *time)
{
    if (seconds < -86400 || seconds >= INT64_MAX / second)
        return "it is out of range; write a time from 1970 to 2261";
    *time = seconds < 0 ? 0 : (seconds * second) + fraction;
    return NULL;
}

static const char *resolve(const struct moment *moment, int64_t *time)
{
    struct tm fields = moment->fields;
    time_t seconds = timegm(&fields) - moment->zone_seconds;
    bool found = moment->has_zone;

    if (!is_unchanged(&moment->fields, &fields))
        return "there is no such date or time; write it as YEAR-MONTH-DAY HOUR:MINUTE";
    for (int summer = 0; summer <= 1 && !moment->has_zone; summer++) {
        fields = moment->fields;
        fields.tm_isdst = summer;

        time_t local = mktime(&fields);
        if (!is_unchanged(&moment->fields, &fields))
            continue;
        if (found && local != seconds)
            return "the clocks went back, so that time came twice; add its zone, as in +01:00";
        found = true;
        seconds = local;
    }
    if (!found)
        return "the clocks went forward and skipped that time; add a zone, as in +01:00";
    return from_seconds(seconds, moment->fraction, time);
}

/* Gives a time of day the last date on which it was not after @now. */
static void choose_date(struct moment *moment, int64_t now)
{
    time_t seconds = (now / second) + moment->zone_seconds;
    struct tm today = {0};

    tzset();
    (moment->has_zone ? gmtime_r : localtime_r)(&seconds, &today);

    struct tm day = moment->fields;
    day.tm_year = today.tm_year;
    day.tm_mon = today.tm_mon;
    day.tm_mday = today.tm_mday;
    if (timegm(&day) > timegm(&today)) {
        day.tm_mday--;
        timegm(&day);
    }
    moment->fields.tm_year = day.tm_year;
    moment->fields.tm_mon = day.tm_mon;
    moment->fields.tm_mday = day.tm_mday;
}

static const char *parse_moment(struct slice text, int64_t now, int64_t *time)
{
    struct moment moment = {0};
    struct slice after_date = text;
    bool has_date = take_date(&after_date, &moment.fields);
    bool has_clock = !has_date || slice_take_prefix(&after_date, "T") || slice_take_prefix(&after_date, " ");

    text = has_date ? after_date : text;
    if ((has_clock && !take_clock(&text, &moment)) || !read_zone(text, &moment))
        return not_a_time;
    if (!has_date)
        choose_date(&moment, now);
    return resolve(&moment, time);
}

const char *cli_parse_time(const char *text, int64_t now, int64_t *time)
{
    struct slice whole = slice_trim(slice_of(text));
    struct slice rest = whole;
    uint64_t amount = 0;

    if (slice_take_prefix(&rest, "@")) {
        if (quantity_parse(QUANTITY_NUMBER, rest, &amount) != 0 || amount > INT64_MAX)
            return "write whole seconds since 1970 after the @";
        return from_seconds((int64_t)amount, 0, time);
    }
    slice_take_prefix(&rest, "-");
    if (rest.length > 4 && slice_is(slice_after(rest, rest.length - 4), " ago"))
        rest.length -= 4;

    int error = slice_is(whole, "now") ? 0 : quantity_parse(QUANTITY_DURATION, rest, &amount);
    if (error == -EDOM)
        return "a number with no unit is ambiguous; write it as 10m (ago), or @SECONDS since 1970";
    if (error)
        return parse_moment(whole, now, time);
    *time = amount < (uint64_t)now ? now - (int64_t)amount : 0;
    return NULL;
}

static int read_time(const struct cli_arguments *args, const char *name, int64_t now, int64_t *time)
{
    const char *text = cli_value(args, name);
    const char *why = text ? cli_parse_time(text, now, time) : NULL;

    return why ? cli_misuse(args->command, "--%s %s: %s", name, text, why) : CLI_OK;
}

int cli_named_period(const struct cli_arguments *args, const char *from, const char *to, int64_t *since, int64_t *until)
{
    int64_t now = (int64_t)clock_ns(CLOCK_REALTIME);

    if (read_time(args, from, now, since) != CLI_OK || read_time(args, to, now, until) != CLI_OK)
        return CLI_USAGE;
    if (cli_value(args, from) && cli_value(args, to) && *since > *until)
        return cli_misuse(args->command, "--%s %s is later than --%s %s; swap them, or give dates", from,
                          cli_value(args, from), to, cli_value(args, to));
    return CLI_OK;
}

int cli_period(const struct cli_arguments *args, int64_t *since, int64_t *until)
{
    return cli_named_period(args, "since", "until", since, until);
}
