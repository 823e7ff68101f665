/* Causes that hold up the whole JVM: collections, safepoints, the CPU quota and the compiler. */
#include <math.h>

#include "lib/analysis/cause.h"
#include "lib/analysis/label.h"

/* Shares are seconds in each second. */
#define LEAST_GROWTH 1.5
#define PAUSE_SHARE 0.05
#define HEAVY_SHARE 0.1 /* too much, however long it has been so */
#define SLIGHT_SHARE 0.01
#define LONG_PAUSE_NS 0.5e9
#define CROWDED_PAUSE_NS 2e9 /* where the JVM has to wait for the CPUs of the host */
#define NOVEL_GROWTH 4
#define COMPILER_SHARE 0.2
#define FULL_HEAP 0.85
#define STORM_BYTES 50e6 /* a second */

static const struct baseline *baseline_if_grown(const struct trend *trend)
{
    return trend->now >= LEAST_GROWTH * trend->before ? &trend->baseline : NULL;
}

static bool weigh_share(struct scene *scene, struct cause *cause, const struct trend *trend, double least, double heavy)
{
    cause_weigh(cause, trend);
    if (baseline_if_grown(trend) && scene_is_much(scene, cause->lost, least))
        return true;
    if (!scene_is_much(scene, cause->after, heavy))
        return false;
    cause->weight = cause->lost = cause->after;
    return true;
}

/* A pause holds up every thread that has work, and the work that arrives meanwhile. */
static bool find_pauses(struct scene *scene, struct cause *cause, enum account account, const struct trend *trend)
{
    const struct ledger *ledger = scene->ledger;
    const double longest = ledger->accounts[account].largest;
    double longest_before = 0;
    double working = 0;
    double working_before = 0;
    double starting = 0;
    for (size_t i = 0; i < ledger->slices.count; i++) {
        const struct slice_of_time *slice = &ledger->slices.items[i];
        if (baseline_has(ledger, &trend->baseline, i)) {
            longest_before = fmax(longest_before, slice->longest[account]);
            working_before += slice->working_ns / 1e9 / trend->baseline.seconds;
        }
        working += slice->role == ROLE_PERIOD ? scene_share(scene, slice->working_ns) : 0;
        starting += slice->role == ROLE_PERIOD && slice->is_starting ? ledger_rate(ledger, slice->seconds) : 0;
    }
    /* A JVM that starts fills a small heap fast. */
    bool stands_out = weigh_share(scene, cause, trend, (1 + starting) * PAUSE_SHARE, (1 + starting) * HEAVY_SHARE);
    if (longest >= (ledger_is_crowded(ledger) ? CROWDED_PAUSE_NS : LONG_PAUSE_NS) &&
        longest >= NOVEL_GROWTH * longest_before) {
        cause->lost = fmax(cause->lost, scene_share(scene, longest));
        stands_out = true;
    }
    cause->weight = cause->lost *= 1 + fmax(working, working_before);
    cause_summarise(cause, 100, "%", " of the time");
    buffer_printf(&cause->summary, "; the longest was %s", label_duration(longest).text);
    return stands_out;
}

static void blame_asker(struct scene *scene, struct cause *cause, enum trait trait)
{
    const struct site *asker = NULL;
    FOR_EACH_SITE(site, &scene->ledger->accounts[ACCOUNT_ASKERS]) {
        if ((site->place.traits & trait) && site->value > (asker ? asker->value : 0))
            asker = site;
    }
    if (!asker)
        return;
    buffer_append_text(&cause->summary, "; asked for by ");
    cause_blame(cause, asker, NULL);
    cause_add_site(scene, cause, ACCOUNT_ASKERS, asker);
}

static double pauses_of_askers(const struct ledger *ledger)
{
    double ns = 0;
    FOR_EACH_SITE(site, &ledger->accounts[ACCOUNT_ASKERS])
        ns += site->place.traits & IS_COLLECTING ? site->value : 0;
    return ledger->asked_collections > 0 ? ns : 0;
}

static bool is_heap_full(const struct scene *scene)
{
    const struct slice_of_time *last = scene_last_slice(scene);
    const double limit = scene->ledger->runs.items[last->run].heap_limit;
    for (const struct slice_of_time *slice = scene->ledger->slices.items; slice <= last; slice++) {
        if (slice->role == ROLE_PERIOD && limit > 0 && slice->heap_after_gc >= FULL_HEAP * limit)
            return true;
    }
    return false;
}

/* The collector may keep up with a storm of allocation, which costs all the same. */
static bool is_storm(struct scene *scene, const struct trend *pauses, const struct trend *bytes)
{
    return bytes->baseline.seconds > 0 && bytes->now >= STORM_BYTES && pauses->now >= 2 * pauses->before &&
           scene_is_much(scene, pauses->now / 1e9, SLIGHT_SHARE) &&
           bytes->now >= NOVEL_GROWTH * bytes->before * fmax(1, trends_traffic(&scene->trends, &bytes->baseline));
}

