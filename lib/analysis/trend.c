#include "lib/analysis/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/noise.h"

#define LEAST_GROWTH 1.5
#define LEAST_BASELINE_SECONDS 0.5
#define LEAST_EARLIER_SECONDS 10
#define MOST_EARLIER_SECONDS 900
#define BACKGROUND_BYTES 4096 /* a second: what a JVM allocates with no work to do */
#define OUTLIER 3             /* times the growth of the rest */

enum {
    SUSPECTS = 3,
};

/* Slices from `first` to `last`. */
struct run_of_slices {
    size_t first, last;
};

bool trends_open(struct trends *trends)
{
    trends->values = calloc(trends->ledger->slices.count + 1, sizeof(double));
    trends->squares = calloc(trends->ledger->slices.count + 1, sizeof(double));
    return trends->values && trends->squares;
}

void trends_release(struct trends *trends)
{
    free(trends->values);
    free(trends->squares);
}

void trends_clear(struct trends *trends)
{
    memset(trends->values, 0, trends->ledger->slices.count * sizeof(double));
    memset(trends->squares, 0, trends->ledger->slices.count * sizeof(double));
}

void trends_add(struct trends *trends, enum account account, const struct site *site)
{
    FOR_EACH_ENTRY(entry, &trends->ledger->accounts[account], site) {
        trends->values[entry->slice] += entry->value;
        trends->squares[entry->slice] += entry->squares;
    }
}

bool baseline_has(const struct ledger *ledger, const struct baseline *baseline, size_t slice)
{
    if (!baseline->to)
        return baseline->seconds > 0 && ledger->slices.items[slice].role == ROLE_BEFORE;
    return slice >= baseline->from && slice < baseline->to && !ledger->slices.items[slice].is_starting;
}

double baseline_rate(const struct ledger *ledger, const struct baseline *baseline, enum account account,
                     const struct site *site)
{
    const struct sites *sites = &ledger->accounts[account];
    double value = 0;
    for (size_t i = 0; !site && i < sites->entries.count; i++)
        value += baseline_has(ledger, baseline, sites->entries.items[i].slice) ? sites->entries.items[i].value : 0;
    if (site) {
        FOR_EACH_ENTRY(entry, sites, site)
            value += baseline_has(ledger, baseline, entry->slice) ? entry->value : 0;
    }
    return baseline->seconds > 0 ? value / baseline->seconds : 0;
}

static void compare_with(const struct trends *trends, struct baseline baseline, struct trend *trend)
{
    trend->baseline = baseline;
    trend->before = trend->before_squares = 0;
    for (size_t i = 0; i < trends->ledger->slices.count; i++) {
        if (baseline_has(trends->ledger, &baseline, i)) {
            trend->before += trends->values[i] / baseline.seconds;
            trend->before_squares += trends->squares[i];
        }
    }
}

/* The slices with the largest sum above `level`, among those that end in the period. */
static struct run_of_slices find_high(const struct trends *trends, double level)
{
    struct run_of_slices best = {0};
    double most = -INFINITY;
    double sum = 0;
    size_t first = 0;
    for (size_t i = 0; i < trends->ledger->slices.count; i++) {
        const struct slice_of_time *slice = &trends->ledger->slices.items[i];
        if (trends->has_fixed_baseline && slice->role != ROLE_PERIOD)
            continue;
        first = sum > 0 ? first : i;
        sum = fmax(0, sum) + trends->values[i] - level * slice->seconds;
        if (slice->role == ROLE_PERIOD && sum > most) {
            most = sum;
            best = (struct run_of_slices){first, i};
        }
    }
    return best;
}

/* The slice just before an onset may hold its first seconds, so it is left out if there is enough without it. */
static struct baseline before_slice(const struct ledger *ledger, size_t onset)
{
    struct baseline baseline = {0};
    for (size_t spare = 2; spare-- > 0 && baseline.seconds < (spare ? 1 : 2 * LEAST_EARLIER_SECONDS);) {
        baseline = (struct baseline){.to = onset > spare ? onset - spare : 0};
        for (baseline.from = baseline.to; baseline.from > 0 && baseline.seconds < MOST_EARLIER_SECONDS;) {
            const struct slice_of_time *slice = &ledger->slices.items[--baseline.from];
            if (slice->is_starting)
                continue;
            baseline.seconds += slice->seconds;
            baseline.time =
                (struct stretch){slice->time.start, baseline.time.end ? baseline.time.end : slice->time.end};
        }
    }
    return baseline.seconds >= LEAST_EARLIER_SECONDS ? baseline : (struct baseline){0};
}

static double rate_in(const struct trends *trends, size_t slice)
{
    double seconds = trends->ledger->slices.items[slice].seconds;
    return seconds > 0 ? trends->values[slice] / seconds : 0;
}

/* A first slice that has half as much as the next was high for half of its time. */
static void date(const struct trends *trends, struct run_of_slices high, struct trend *trend)
{
    const struct slice_of_time *slices = trends->ledger->slices.items;
    const struct stretch first = slices[high.first].time;
    const double excess = rate_in(trends, high.first) - trend->before;
    const double full = high.last > high.first ? rate_in(trends, high.first + 1) - trend->before : 0;
    const double low_part = excess > 0 && excess < full ? 1 - excess / full : 0;
    trend->when = (struct stretch){first.start, slices[high.last].time.end};
    trend->low_until = high.first > 0 ? slices[high.first - 1].time.end : 0;
    if (trends->has_fixed_baseline && high.first > 0 && slices[high.first - 1].role != ROLE_PERIOD)
        trend->low_until = 0;
    if (trend->low_until)
        trend->when.start += (int64_t)(low_part * slices[high.first].seconds * 1e9);
}

