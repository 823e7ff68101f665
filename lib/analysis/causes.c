#include "lib/analysis/causes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "lib/analysis/label.h"

#define FAILURE_WEIGHT 1e9
#define CRIPPLING_SHARE 0.25 /* of the time in pauses, beyond which everything else is slow too */
#define DELAYING_SHARE 0.05  /* beyond which they lengthen short waits */
#define BUSY_SHARE 0.5       /* of a core or a thread, which can be what a queue waits for */
#define SPAN_SHARE 0.01
#define COMPUTING_PART 0.1
#define NO_CAUSE CAUSE_KINDS

static const struct {
    const char *name, *title, *type;
    cause_finder *find;
} kinds[CAUSE_KINDS] = {
    [CAUSE_OUT_OF_MEMORY] = {"out_of_memory", "Out of memory", "live", find_lack_of_memory},
    [CAUSE_DEADLOCK] = {"deadlock", "Deadlock", "wall", find_deadlock},
    [CAUSE_GC] = {"gc", "GC pauses", "alloc", find_gc},
    [CAUSE_SAFEPOINT] = {"safepoint", "Time to safepoint", "cpu", find_safepoints},
    [CAUSE_OPERATION] = {"vm_operation", "Other JVM pauses", "wall", find_operations},
    [CAUSE_THROTTLING] = {"throttling", "CPU throttling", "cpu", find_throttling},
    [CAUSE_LOCK] = {"lock", "Lock waits", "wall", find_locks},
    [CAUSE_BLOCKING] = {"blocking", "Blocking", "wall", find_blocking},
    [CAUSE_COMPILATION] = {"compilation", "Compilation", "cpu", find_compilation},
    [CAUSE_HOT_CODE] = {"hot_code", "Hotter code", "cpu", find_hot_code},
    [CAUSE_EXCEPTIONS] = {"exceptions", "Exceptions", "exceptions", find_exceptions},
    [CAUSE_HEAP_LEAK] = {"heap_leak", "Heap leak", "live", find_heap_leak},
    [CAUSE_NATIVE_LEAK] = {"native_leak", "Native memory leak", "native", find_native_leak},
    [CAUSE_THREAD_LEAK] = {"thread_leak", "Thread leak", "wall", find_thread_leak},
    [CAUSE_SLOW_START] = {"slow_start", "Slow start", "wall", find_slow_start},
};

struct inquiry {
    struct question question;
    struct ledger ledger;
};

/* The causes by kind, and which explains which. */
struct verdict {
    struct scene scene;
    struct cause causes[CAUSE_KINDS];
    bool stands_out[CAUSE_KINDS];
    enum cause_kind root[CAUSE_KINDS]; /* itself, unless it is a symptom */
};

/* A span has nothing to be set against, so each account in which it spent time is a cause. */
static bool find_in_span(struct scene *scene, struct cause *cause)
{
    static const struct {
        enum account account;
        const char *spent;
    } shares[CAUSE_KINDS] = {
        [CAUSE_GC] = {ACCOUNT_GC, "of pauses fell in this time"},
        [CAUSE_SAFEPOINT] = {ACCOUNT_SAFEPOINT, "went to stopping threads in this time"},
        [CAUSE_OPERATION] = {ACCOUNT_OPERATION, "of pauses fell in this time"},
        [CAUSE_LOCK] = {ACCOUNT_LOCKS, "of waiting"},
        [CAUSE_BLOCKING] = {ACCOUNT_WAITS, "in these calls"},
        [CAUSE_HOT_CODE] = {ACCOUNT_CODE, "of CPU time"},
    };
    const struct ledger *ledger = scene->ledger;
    const enum account account = shares[cause->kind].account;
    double ns = 0;
    if (!shares[cause->kind].spent)
        return false;
    FOR_EACH_SITE(site, &ledger->accounts[account]) {
        const bool computes =
            site->label == wait_labels[WAIT_NATIVE] &&
            sites_value_of_call(&ledger->accounts[ACCOUNT_CODE], site->place.call) > COMPUTING_PART * site->value;
        ns += computes ? 0 : site->value;
    }
    const struct site *first = cause_add_sites(scene, cause, (struct site_choice){account, NULL, NULL, SITES_SHOWN});
    cause->title = account == ACCOUNT_CODE ? "Running code" : cause->title;
    cause->weight = cause->after = cause->lost = scene_share(scene, ns);
    buffer_printf(&cause->summary, "%s %s", label_duration(ns).text, shares[cause->kind].spent);
    if (first && first->place.depth) {
        buffer_append_text(&cause->summary, ", most in ");
        cause_blame(cause, first, NULL);
    }
    return cause->lost >= SPAN_SHARE;
}

