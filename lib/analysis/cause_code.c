/* Methods that use more CPU time, or make more exceptions, than the traffic accounts for. */
#include <math.h>
#include <stdlib.h>

#include "lib/analysis/cause.h"
#include "lib/analysis/label.h"
#include "lib/analysis/noise.h"

#define RISK 0.01
#define LEAST_GROWTH 1.25
#define GROWTH_OF_WHOLE 1.5
#define NEW_TRAFFIC 3 /* beyond this growth, work that was not there before is to be expected */
#define CORE_SHARE 0.1
#define LEAST_CORE_SHARE 0.02
#define CODE_PART 0.25 /* of all Java code's CPU time, where that is under CORE_SHARE */
#define EXCEPTION_GROWTH 4
#define LEAST_EXCEPTIONS 20
#define LEAST_EXCEPTION_RATE 1
#define STORM_RATE 1000 /* too many, however long it has been so */
#define EXCEPTION_SECONDS 20e-6

enum {
    SUSPECTS = 64,
};

struct suspect {
    const char *method;
    double value; /* of the sites that have it */
    struct trend trend;
    double excess; /* for each second */
};

struct suspects {
    struct intern numbers;
    ARRAY(struct suspect) list; /* the largest first */
};

static int larger_first(const void *left, const void *right)
{
    return COMPARE(((const struct suspect *)right)->value, ((const struct suspect *)left)->value);
}

/* Each of the application's frames, so that a new caller of many small methods is found too. */
static void list_suspects(struct scene *scene, enum account account, struct suspects *suspects)
{
    FOR_EACH_SITE(site, &scene->ledger->accounts[account]) {
        for (size_t i = site->place.guilty; i < site->place.depth && site->value > 0; i++) {
            const char *method = site->place.frames[i].name;
            uint32_t number = intern_add(&suspects->numbers, (const void *)&method, sizeof(method));
            if (!number || (number > suspects->list.count && !array_push(&suspects->list))) {
                scene->trends.failed = true;
                return;
            }
            suspects->list.items[number - 1].method = method;
            suspects->list.items[number - 1].value += site->value;
        }
    }
    if (suspects->list.count)
        qsort(suspects->list.items, suspects->list.count, sizeof(struct suspect), larger_first);
}

/* Callers grow with the guilty method, so the one nearest to the leaf that has most of the excess gets the blame. */
static const struct suspect *convict(struct scene *scene, struct cause *cause, enum account account,
                                     const struct suspects *suspects)
{
    const size_t count = suspects->list.count < SUSPECTS ? suspects->list.count : SUSPECTS;
    const struct suspect *worst = NULL;
    for (size_t i = 0; i < count; i++)
        worst = suspects->list.items[i].excess > (worst ? worst->excess : 0) ? &suspects->list.items[i] : worst;
    if (!worst)
        return NULL;
    const struct baseline *baseline =
        worst->trend.now > LEAST_GROWTH * worst->trend.before ? &worst->trend.baseline : NULL;
    const struct site *site =
        cause_add_sites(scene, cause, (struct site_choice){account, baseline, worst->method, SITES_SHOWN});
    for (size_t frame = 0; site && frame < site->place.depth; frame++) {
        for (const struct suspect *suspect = suspects->list.items; suspect < suspects->list.items + count; suspect++) {
            if (suspect->method == site->place.frames[frame].name && suspect->excess >= 0.8 * worst->excess) {
                cause_blame(cause, site, suspect->method);
                return suspect;
            }
        }
    }
    return NULL;
}

static void release_suspects(struct suspects *suspects)
{
    intern_release(&suspects->numbers);
    free(suspects->list.items);
}

/* A busy machine moves CPU time or the time spent runnable, but only more work raises both. */
static bool all_grew(const struct ledger *ledger, const struct baseline *baseline, double cpu_growth)
{
    double before = 0;
    double now = 0;
    for (size_t i = 0; i < ledger->slices.count; i++) {
        const struct slice_of_time *slice = &ledger->slices.items[i];
        before += baseline_has(ledger, baseline, i) ? slice->running_ns / baseline->seconds : 0;
        now += slice->role == ROLE_PERIOD ? ledger_rate(ledger, slice->running_ns) : 0;
    }
    return cpu_growth >= GROWTH_OF_WHOLE && now >= GROWTH_OF_WHOLE * before;
}

