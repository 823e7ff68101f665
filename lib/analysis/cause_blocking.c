/* Threads that are held in calls: for a reply, asleep, or in a queue for what other threads have. */
#include <math.h>
#include <stdlib.h>

#include "lib/analysis/cause.h"

/* Shares are threads on average. */
#define SITE_SHARE 0.02
#define THREAD_SHARE 0.1
#define RARE_SHARE 0.05 /* is enough for slow requests */
#define HOLDER_SHARE 0.5
#define CROWD_SHARE 3.5
#define CALL_GROWTH 2
#define NOVEL_GROWTH 4
#define LEAST_SCORE 4
#define NEW_TRAFFIC 3      /* beyond this growth, work that was not there before is to be expected */
#define COMPUTING_PART 0.1 /* of a site's wall time, in CPU time */
#define SLOW_NS 0.95e9
#define STUCK_NS 5e9

/* What a thread of a lower rank does may be what those of a higher one wait for. */
enum rank {
    RANK_HELD,   /* by something outside the JVM, or by the clock */
    RANK_PARKED, /* until another thread says so */
    RANK_POOL,
};

struct wait {
    const struct site *site;
    struct trend trend;
    enum rank rank;
    double lost; /* 0 unless it stands out */
    double sure; /* the part of that which the host does not account for */
    double weight;
    bool is_slow, may_hold, is_shown;
};

typedef ARRAY(struct wait) waits;

static enum rank rank_of(const struct site *site)
{
    if (site->label != wait_labels[WAIT_PARKED] || (site->place.traits & IS_REMOTE))
        return RANK_HELD;
    return site->place.traits & IS_POOL ? RANK_POOL : RANK_PARKED;
}

/* A thread's own loop is a frame or two deep, and work goes deeper. */
static bool is_loop(const struct site *site)
{
    size_t own = 0;
    for (size_t i = 0; i < site->place.depth; i++)
        own += site->place.frames[i].is_own;
    return own <= 2 && !(site->place.traits & (IS_SERVING | IS_POOL));
}

/* That `main` worked while it started the service does not make its waiting news. */
static bool used_to_work(const struct ledger *ledger, const struct wait *wait)
{
    const char *pool = ledger_pool_of(ledger, wait->site->thread);
    const bool is_main = pool && pool == ledger_pool_of(ledger, "main");
    FOR_EACH_SITE(site, &ledger->accounts[ACCOUNT_WORKERS]) {
        if (site->label != pool)
            continue;
        FOR_EACH_ENTRY(entry, &ledger->accounts[ACCOUNT_WORKERS], site) {
            if (baseline_has(ledger, &wait->trend.baseline, entry->slice) &&
                !(is_main && ledger->slices.items[entry->slice].is_starting))
                return true;
        }
    }
    return false;
}

/* Whether the request's handler, which is the site's outermost frame, was at work in the baseline too. */
static bool was_served(const struct ledger *ledger, const struct wait *wait)
{
    static const enum account accounts[] = {ACCOUNT_WAITS, ACCOUNT_CODE, ACCOUNT_ALLOCATION};
    const struct place *place = &wait->site->place;
    for (size_t i = 0; i < COUNT_OF(accounts) && place->depth; i++) {
        FOR_EACH_SITE(site, &ledger->accounts[accounts[i]]) {
            if (place_has(&site->place, place->frames[place->depth - 1].name) &&
                baseline_rate(ledger, &wait->trend.baseline, accounts[i], site) > 0)
                return true;
        }
    }
    return false;
}

/* Return: the threads beyond those that the traffic accounts for, or 0 if that is no real change. */
static double growth_of(struct scene *scene, const struct wait *wait)
{
    const struct site *site = wait->site;
    const struct trend *trend = &wait->trend;
    const bool serves = site->place.traits & IS_SERVING;
    const bool is_native = site->label == wait_labels[WAIT_NATIVE] || site->label == wait_labels[WAIT_STALLED];
    if (trend->baseline.seconds <= 0 || trend->now <= trend->before)
        return 0;
    /* Clients that wait for each answer send less when the answers are slow. */
    double traffic = trends_traffic(&scene->trends, &trend->baseline);
    traffic = serves && traffic < 0.5 ? 2 * traffic : fmax(1, traffic);
    if (trend->now < (serves || is_native ? CALL_GROWTH : NOVEL_GROWTH) * trend->before * traffic ||
        (!site->long_value && trend_score(scene->ledger, trend, traffic) < LEAST_SCORE))
        return 0;
    if (trend->before <= 0 && !wait->is_slow &&
        (traffic >= NEW_TRAFFIC || (serves && !was_served(scene->ledger, wait))))
        return 0;
    /* Outside a request, most waiting is for something to do. It counts where it stopped a thread's work. */
    if (!serves && (!is_native || trend->baseline.to || !(site->place.traits & IS_OWN)) &&
        !used_to_work(scene->ledger, wait))
        return 0;
    return (trend->now - trend->before * traffic) / 1e9;
}