/* If both stand out, and `symptom` is not yet explained, it becomes a symptom of `cause` or of what explains that. */
static void explain_by(struct verdict *verdict, enum cause_kind symptom, enum cause_kind cause)
{
    const enum cause_kind root = verdict->root[cause];
    if (!verdict->stands_out[symptom] || !verdict->stands_out[cause] || verdict->root[symptom] != symptom)
        return;
    for (enum cause_kind kind = 0; kind < CAUSE_KINDS; kind++)
        verdict->root[kind] = verdict->root[kind] == symptom ? root : verdict->root[kind];
}

static bool shows(const struct verdict *verdict, enum cause_kind kind, enum cause_kind other)
{
    const struct site *site = verdict->causes[kind].evidence[0].site;
    const char *method = verdict->causes[other].method;
    return site && method && place_has(&site->place, method);
}

static void link_memory(struct verdict *verdict)
{
    static const enum cause_kind slowed[] = {CAUSE_SAFEPOINT,   CAUSE_THROTTLING, CAUSE_LOCK,      CAUSE_BLOCKING,
                                             CAUSE_COMPILATION, CAUSE_HOT_CODE,   CAUSE_EXCEPTIONS};
    static const enum cause_kind filling[] = {CAUSE_HEAP_LEAK, CAUSE_NATIVE_LEAK, CAUSE_THREAD_LEAK, CAUSE_GC};
    const double crippling = verdict->scene.heap_is_full ? DELAYING_SHARE : CRIPPLING_SHARE;
    for (size_t i = 0; i < COUNT_OF(filling); i++)
        explain_by(verdict, filling[i], CAUSE_OUT_OF_MEMORY);
    if (verdict->scene.heap_is_full)
        explain_by(verdict, CAUSE_GC, CAUSE_HEAP_LEAK);
    for (size_t i = 0; i < COUNT_OF(slowed) && verdict->causes[CAUSE_GC].after >= crippling; i++)
        explain_by(verdict, slowed[i], CAUSE_GC);
    if (shows(verdict, CAUSE_GC, CAUSE_HOT_CODE))
        explain_by(verdict, CAUSE_HOT_CODE, CAUSE_GC);
    if (verdict->scene.heap_is_full && verdict->scene.only_queues)
        explain_by(verdict, CAUSE_BLOCKING, CAUSE_GC);
    if (shows(verdict, CAUSE_NATIVE_LEAK, CAUSE_THREAD_LEAK))
        explain_by(verdict, CAUSE_NATIVE_LEAK, CAUSE_THREAD_LEAK);
}

/* A wait ends only once its thread runs again, so what keeps threads from running lengthens every short one. */
static void link_delays(struct verdict *verdict)
{
    static const enum cause_kind delayers[] = {CAUSE_GC, CAUSE_SAFEPOINT, CAUSE_OPERATION, CAUSE_THROTTLING,
                                               CAUSE_HOT_CODE};
    if (scene_carrierless(&verdict->scene) > 0 && !verdict->scene.pins_carriers) {
        explain_by(verdict, CAUSE_LOCK, CAUSE_HOT_CODE);
        explain_by(verdict, CAUSE_BLOCKING, CAUSE_HOT_CODE);
    }
    for (size_t i = 0; i < COUNT_OF(delayers); i++) {
        if (delayers[i] == CAUSE_HOT_CODE ? !scene_is_starved(&verdict->scene)
                                          : verdict->causes[delayers[i]].after < DELAYING_SHARE)
            continue;
        if (verdict->scene.holder_is_quick)
            explain_by(verdict, CAUSE_LOCK, delayers[i]);
        /* A little delay does not explain much waiting. */
        if (verdict->scene.waits_are_short &&
            verdict->causes[CAUSE_BLOCKING].weight < 3 * verdict->causes[delayers[i]].weight)
            explain_by(verdict, CAUSE_BLOCKING, delayers[i]);
    }
}