bool find_gc(struct scene *scene, struct cause *cause)
{
    const struct ledger *ledger = scene->ledger;
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_GC, NULL);
    const struct trend bytes = trend_of(&scene->trends, ACCOUNT_ALLOCATION, NULL);
    bool stands_out = find_pauses(scene, cause, ACCOUNT_GC, &trend);
    const struct site *site = NULL;
    scene->heap_is_full = is_heap_full(scene);
    if (2 * pauses_of_askers(ledger) > ledger->accounts[ACCOUNT_GC].value) {
        blame_asker(scene, cause, IS_COLLECTING);
        stands_out |= ledger->asked_collections > 2 && scene_is_much(scene, cause->after, 2 * SLIGHT_SHARE);
    } else if (scene->heap_is_full && (site = cause_add_heap_holders(scene, cause))) {
        buffer_append_text(&cause->summary, "; the heap is full of objects from ");
        cause_blame(cause, site, NULL);
        cause->type = "live";
    } else {
        struct site_choice choice = {ACCOUNT_ALLOCATION, baseline_if_grown(&bytes), NULL, 2};
        /* Allocation makes pauses frequent, and is not why a rare one was long. */
        if (cause->after >= SLIGHT_SHARE && (site = cause_add_sites(scene, cause, choice))) {
            buffer_printf(&cause->summary, "; %s a second is allocated, %s by ",
                          label_amount(UNIT_BYTES, bytes.now).text,
                          choice.baseline && bytes.baseline.seconds > 0 ? "and most was added" : "most");
            cause_blame(cause, site, NULL);
        }
        stands_out |= is_storm(scene, &trend, &bytes);
    }
    cause_add_sites(scene, cause, (struct site_choice){ACCOUNT_GC, baseline_if_grown(&trend), NULL, SITES_SHOWN});
    if (ledger->heap_after_gc > 0) {
        const double limit = ledger->runs.items[scene_last_slice(scene)->run].heap_limit;
        struct buffer *text = cause_add_evidence(scene, cause, NULL);
        buffer_printf(text, "The heap held up to %s after a collection",
                      label_amount(UNIT_BYTES, ledger->heap_after_gc).text);
        if (limit > 0)
            buffer_printf(text, ", of %s", label_amount(UNIT_BYTES, limit).text);
    }
    return stands_out;
}

bool find_safepoints(struct scene *scene, struct cause *cause)
{
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_SAFEPOINT, NULL);
    const bool stands_out = find_pauses(scene, cause, ACCOUNT_SAFEPOINT, &trend);
    cause_add_sites(scene, cause,
                    (struct site_choice){ACCOUNT_SAFEPOINT, baseline_if_grown(&trend), NULL, SITES_SHOWN});
    for (size_t i = 0; i < cause->evidence_count && !cause->method; i++) {
        if (cause->evidence[i].site->place.depth) {
            buffer_append_text(&cause->summary, "; delayed by ");
            cause_blame(cause, cause->evidence[i].site, NULL);
        }
    }
    return stands_out;
}

bool find_operations(struct scene *scene, struct cause *cause)
{
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_OPERATION, NULL);
    const bool stands_out = find_pauses(scene, cause, ACCOUNT_OPERATION, &trend);
    blame_asker(scene, cause, IS_DUMPING);
    cause_add_sites(scene, cause,
                    (struct site_choice){ACCOUNT_OPERATION, baseline_if_grown(&trend), NULL, SITES_SHOWN});
    return stands_out;
}

bool find_throttling(struct scene *scene, struct cause *cause)
{
    const struct ledger *ledger = scene->ledger;
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_THROTTLING, NULL);
    const bool stands_out = weigh_share(scene, cause, &trend, PAUSE_SHARE, 2 * HEAVY_SHARE);
    cause_summarise(cause, 1, "", " cores were withheld");
    struct buffer *text = cause_add_evidence(scene, cause, NULL);
    buffer_printf(text, "The cgroup waited for %s; ", label_duration(ledger->accounts[ACCOUNT_THROTTLING].value).text);
    if (ledger->throttled_slices > 0)
        buffer_printf(text, "it used up its CPU quota in %.0f of %.0f slices", ledger->throttled_slices,
                      ledger->cpu_slices);
    else
        buffer_append_text(text, "the CPU quota is that of a group above the container, such as a pod's");
    cause_add_sites(scene, cause, (struct site_choice){ACCOUNT_CODE, NULL, NULL, 1});
    return stands_out;
}

bool find_compilation(struct scene *scene, struct cause *cause)
{
    const struct ledger *ledger = scene->ledger;
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_COMPILER, NULL);
    /* More traffic makes more methods hot. */
    const bool stands_out = weigh_share(scene, cause, &trend, COMPILER_SHARE, INFINITY) &&
                            trends_traffic(&scene->trends, &trend.baseline) < 2;
    cause_summarise(cause, 1, "", " cores");
    buffer_printf(cause_add_evidence(scene, cause, NULL), "The compiler's threads worked for %s",
                  label_duration(ledger->accounts[ACCOUNT_COMPILER].value + ledger->warming_ns).text);
    if (ledger->deoptimizations)
        buffer_printf(cause_add_evidence(scene, cause, NULL), "Deoptimizations: %zu", ledger->deoptimizations);
    if (ledger->code_cache_full)
        buffer_append_text(cause_add_evidence(scene, cause, NULL),
                           "The code cache was full; raise -XX:ReservedCodeCacheSize");
    return stands_out || ledger->code_cache_full;
}
