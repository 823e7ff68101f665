#include "conf/quantity.h"

#include <errno.h>
#include <inttypes.h>

struct unit {
    const char *names; /* with spaces between; the first is the one that we write */
    uint64_t scale;
};

static const struct unit durations[] = {
    {"d day days", 86400000000000},
    {"h hr hrs hour hours", 3600000000000},
    {"min m mins minute minutes", 60000000000},
    {"s sec secs second seconds", 1000000000},
    {"ms msec millis millisecond milliseconds", 1000000},
    {"us \u00b5s \u03bcs usec micros microsecond microseconds", 1000},
    {"ns nanos nanosecond nanoseconds", 1},
    {0},
};

/* Powers of 1024 however they are spelt, as in the JVM's own options. */
static const struct unit sizes[] = {
    {"TiB t ti tb", 1ULL << 40}, {"GiB g gi gb", 1 << 30}, {"MiB m mi mb", 1 << 20},
    {"KiB k ki kb", 1 << 10},    {"B byte bytes", 1},      {0},
};

static const struct unit rates[] = {{"/s /sec /second hz", 1}, {0}};
static const struct unit shares[] = {{"% percent", 10000}, {0}};
static const struct unit no_units[] = {{0}};

static const struct unit *const units_of[] = {
    [QUANTITY_DURATION] = durations, [QUANTITY_SIZE] = sizes,      [QUANTITY_RATE] = rates,
    [QUANTITY_SHARE] = shares,       [QUANTITY_NUMBER] = no_units,
};

/* A smaller bare size could as well mean megabytes. */
static const uint64_t least_bare_size = 65536;

/* The number digits / divisor. */
struct decimal {
    uint64_t digits;
    uint64_t divisor;
};

static int take_decimal(struct slice *text, struct decimal *number)
{
    bool after_point = false;
    bool any_digit = false;

    *number = (struct decimal){0, 1};
    for (; text->length > 0; *text = slice_after(*text, 1)) {
        char c = text->at[0];

        if (c == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (!ascii_is_digit(c))
            break;
        any_digit = true;
        if (__builtin_mul_overflow(number->digits, 10, &number->digits) ||
            __builtin_add_overflow(number->digits, c - '0', &number->digits) ||
            (after_point && __builtin_mul_overflow(number->divisor, 10, &number->divisor)))
            return -ERANGE;
    }
    return any_digit ? 0 : -EINVAL;
}

/* Returns the unit's scale, or 0 if it is none of @units. */
static uint64_t take_unit(struct slice *text, const struct unit *units)
{
    struct slice typed = {text->at, slice_find(*text, "0123456789")};
    char buffer[16];
    struct textbuf name = textbuf_in(buffer, sizeof(buffer));

    *text = slice_after(*text, typed.length);
    typed = slice_trim(typed);
    if (slice_take_prefix(&typed, "/"))
        textbuf_add_char(&name, '/');
    textbuf_add(&name, slice_trim(typed));
    for (; units->names; units++)
        if (slice_word_index((struct slice){buffer, name.length}, units->names) >= 0)
            return units->scale;
    return 0;
}

static int add_scaled(uint64_t *total, struct decimal number, uint64_t scale)
{
    unsigned __int128 product = (unsigned __int128)number.digits * scale;
    unsigned __int128 sum = *total + (product / number.divisor);

    /* 1.1GiB may lose part of a byte, but 1.5/s may not become 1/s, nor anything become 0. */
    bool too_fine = product % number.divisor != 0 && (scale == 1 || product < number.divisor);
    if (sum > UINT64_MAX || too_fine)
        return -ERANGE;
    *total = (uint64_t)sum;
    return 0;
}

static bool needs_no_unit(enum quantity_kind kind, struct decimal number)
{
    if (number.digits == 0)
        return true;
    return number.divisor == 1 &&
           (kind == QUANTITY_NUMBER || (kind == QUANTITY_SIZE && number.digits >= least_bare_size));
}

int quantity_parse(enum quantity_kind kind, struct slice text, uint64_t *value)
{
    uint64_t total = 0;
    uint64_t last_scale = 0;

    text = slice_trim(text);
    do {
        struct decimal number;
        int error = take_decimal(&text, &number);

        if (error)
            return error;
        if (text.length == 0 && last_scale == 0) {
            if (!needs_no_unit(kind, number))
                return -EDOM;
            total = number.digits;
            break;
        }
        uint64_t scale = take_unit(&text, units_of[kind]);
        if (scale == 0 || (last_scale != 0 && (kind != QUANTITY_DURATION || scale >= last_scale)))
            return -EINVAL;
        error = add_scaled(&total, number, scale);
        if (error)
            return error;
        last_scale = scale;
    } while (text.length > 0);
    *value = total;
    return 0;
}

static void format_share(uint64_t millionths, struct textbuf *out)
{
    uint64_t fraction = millionths % shares->scale;
    int digits = 4;

    textbuf_format(out, "%" PRIu64, millionths / shares->scale);
    for (; fraction != 0 && fraction % 10 == 0; fraction /= 10)
        digits--;
    if (fraction != 0)
        textbuf_format(out, ".%0*" PRIu64, digits, fraction);
    textbuf_add_char(out, '%');
}

void quantity_format(enum quantity_kind kind, uint64_t value, struct textbuf *out)
{
    const struct unit *unit = units_of[kind];

    if (value == 0 || kind == QUANTITY_NUMBER) {
        textbuf_format(out, "%" PRIu64, value);
    } else if (kind == QUANTITY_SHARE) {
        format_share(value, out);
    } else {
        /* One day reads better as 24h. */
        while (value % unit->scale != 0 || (unit == durations && value == unit->scale))
            unit++;
        struct slice names = slice_of(unit->names);
        textbuf_format(out, "%" PRIu64, value / unit->scale);
        textbuf_add(out, slice_take(&names, " "));
    }
}