/* Return: the threads that are held for too long, however long it has been so. */
static double stuck_in(const struct scene *scene, const struct wait *wait)
{
    const struct site *site = wait->site;
    const double share = scene_share(scene, site->long_value);
    if (wait->rank == RANK_POOL && wait->trend.now >= 1e9)
        return wait->trend.now / 1e9;
    if (!wait->is_slow)
        return 0;
    if (site->place.traits & IS_SERVING)
        return share;
    if (!(site->place.traits & IS_OWN) || wait->rank != RANK_HELD || site->label == wait_labels[WAIT_ASLEEP])
        return 0;
    const bool is_crowd = share >= CROWD_SHARE && site_duration(site) >= fmin(STUCK_NS, 0.8 * site->long_value / share);
    return wait->trend.baseline.seconds <= 0 || (is_crowd && !is_loop(site)) ? share : 0;
}

static bool pins_carriers(const struct scene *scene, const struct site *site)
{
    return (site->place.traits & IS_PINNED) && scene_carrierless(scene) > 0;
}

/* Few long waits hurt someone each; many short ones may be just the work. */
static void judge(struct scene *scene, struct wait *wait)
{
    const struct site *site = wait->site;
    const bool serves = site->place.traits & IS_SERVING;
    wait->is_slow = site_duration(site) >= SLOW_NS && scene_share(scene, site->long_value) >= RARE_SHARE;
    const double growth = growth_of(scene, wait);
    wait->lost = growth > 0 ? growth : stuck_in(scene, wait);
    wait->lost = wait->lost >= SITE_SHARE ? wait->lost : 0;

    const double long_part = wait->is_slow || 2 * site->long_value > site->value
                                 ? fmin(wait->lost, scene_share(scene, site->long_value))
                                 : 0;
    const double short_part = (wait->lost - long_part) * scene_trust(scene);
    wait->sure = long_part + short_part;
    wait->weight = long_part + short_part * (wait->trend.before > 0 || !serves ? 0.3 : 0.03);
    wait->weight *= (serves ? 1 : 0.5) * (growth > 0 || wait->trend.baseline.seconds <= 0 ? 1 : 0.5);
    if (wait->lost >= HOLDER_SHARE && pins_carriers(scene, site))
        wait->weight += scene_carrierless(scene) + scene_share(scene, scene->ledger->accounts[ACCOUNT_WAITS].value);
    const bool has_risen = wait->trend.baseline.seconds > 0 && wait->trend.now >= 1.5 * wait->trend.before;
    wait->may_hold = wait->trend.now >= HOLDER_SHARE * 1e9 &&
                     (wait->lost > 0 || serves || (has_risen && used_to_work(scene->ledger, wait)));
}

static bool is_candidate(struct scene *scene, const struct site *site)
{
    const double share = scene_share(scene, site->value);
    if (share < SITE_SHARE || ((site->place.traits & IS_QUEUE) && is_loop(site)))
        return false;
    if (site->label == wait_labels[WAIT_NATIVE] &&
        sites_value_of_call(&scene->ledger->accounts[ACCOUNT_CODE], site->place.call) > COMPUTING_PART * site->value)
        return false;
    if (!scene->holder || scene->holder->place.call != site->place.call)
        return true;
    /* One thread at a time holds a lock. If it is one of many that are stuck, the lock is not why. */
    const bool is_held_up =
        rank_of(site) == RANK_POOL || share > fmax(2, scene_share(scene, scene->ledger->accounts[ACCOUNT_LOCKS].value));
    scene->holder_is_held_up |= is_held_up;
    return is_held_up;
}

static int heavier_first(const void *left, const void *right)
{
    return COMPARE(((const struct wait *)right)->weight, ((const struct wait *)left)->weight);
}

static bool share_a_class(const struct site *site, const struct site *other)
{
    return place_same_class(place_method(&site->place), place_method(&other->place));
}

/* A pool or a future has no owner to ask. But those that it waits for are held in something else meanwhile. */
static struct wait *find_peer(const waits *all, const struct wait *queue)
{
    struct wait *best = NULL;
    double most = 0;
    for (struct wait *wait = all->items; wait && wait < all->items + all->count; wait++) {
        const bool is_kin = share_a_class(wait->site, queue->site);
        const bool is_task = !(wait->site->place.traits & IS_SERVING);
        /* With no time to compare with, only kinship tells a busy worker from a thread that always waits. */
        const bool may_hold =
            wait->may_hold || (is_kin && wait->trend.now >= HOLDER_SHARE * 1e9 && !is_loop(queue->site));
        if (wait == queue || wait->is_shown || !may_hold)
            continue;
        /* A request waits for a task, a task for a pool, and a pool for whoever has its connections. */
        if (queue->rank == RANK_POOL ? wait->rank == RANK_POOL : !is_task && !(is_kin && wait->rank == RANK_HELD))
            continue;
        double score =
            wait->trend.now * (is_kin ? 3 : 1) * (wait->lost > 0 ? 3 : 1) * (wait->rank == RANK_HELD ? 3 : 1);
        if (score > most) {
            most = score;
            best = wait;
        }
    }
    return best;
}