static void link_symptoms(struct verdict *verdict)
{
    const struct scene *scene = &verdict->scene;
    const struct cause *causes = verdict->causes;
    link_memory(verdict);
    explain_by(verdict, CAUSE_LOCK, CAUSE_DEADLOCK);
    if (shows(verdict, CAUSE_BLOCKING, CAUSE_DEADLOCK))
        explain_by(verdict, CAUSE_BLOCKING, CAUSE_DEADLOCK);
    if (scene->holder_is_held_up || (scene->pins_carriers && scene->holder_is_quick))
        explain_by(verdict, CAUSE_LOCK, CAUSE_BLOCKING);
    if (scene->holder && shows(verdict, CAUSE_LOCK, CAUSE_HOT_CODE))
        explain_by(verdict, CAUSE_HOT_CODE, CAUSE_LOCK);
    if (scene->throwing_share >= BUSY_SHARE / 2)
        explain_by(verdict, CAUSE_HOT_CODE, CAUSE_EXCEPTIONS);
    if (shows(verdict, CAUSE_SAFEPOINT, CAUSE_HOT_CODE) && causes[CAUSE_SAFEPOINT].after >= DELAYING_SHARE)
        explain_by(verdict, CAUSE_HOT_CODE, CAUSE_SAFEPOINT);
    link_delays(verdict);
    if (scene->only_queues && causes[CAUSE_LOCK].lost >= BUSY_SHARE)
        explain_by(verdict, CAUSE_BLOCKING, CAUSE_LOCK);
    if (scene->only_queues && causes[CAUSE_HOT_CODE].lost >= BUSY_SHARE)
        explain_by(verdict, CAUSE_BLOCKING, CAUSE_HOT_CODE);
    /* New work that uses up the quota is the reason for the throttling. */
    if (causes[CAUSE_HOT_CODE].lost >= BUSY_SHARE * scene_share(scene, scene->ledger->accounts[ACCOUNT_CODE].value))
        explain_by(verdict, CAUSE_THROTTLING, CAUSE_HOT_CODE);
    /* Calls that time out throw, and a pool whose threads are held starts more. */
    for (enum cause_kind kind = CAUSE_LOCK; kind <= CAUSE_BLOCKING; kind++) {
        for (size_t i = 0; i < causes[kind].evidence_count; i++) {
            const struct site *site = causes[kind].evidence[i].site;
            if (site && causes[CAUSE_EXCEPTIONS].method && place_has(&site->place, causes[CAUSE_EXCEPTIONS].method))
                explain_by(verdict, CAUSE_EXCEPTIONS, kind);
        }
        if (causes[kind].lost >= 10)
            explain_by(verdict, CAUSE_THREAD_LEAK, kind);
    }
}

/* A cause weighs as much as the gravest of its symptoms. */
static double weight_of(const struct verdict *verdict, enum cause_kind root)
{
    double weight = root <= CAUSE_DEADLOCK ? FAILURE_WEIGHT * (2 - root) : 0;
    for (enum cause_kind kind = 0; kind < CAUSE_KINDS; kind++) {
        if (verdict->root[kind] == root)
            weight = fmax(weight, verdict->causes[kind].weight);
    }
    return weight;
}

/* Takes out the gravest that is left: among the causes, or with a `root` among its symptoms. */
static enum cause_kind take_gravest(struct verdict *verdict, enum cause_kind root)
{
    enum cause_kind best = NO_CAUSE;
    double most = -1;
    for (enum cause_kind kind = 0; kind < CAUSE_KINDS; kind++) {
        if (!verdict->stands_out[kind] || verdict->root[kind] != (root == NO_CAUSE ? kind : root))
            continue;
        const double weight = root == NO_CAUSE ? weight_of(verdict, kind) : verdict->causes[kind].weight;
        if (best == NO_CAUSE || weight > most) {
            best = kind;
            most = weight;
        }
    }
    if (best != NO_CAUSE)
        verdict->stands_out[best] = false;
    return best;
}