struct trend trends_find(struct trends *trends)
{
    const struct ledger *ledger = trends->ledger;
    const struct ledger_side *before = &ledger->sides[ROLE_BEFORE];
    struct trend trend = {.when = ledger->sides[ROLE_PERIOD].time};
    for (size_t i = 0; i < ledger->slices.count; i++) {
        if (ledger->slices.items[i].role == ROLE_PERIOD) {
            trend.now += ledger_rate(ledger, trends->values[i]);
            trend.now_squares += trends->squares[i];
        }
    }
    if (before->seconds >= LEAST_BASELINE_SECONDS)
        compare_with(trends, (struct baseline){.seconds = before->seconds, .time = before->time}, &trend);
    if (trend.now <= 0)
        return trend;

    const bool has_grown = trend.now >= LEAST_GROWTH * trend.before;
    struct run_of_slices high = find_high(trends, (trend.now + (has_grown ? trend.before : 0)) / 2);
    struct trend earlier = trend;
    compare_with(trends, before_slice(ledger, high.first), &earlier);
    /* Trouble that builds up began well before it was half as bad as now. */
    if (earlier.baseline.seconds > 0 && trend.now >= 2 * LEAST_GROWTH * earlier.before) {
        double level = earlier.before + fmax(earlier.before, (trend.now - earlier.before) / 10);
        struct run_of_slices wider = find_high(trends, level);
        struct baseline clean = before_slice(ledger, wider.first);
        if (wider.first < high.first && clean.seconds > 0) {
            high.first = wider.first;
            compare_with(trends, clean, &earlier);
        }
    }
    const bool began_before = ledger->slices.items[high.first].role != ROLE_PERIOD;
    if (!trends->has_fixed_baseline && earlier.baseline.seconds > 0 && trend.now >= LEAST_GROWTH * earlier.before &&
        (began_before ? earlier.before < trend.before || !trend.baseline.seconds : !trend.baseline.seconds))
        trend = earlier;
    date(trends, high, &trend);
    return trend;
}

struct trend trend_of(struct trends *trends, enum account account, const struct site *site)
{
    trends_clear(trends);
    if (site) {
        trends_add(trends, account, site);
    } else {
        FOR_EACH_SITE(each, &trends->ledger->accounts[account])
            trends_add(trends, account, each);
    }
    return trends_find(trends);
}

struct trend trend_of_method(struct trends *trends, enum account account, const char *method)
{
    trends_clear(trends);
    FOR_EACH_SITE(site, &trends->ledger->accounts[account]) {
        if (place_has(&site->place, method))
            trends_add(trends, account, site);
    }
    return trends_find(trends);
}

double trend_score(const struct ledger *ledger, const struct trend *trend, double factor)
{
    const double seconds = ledger->sides[ROLE_PERIOD].seconds;
    const struct amount before = {.value = trend->before * trend->baseline.seconds, .squares = trend->before_squares};
    const struct amount now = {.value = trend->now * seconds, .squares = trend->now_squares};
    return noise_score(&(struct observed){before, trend->baseline.seconds, 0},
                       &(struct observed){now, seconds * factor, 0});
}

struct rates {
    double before, now;
};

static int larger_growth_first(const void *left, const void *right)
{
    const struct rates *a = left;
    const struct rates *b = right;
    return COMPARE(b->now - b->before, a->now - a->before);
}

static double growth_of(struct rates rates, double floor)
{
    return (rates.now + floor) / (rates.before + floor);
}

/* More traffic makes all methods allocate more. The few that grew most count only if others bear them out. */
static double common_growth(struct rates *methods, size_t count, double floor)
{
    struct rates rest = {0};
    qsort(methods, count, sizeof(*methods), larger_growth_first);
    for (size_t i = SUSPECTS; i < count; i++)
        rest = (struct rates){rest.before + methods[i].before, rest.now + methods[i].now};
    struct rates all = rest;
    for (size_t i = 0; i < count && i < SUSPECTS; i++) {
        if (growth_of(methods[i], floor) <= OUTLIER * growth_of(rest, floor))
            all = (struct rates){all.before + methods[i].before, all.now + methods[i].now};
    }
    return growth_of(all, floor);
}

double trends_traffic(struct trends *trends, const struct baseline *baseline)
{
    const struct ledger *ledger = trends->ledger;
    if (baseline->seconds <= 0)
        return 1;
    if (trends->traffic > 0 && trends->traffic_of.from == baseline->from && trends->traffic_of.to == baseline->to)
        return trends->traffic;

    const struct sites *sites = &ledger->accounts[ACCOUNT_ALLOCATION];
    struct rates *methods = calloc(sites->list.count + 1, sizeof(*methods));
    struct intern numbers = {0};
    double lightest = INFINITY;
    for (size_t i = 0; methods && i < sites->list.count; i++) {
        const struct site *site = &sites->list.items[i];
        const char *method = place_method(&site->place);
        uint32_t number = intern_add(&numbers, (const void *)&method, sizeof(method));
        struct rates *rates = &methods[number ? number - 1 : 0];
        rates->before += baseline_rate(ledger, baseline, ACCOUNT_ALLOCATION, site);
        rates->now += ledger_rate(ledger, site->value);
    }
    for (size_t i = 0; i < sites->entries.count; i++)
        lightest = fmin(lightest, sites->entries.items[i].squares / sites->entries.items[i].value);
    trends->failed |= !methods || numbers.failed;
    trends->traffic_of = *baseline;
    trends->traffic = 1;
    if (methods && numbers.count)
        trends->traffic = common_growth(methods, numbers.count, BACKGROUND_BYTES + lightest / baseline->seconds);
    free(methods);
    intern_release(&numbers);
    return trends->traffic;
}
