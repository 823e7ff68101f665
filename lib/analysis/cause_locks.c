/* Lock waits and deadlocks. The holder is the cause, and those who wait are its effect. */
#include <math.h>

#include "lib/analysis/cause.h"

#define LEAST_GROWTH 1.5
#define THREAD_SHARE 0.1
#define HEAVY_SHARE 1.0 /* too much, however long it has been so */
#define SEEN_PART 0.2   /* of the waits, that the holders' samples must account for */

bool find_deadlock(struct scene *scene, struct cause *cause)
{
    const struct site *first = NULL;
    FOR_EACH_SITE(site, &scene->ledger->accounts[ACCOUNT_DEADLOCK]) {
        if (site->value <= 0)
            continue;
        buffer_append_text(cause_add_evidence(scene, cause, site), site->label);
        first = first ? first : site;
        cause->after++;
    }
    if (!first)
        return false;
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_DEADLOCK, NULL);
    cause_date(cause, &trend);
    cause->lost = cause->after;
    buffer_printf(&cause->summary, "%.0f threads wait for each other's locks, as in ", cause->after);
    cause_blame(cause, first, NULL);
    return true;
}

static int32_t line_of(const struct site *site)
{
    return site->place.frames[site->place.guilty].line;
}

static bool waits_for_lock(const struct ledger *ledger, const struct site *holder)
{
    FOR_EACH_SITE(site, &ledger->accounts[ACCOUNT_LOCKS]) {
        if (site->place.call == holder->place.call && line_of(site) == line_of(holder) && site->long_value > 0)
            return true;
    }
    return false;
}

/* In a chain of locks, it is the holder who does not wait for another. */
static const struct site *find_holder(const struct ledger *ledger, const struct baseline *baseline)
{
    const struct sites *holders = &ledger->accounts[ACCOUNT_HOLDERS];
    const struct site *best = NULL;
    double most = 0;
    FOR_EACH_SITE(site, holders) {
        double growth = ledger_rate(ledger, site->value);
        growth -= baseline ? baseline_rate(ledger, baseline, ACCOUNT_HOLDERS, site) : 0;
        if (growth > most && waits_for_lock(ledger, site))
            growth /= 20;
        if (growth > most && site->place.depth && (site->place.traits & IS_JAVA)) {
            most = growth;
            best = site;
        }
    }
    return holders->value >= SEEN_PART * ledger->accounts[ACCOUNT_LOCKS].value ? best : NULL;
}

/* 2 if the site is inside a method in which threads wait for a lock, 1 if inside its class, else 0. */
static int kinship(const struct ledger *ledger, const struct site *site)
{
    const struct sites *locks = &ledger->accounts[ACCOUNT_LOCKS];
    int closest = 0;
    FOR_EACH_SITE(waiter, locks) {
        const char *method = place_method(&waiter->place);
        if (waiter->value < locks->value / 100)
            continue;
        if (place_has(&site->place, method))
            return 2;
        for (size_t i = 0; i < site->place.depth; i++)
            closest |= site->place.frames[i].is_own && place_same_class(site->place.frames[i].name, method);
    }
    return closest;
}

/*
 * The agent cannot see who holds a read lock, or an unmounted virtual thread's monitor. But a lock with a queue is
 * held much of the time, and most often by the class that waits for it.
 */
static const struct site *guess_holder(const struct scene *scene, enum account *account)
{
    static const enum account accounts[] = {ACCOUNT_WAITS, ACCOUNT_CODE};
    const double waiting = scene_share(scene, scene->ledger->accounts[ACCOUNT_LOCKS].value);
    const struct site *best = NULL;
    double most = 0;
    for (size_t i = 0; i < COUNT_OF(accounts); i++) {
        FOR_EACH_SITE(site, &scene->ledger->accounts[accounts[i]]) {
            const double share = scene_share(scene, site->value);
            if (share < fmin(waiting, 1) / 10 || !(site->place.traits & IS_OWN))
                continue;
            const double score = fmin(share, 1) * kinship(scene->ledger, site);
            if (score > most) {
                most = score;
                best = site;
                *account = accounts[i];
            }
        }
    }
    return best;
}