/* Return: whether any of its text is missing. */
static bool has_failed(const struct cause *cause)
{
    bool failed = cause->summary.failed;
    for (size_t i = 0; i < cause->evidence_count; i++)
        failed |= cause->evidence[i].text.failed;
    return failed;
}

static void release_cause(struct cause *cause)
{
    buffer_release(&cause->summary);
    for (size_t i = 0; i < cause->evidence_count; i++)
        buffer_release(&cause->evidence[i].text);
}

static bool find_all(struct verdict *verdict)
{
    const struct ledger *ledger = verdict->scene.ledger;
    bool failed = false;
    for (enum cause_kind kind = 0; kind < CAUSE_KINDS; kind++) {
        struct cause *cause = &verdict->causes[kind];
        *cause = (struct cause){
            .kind = kind,
            .name = kinds[kind].name,
            .title = kinds[kind].title,
            .type = kinds[kind].type,
            .when = ledger->sides[ROLE_PERIOD].time,
            .before = ledger->sides[ROLE_BEFORE].seconds > 0 ? 0 : NAN,
            .growth = NAN,
            .seconds_left = NAN,
        };
        verdict->root[kind] = kind;
        verdict->stands_out[kind] = (ledger->of_span ? find_in_span : kinds[kind].find)(&verdict->scene, cause);
        failed |= has_failed(cause);
        if (!verdict->stands_out[kind]) {
            release_cause(cause);
            *cause = (struct cause){0};
        }
    }
    return !failed && !verdict->scene.trends.failed;
}

int inquiry_causes(struct inquiry *inquiry, struct causes *causes)
{
    const struct ledger *ledger = &inquiry->ledger;
    struct verdict verdict = {
        .scene = {.ledger = ledger,
                  .trends = {.ledger = ledger, .has_fixed_baseline = inquiry->question.has_fixed_baseline}}};
    causes->count = 0;
    if (ledger->failed || ledger->sides[ROLE_PERIOD].seconds <= 0)
        return ledger->failed ? -ENOMEM : 0;
    const bool is_whole = trends_open(&verdict.scene.trends) && find_all(&verdict);
    if (is_whole && !ledger->of_span)
        link_symptoms(&verdict);
    for (enum cause_kind root; (root = take_gravest(&verdict, NO_CAUSE)) != NO_CAUSE;) {
        causes->list[causes->count++] = verdict.causes[root];
        for (enum cause_kind kind; (kind = take_gravest(&verdict, root)) != NO_CAUSE;) {
            verdict.causes[kind].symptom_of = kinds[root].name;
            causes->list[causes->count++] = verdict.causes[kind];
        }
    }
    trends_release(&verdict.scene.trends);
    buffer_release(&verdict.scene.spare.text);
    return is_whole ? 0 : -ENOMEM;
}

void causes_release(struct causes *causes)
{
    while (causes->count)
        release_cause(&causes->list[--causes->count]);
}

struct inquiry *inquiry_new(const struct question *question)
{
    struct inquiry *inquiry = calloc(1, sizeof(*inquiry));
    if (inquiry)
        *inquiry = (struct inquiry){*question, {.of_span = question->of_span}};
    return inquiry;
}

int inquiry_add(void *context, struct window *window)
{
    struct inquiry *inquiry = context;
    const struct question *question = &inquiry->question;
    if (question->period.end && window->start >= question->period.end)
        return 0;
    if (window->end > question->period.start)
        return ledger_add(&inquiry->ledger, window, ROLE_PERIOD);
    const bool is_before = window->end > question->before && !question->has_fixed_baseline;
    return ledger_add(&inquiry->ledger, window, is_before ? ROLE_BEFORE : ROLE_EARLIER);
}

int inquiry_add_baseline(void *context, struct window *window)
{
    return ledger_add(&((struct inquiry *)context)->ledger, window, ROLE_BEFORE);
}

struct ledger *inquiry_ledger(struct inquiry *inquiry)
{
    return &inquiry->ledger;
}

void inquiry_free(struct inquiry *inquiry)
{
    if (inquiry)
        ledger_release(&inquiry->ledger);
    free(inquiry);
}