static void show(struct scene *scene, struct cause *cause, struct wait *wait, bool is_effect)
{
    if (cause->evidence_count >= EVIDENCE_MAX)
        return;
    cause_add_site(scene, cause, ACCOUNT_WAITS, wait->site);
    cause->evidence[cause->evidence_count - 1].is_effect = is_effect;
    wait->is_shown = true;
}

/* Follows the heaviest wait to its root, and shows that first. Return: the root. */
static struct wait *show_chain(struct scene *scene, struct cause *cause, waits *all)
{
    struct wait *chain[SITES_SHOWN] = {all->items};
    size_t count = 1;
    for (struct wait *peer; count < COUNT_OF(chain) && chain[count - 1]->rank != RANK_HELD; chain[count++] = peer) {
        chain[count - 1]->is_shown = true;
        if (!(peer = find_peer(all, chain[count - 1])))
            break;
    }
    struct wait *root = chain[count - 1];
    for (size_t i = count; i-- > 0;)
        show(scene, cause, chain[i], i + 1 < count);
    /* Others that queue behind it are effects too, also where they are fewer than those that they wait for. */
    root->is_shown = false;
    for (size_t i = 0; i < all->count && cause->evidence_count <= SITES_SHOWN; i++) {
        struct wait *wait = &all->items[i];
        if (!wait->is_shown && wait->lost > 0 && wait->rank != RANK_HELD && find_peer(all, wait) == root)
            show(scene, cause, wait, true);
    }
    root->is_shown = true;
    return root;
}

static void summarise(struct scene *scene, struct cause *cause, const waits *all, const struct wait *root)
{
    const struct baseline *baseline = &all->items[0].trend.baseline;
    cause_weigh(cause, &all->items[0].trend);
    cause->before = baseline->seconds > 0 ? 0 : NAN;
    cause->after = cause->lost = cause->weight = 0;
    for (const struct wait *wait = all->items; wait && wait < all->items + all->count; wait++) {
        if (wait->lost <= 0 && !wait->is_shown)
            continue;
        cause->before += baseline_rate(scene->ledger, baseline, ACCOUNT_WAITS, wait->site) / 1e9;
        cause->after += wait->trend.now / 1e9;
        cause->lost += wait->lost;
        cause->weight += wait->weight;
    }
    if (root->trend.low_until && root->trend.when.start < cause->since)
        cause_date(cause, &root->trend);
    cause_summarise(cause, 1, "", " threads were held on average");
    buffer_append_text(&cause->summary, root == all->items ? "; most in " : "; most queue behind ");
    cause_blame(cause, root->site, scene_waiter(scene, root->site));
    scene->waits_are_short = !root->is_slow && 2 * root->site->long_value < root->site->value;
    if (!scene->waits_are_short)
        buffer_printf(&cause->summary, ", for %s at a time", scene_duration(scene, root->site).text);
    scene->pins_carriers = pins_carriers(scene, root->site);
    if (scene->pins_carriers)
        buffer_append_text(&cause->summary, "; it keeps its carrier thread meanwhile");
    if (root->rank == RANK_POOL)
        buffer_append_text(cause_add_evidence(scene, cause, NULL),
                           "No thread was seen to wait while it had what these queue for. It may be in use by "
                           "running code, or may never have been given back.");
}

bool find_blocking(struct scene *scene, struct cause *cause)
{
    waits all = {0};
    double lost = 0;
    bool has_slow_requests = false;
    FOR_EACH_SITE(site, &scene->ledger->accounts[ACCOUNT_WAITS]) {
        if (!is_candidate(scene, site))
            continue;
        struct wait *wait = array_push(&all);
        scene->trends.failed |= !wait;
        if (!wait)
            break;
        *wait =
            (struct wait){.site = site, .trend = trend_of(&scene->trends, ACCOUNT_WAITS, site), .rank = rank_of(site)};
        judge(scene, wait);
        lost += wait->sure;
        has_slow_requests |= wait->lost > 0 && wait->is_slow && (site->place.traits & IS_SERVING);
    }
    const bool stands_out = all.count && scene_is_much(scene, lost, has_slow_requests ? RARE_SHARE : THREAD_SHARE);
    if (stands_out) {
        qsort(all.items, all.count, sizeof(*all.items), heavier_first);
        const struct wait *root = show_chain(scene, cause, &all);
        for (size_t i = 0, more = 0; i < all.count && more < SITES_SHOWN - 1; i++) {
            if (!all.items[i].is_shown && all.items[i].lost > fmin(THREAD_SHARE, all.items[0].lost / 10)) {
                show(scene, cause, &all.items[i], false);
                more++;
            }
        }
        summarise(scene, cause, &all, root);
        scene->only_queues = root->rank != RANK_HELD || root->site->label == wait_labels[WAIT_STALLED];
    }
    free(all.items);
    return stands_out;
}
