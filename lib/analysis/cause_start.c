/* A slow start: what the application's own code did on `main` before the service was up. */
#include "lib/analysis/cause.h"
#include "lib/analysis/label.h"

#define LEAST_NS 1e9
#define COMPUTING_PART 0.2 /* of the start; on a busy machine any code can take a second */
#define SETTLED_NS 2e9

/* When `main` ended, or began the wait that it is still in; or when it was last seen starting. 0 if it is at work. */
static int64_t end_of_start(const struct ledger_run *run)
{
    if (!run->started || !run->main_stay.end)
        return 0;
    if (run->main_is_starting || (double)run->last_seen - (double)run->main_stay.end >= SETTLED_NS)
        return run->main_stay.end;
    return run->main_waits && (double)run->main_stay.end - (double)run->main_stay.start >= SETTLED_NS
               ? run->main_stay.start
               : 0;
}

/* Under a framework, every stack has the application's `main`, which is not to blame for all of them. */
static bool is_own_time(const struct site *site, const struct ledger_run *run)
{
    const bool is_last_wait = site->place.call == run->main_call && run->main_waits && !run->main_is_starting &&
                              (double)run->last_seen - (double)run->main_stay.end < SETTLED_NS;
    const bool is_framework = site->place.guilty + 1 == site->place.depth && (site->place.traits & IS_STARTING);
    return !is_last_wait && site->place.depth && (!is_framework || site_duration(site) >= LEAST_NS);
}

static bool is_waiting(const struct site *site)
{
    return site->label != wait_labels[WAIT_NONE] && (site->label != wait_labels[WAIT_NATIVE] || site->long_value > 0);
}

static bool comes_after(const struct site *site, const struct site *other)
{
    return !other || site->value < other->value || (site->value == other->value && site > other);
}

static const struct site *next_longest(const struct scene *scene, const struct ledger_run *run,
                                       const struct site *previous)
{
    const struct site *best = NULL;
    FOR_EACH_SITE(site, &scene->ledger->accounts[ACCOUNT_START]) {
        if (site->value >= LEAST_NS && comes_after(site, previous) && site->value > (best ? best->value : 0) &&
            is_own_time(site, run))
            best = site;
    }
    return best;
}

/* The latest JVM whose start is in the period. Only a framework's is known for one if the period has only its end. */
static const struct ledger_run *find_run(const struct ledger *ledger)
{
    const struct ledger_run *found = NULL;
    for (size_t i = 0; i < ledger->slices.count; i++) {
        const struct slice_of_time *slice = &ledger->slices.items[i];
        const struct ledger_run *run = &ledger->runs.items[slice->run];
        if (slice->role == ROLE_PERIOD && slice->is_starting && end_of_start(run) > slice->time.start &&
            (slice->has_framework_start || (double)slice->time.start - (double)run->started < LEAST_NS))
            found = run;
    }
    return found;
}

bool find_slow_start(struct scene *scene, struct cause *cause)
{
    const struct ledger_run *run = find_run(scene->ledger);
    if (!run)
        return false;
    const double length = (double)end_of_start(run) - (double)run->started;
    const struct site *first = NULL;
    bool stands_out = false;
    double own = 0;
    for (const struct site *site = next_longest(scene, run, NULL); site && cause->evidence_count <= SITES_SHOWN;
         site = next_longest(scene, run, site)) {
        stands_out |= is_waiting(site) || site->value >= COMPUTING_PART * length;
        cause_add_site(scene, cause, ACCOUNT_START, site);
        first = first ? first : site;
        own += site->value;
    }
    if (!stands_out)
        return false;
    cause->weight = 1 + (cause->after = cause->lost = scene_share(scene, own));
    cause->when = (struct stretch){run->started > cause->when.start ? run->started : cause->when.start,
                                   end_of_start(run) < cause->when.end ? end_of_start(run) : cause->when.end};
    cause->since = cause->absent_until = run->started;
    const bool goes_on = run->main_is_starting && (double)run->last_seen - (double)run->main_stay.end < SETTLED_NS;
    buffer_printf(&cause->summary, "it %s %s, of which %s went to ", goes_on ? "has so far taken" : "took",
                  label_duration(length).text, label_duration(first->value).text);
    cause_blame(cause, first, NULL);
    return true;
}