static double cpu_excess(struct scene *scene, const struct trend *trend, size_t rivals)
{
    const struct ledger *ledger = scene->ledger;
    if (trend->baseline.seconds <= 0 || trend->now < LEAST_GROWTH * trend->before)
        return 0;
    const double all_before = baseline_rate(ledger, &trend->baseline, ACCOUNT_CODE, NULL);
    const double all_now = ledger_rate(ledger, ledger->accounts[ACCOUNT_CODE].value);
    const double traffic = fmax(1, trends_traffic(&scene->trends, &trend->baseline));
    /* The traffic is an estimate, so the more it grew, the wider the margin. */
    double factor = traffic * fmin(traffic, GROWTH_OF_WHOLE);
    if (traffic >= NEW_TRAFFIC && all_now < factor * fmax(all_before, LEAST_CORE_SHARE * 1e9 / 2))
        return 0;
    if (trend->before > 0 && !all_grew(ledger, &trend->baseline, all_now / all_before)) {
        if (all_before <= trend->before)
            return 0;
        factor = fmax(factor, (all_now - trend->now) / (all_before - trend->before));
    }
    /* A release that only renamed a method has made nothing slower. */
    const bool is_other_run =
        trend->baseline.to && ledger->slices.items[trend->baseline.to - 1].run != scene_last_slice(scene)->run;
    const double excess = trend->now - factor * trend->before;
    const double score = trend_score(ledger, trend, factor);
    if (trend->now < LEAST_GROWTH * factor * trend->before || score < 0 ||
        noise_chance(score) * (double)rivals > RISK || (is_other_run && all_now - all_before < excess / 2))
        return 0;
    return excess;
}

bool find_hot_code(struct scene *scene, struct cause *cause)
{
    const struct sites *code = &scene->ledger->accounts[ACCOUNT_CODE];
    const double least = fmin(CORE_SHARE, fmax(LEAST_CORE_SHARE, CODE_PART * scene_share(scene, code->value)));
    struct suspects suspects = {0};
    list_suspects(scene, ACCOUNT_CODE, &suspects);
    for (size_t i = 0; i < suspects.list.count && i < SUSPECTS; i++) {
        struct suspect *suspect = &suspects.list.items[i];
        if (scene_share(scene, suspect->value) < least / 2)
            break;
        suspect->trend = trend_of_method(&scene->trends, ACCOUNT_CODE, suspect->method);
        suspect->excess = cpu_excess(scene, &suspect->trend, suspects.list.count);
    }
    const struct suspect *guilty = convict(scene, cause, ACCOUNT_CODE, &suspects);
    if (guilty) {
        cause_weigh(cause, &guilty->trend);
        cause->weight = cause->lost = guilty->excess / 1e9;
        buffer_append_text(&cause->summary, " used ");
        cause_summarise(cause, 1, "", " cores");
        FOR_EACH_SITE(site, code) {
            if ((site->place.traits & IS_THROWING) && place_has(&site->place, guilty->method))
                scene->throwing_share += site->value / guilty->value;
        }
    }
    release_suspects(&suspects);
    return guilty && scene_is_much(scene, cause->lost, least);
}

static double exception_excess(struct scene *scene, const struct trend *trend)
{
    if (trend->baseline.seconds > 0) {
        const double traffic = fmax(1, trends_traffic(&scene->trends, &trend->baseline));
        if (trend->now >= EXCEPTION_GROWTH * traffic * trend->before && (trend->before > 0 || traffic < NEW_TRAFFIC))
            return trend->now - traffic * trend->before;
    }
    return trend->now >= STORM_RATE ? trend->now : 0;
}

bool find_exceptions(struct scene *scene, struct cause *cause)
{
    struct suspects suspects = {0};
    list_suspects(scene, ACCOUNT_EXCEPTIONS, &suspects);
    for (size_t i = 0; i < suspects.list.count && i < SUSPECTS; i++) {
        struct suspect *suspect = &suspects.list.items[i];
        if (suspect->value < LEAST_EXCEPTIONS || ledger_rate(scene->ledger, suspect->value) < LEAST_EXCEPTION_RATE)
            break;
        suspect->trend = trend_of_method(&scene->trends, ACCOUNT_EXCEPTIONS, suspect->method);
        suspect->excess = exception_excess(scene, &suspect->trend);
    }
    const struct suspect *guilty = convict(scene, cause, ACCOUNT_EXCEPTIONS, &suspects);
    if (guilty) {
        cause_date(cause, &guilty->trend);
        cause->against = guilty->trend.baseline.time;
        cause->weight = fmin(CORE_SHARE, LEAST_CORE_SHARE + guilty->excess * EXCEPTION_SECONDS);
        buffer_printf(&cause->summary, " made %s a second", label_amount(UNIT_COUNT, guilty->trend.now).text);
        if (guilty->trend.baseline.seconds > 0)
            buffer_printf(&cause->summary, ", against %.*f before", guilty->trend.before < 10, guilty->trend.before);
    }
    release_suspects(&suspects);
    return guilty != NULL;
}