/* The frame that took the lock is most likely one of the class in which the others wait. */
static const char *taker_of(const struct scene *scene, const struct site *holder)
{
    for (size_t i = holder->place.guilty; i < holder->place.depth; i++) {
        FOR_EACH_SITE(waiter, &scene->ledger->accounts[ACCOUNT_LOCKS]) {
            if (waiter->value >= scene->ledger->accounts[ACCOUNT_LOCKS].value / 10 && holder->place.frames[i].is_own &&
                place_same_class(holder->place.frames[i].name, place_method(&waiter->place)) &&
                i <= holder->place.guilty + 1)
                return holder->place.frames[i].name;
        }
    }
    return NULL;
}

static bool is_quick(const struct scene *scene, const struct site *holder, double waiting)
{
    double held = sites_value_of_call(&scene->ledger->accounts[ACCOUNT_CODE], holder->place.call);
    FOR_EACH_SITE(site, &scene->ledger->accounts[ACCOUNT_WAITS]) {
        if (site->place.call == holder->place.call)
            held += site->long_value + (site->value - site->long_value) * scene_trust(scene);
    }
    return scene_share(scene, held) < fmin(1, waiting) / 5;
}

static void add_holder(struct scene *scene, struct cause *cause, const struct baseline *baseline)
{
    enum account account = ACCOUNT_HOLDERS;
    scene->holder = find_holder(scene->ledger, baseline);
    if (!scene->holder)
        scene->holder = guess_holder(scene, &account);
    if (!scene->holder)
        return;
    buffer_append_text(&cause->summary,
                       account == ACCOUNT_HOLDERS ? "; the holder is in " : "; the likely holder is in ");
    cause_blame(cause, scene->holder, taker_of(scene, scene->holder));
    cause_add_site(scene, cause, account, scene->holder);
    cause->type = account == ACCOUNT_HOLDERS ? "blame" : account == ACCOUNT_CODE ? "cpu" : "wall";
}

bool find_locks(struct scene *scene, struct cause *cause)
{
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_LOCKS, NULL);
    cause_weigh(cause, &trend);
    if (!scene_is_much(scene, cause->after, THREAD_SHARE))
        return false;
    /* Twice the traffic is twice the threads, each twice as likely to find the lock taken. */
    const double traffic = fmax(1, trends_traffic(&scene->trends, &trend.baseline));
    const bool has_grown = trend.now >= LEAST_GROWTH * trend.before * traffic &&
                           scene_is_much(scene, cause->lost, fmin(HEAVY_SHARE, THREAD_SHARE * traffic * traffic));
    if (!has_grown && cause->after < HEAVY_SHARE)
        return false;
    if (!has_grown)
        cause->weight = cause->lost = cause->after;

    const struct baseline *baseline = has_grown ? &trend.baseline : NULL;
    cause_summarise(cause, 1, "", " threads waited on average");
    add_holder(scene, cause, baseline);
    const size_t causes = cause->evidence_count;
    const struct site *waiter =
        cause_add_sites(scene, cause, (struct site_choice){ACCOUNT_LOCKS, baseline, NULL, SITES_SHOWN});
    for (size_t i = causes; causes && i < cause->evidence_count; i++)
        cause->evidence[i].is_effect = true;
    if (!scene->holder && waiter) {
        buffer_append_text(&cause->summary, "; no holder was seen, and most wait in ");
        cause_blame(cause, waiter, NULL);
    }
    scene->holder_is_quick =
        scene->holder ? is_quick(scene, scene->holder, cause->after) : waiter && 2 * waiter->long_value < waiter->value;
    const double trust = scene->holder_is_quick ? scene_trust(scene) : 1;
    cause->weight *= trust;
    return cause->lost * trust >= THREAD_SHARE;
}
