#include "lib/analysis/causes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/hot_code.h"
#include "lib/analysis/label.h"
#include "lib/window/merge.h"

/* What it takes to stand out. Shares are seconds in each second. */
#define LEAST_SECONDS 0.25
#define LEAST_GROWTH 1.5
#define PAUSE_SHARE 0.05
#define LONG_PAUSE_NS 0.5e9
#define THREAD_SHARE 0.1
#define COMPILER_SHARE 0.2
#define CODE_PART 0.25 /* of all Java code's CPU time, where that is under THREAD_SHARE */
#define SITE_SHARE 0.02
#define NATIVE_GROWTH 2
#define NOVEL_GROWTH 4
#define SPAN_SHARE 0.01
#define COMPUTING_PART 0.1 /* of a site's wall time, in CPU time */

enum {
    SITES_SHOWN = 3,
};

struct periods {
    const struct ledger *before, *now;
};

static double rate_of(const struct ledger *ledger, double value)
{
    return ledger->code.seconds > 0 ? value / ledger->code.seconds : 0;
}

static double share_of(const struct ledger *ledger, double ns)
{
    return rate_of(ledger, ns) / 1e9;
}

static bool has_before(const struct periods *periods)
{
    return periods->before->code.seconds > 0;
}

static bool is_much(const struct periods *periods, double growth, double least)
{
    return growth >= least && growth * periods->now->code.seconds >= LEAST_SECONDS;
}

/* Sets the cause's figures. Return: whether they stand out. */
static bool weigh(const struct periods *periods, struct cause *cause, double before_ns, double now_ns, double least)
{
    cause->before = share_of(periods->before, before_ns);
    cause->after = share_of(periods->now, now_ns);
    cause->lost = fmax(0, cause->after - cause->before);
    return is_much(periods, cause->lost, least) && cause->after >= LEAST_GROWTH * cause->before;
}

static bool weigh_account(const struct periods *periods, struct cause *cause, enum account account, double least)
{
    return weigh(periods, cause, periods->before->accounts[account].value, periods->now->accounts[account].value,
                 least);
}

static void summarise(const struct periods *periods, struct cause *cause, double scale, const char *unit,
                      const char *of)
{
    buffer_printf(&cause->summary, "%.*f%s%s", scale > 1 ? 1 : 2, scale * cause->after, unit, of);
    if (has_before(periods))
        buffer_printf(&cause->summary, ", against %.*f%s before", scale > 1 ? 1 : 2, scale * cause->before, unit);
}

static struct buffer *add_evidence(struct cause *cause, const struct site *site)
{
    struct evidence *evidence = &cause->evidence[cause->evidence_count++];
    evidence->site = site;
    return &evidence->text;
}

/* In the account's unit, each second. 0 for a site that is no cause. */
static double site_growth(const struct periods *periods, enum account account, const struct site *site)
{
    double now = rate_of(periods->now, site->value);
    double before = rate_of(periods->before, sites_value(&periods->before->accounts[account], site));
    if (account == ACCOUNT_NATIVE && (now < NATIVE_GROWTH * before || sites_value(&periods->now->accounts[ACCOUNT_CODE],
                                                                                  site) > COMPUTING_PART * site->value))
        return 0;
    if (periods->now->of_span)
        return now;
    /* Most waiting is for something to do, so it counts only where it is new, in threads that used to work. */
    if (account == ACCOUNT_WAITING &&
        (!ledger_has_worker(periods->before, site->thread) || now < NOVEL_GROWTH * before))
        return 0;
    bool is_slight = (account == ACCOUNT_NATIVE || account == ACCOUNT_WAITING) && now - before < SITE_SHARE * 1e9;
    return is_slight ? 0 : fmax(0, now - before);
}

static void describe_site(struct buffer *out, enum account account, const struct site *site)
{
    static const struct {
        const char *verb, *counted, *thread;
    } words[ACCOUNT_COUNT] = {
        [ACCOUNT_GC] = {"in pauses of the kind", "pause", ""},
        [ACCOUNT_SAFEPOINT] = {"to stop all threads for", "safepoint", "delayed by"},
        [ACCOUNT_OPERATION] = {"in", "pause", ""},
        [ACCOUNT_LOCKS] = {"waiting for a lock", NULL, "as on"},
        [ACCOUNT_HOLDERS] = {"that others waited while this held a lock", NULL, "as on"},
        [ACCOUNT_NATIVE] = {"blocked in native code", NULL, "as on"},
        [ACCOUNT_WAITING] = {"asleep or waiting", NULL, "as on"},
        [ACCOUNT_CODE] = {"of CPU time", NULL, "as on"},
        [ACCOUNT_ALLOCATION] = {"allocated as", NULL, "as on"},
    };
    bool needs_label = words[account].counted || account == ACCOUNT_ALLOCATION;
    buffer_printf(out, "%s %s",
                  label_amount(account == ACCOUNT_ALLOCATION ? UNIT_BYTES : UNIT_NANOSECONDS, site->value).text,
                  words[account].verb);
    if (*site->label || needs_label)
        buffer_printf(out, "%s %s", needs_label ? "" : " of class", *site->label ? site->label : "[unknown]");
    if (words[account].counted)
        buffer_printf(out, ": %.0f %s%s, of %s at most", site->count, words[account].counted,
                      site->count > 1 ? "s" : "", label_duration(site->largest).text);
    if (*site->thread)
        buffer_printf(out, ", %s thread \"%s\"", words[account].thread, site->thread);
}

/* Adds up to `most` of the sites that grew the most, and none that is small beside the first. */
static void add_sites(const struct periods *periods, struct cause *cause, enum account account, size_t most)
{
    const struct sites *sites = &periods->now->accounts[account];
    struct {
        const struct site *site;
        double growth;
    } best[SITES_SHOWN + 1] = {0};
    for (size_t i = 0; i < sites->list.count; i++) {
        double growth = site_growth(periods, account, &sites->list.items[i]);
        size_t place = most;
        for (; place > 0 && growth > best[place - 1].growth; place--)
            best[place] = best[place - 1];
        best[place].site = &sites->list.items[i];
        best[place].growth = growth;
    }
    for (size_t i = 0; i < most && best[i].site && best[i].growth > best[0].growth / 10; i++)
        describe_site(add_evidence(cause, best[i].site), account, best[i].site);
}

/* A pause holds up every thread that has work, and the work that arrives meanwhile. */
static bool find_pauses(const struct periods *periods, struct cause *cause, enum account account)
{
    double longest = periods->now->accounts[account].largest;
    bool stands_out = weigh_account(periods, cause, account, PAUSE_SHARE);
    if (longest >= LONG_PAUSE_NS && longest >= NOVEL_GROWTH * periods->before->accounts[account].largest) {
        cause->lost = fmax(cause->lost, share_of(periods->now, longest));
        stands_out = true;
    }
    cause->lost *= 1 + fmax(share_of(periods->now, periods->now->working_ns),
                            share_of(periods->before, periods->before->working_ns));
    summarise(periods, cause, 100, "%", " of the time");
    buffer_printf(&cause->summary, "; the longest was %s", label_duration(longest).text);
    add_sites(periods, cause, account, SITES_SHOWN);
    return stands_out;
}

static bool find_gc(const struct periods *periods, struct cause *cause)
{
    const struct ledger *now = periods->now;
    bool stands_out = find_pauses(periods, cause, ACCOUNT_GC);
    if (now->heap_after_gc) {
        struct buffer *text = add_evidence(cause, NULL);
        buffer_printf(text, "The heap held up to %s after a collection",
                      label_amount(UNIT_BYTES, (double)now->heap_after_gc).text);
        if (now->heap_limit)
            buffer_printf(text, ", of %s", label_amount(UNIT_BYTES, (double)now->heap_limit).text);
    }
    add_sites(periods, cause, ACCOUNT_ALLOCATION, 2);
    return stands_out;
}

static bool find_safepoints(const struct periods *periods, struct cause *cause)
{
    return find_pauses(periods, cause, ACCOUNT_SAFEPOINT);
}

static bool find_operations(const struct periods *periods, struct cause *cause)
{
    return find_pauses(periods, cause, ACCOUNT_OPERATION);
}

struct throttled {
    double ns, slices, throttled_slices;
};

static double length_of(struct stretch stretch)
{
    return (double)stretch.end - (double)stretch.start;
}

static struct throttled sum_throttling(const struct ledger *ledger)
{
    struct throttled sum = {0};
    for (size_t i = 0; i < ledger->throttling.count; i++) {
        sum.ns += length_of(ledger->throttling.items[i].time);
        sum.slices += length_of(ledger->throttling.items[i].slices);
        sum.throttled_slices += length_of(ledger->throttling.items[i].throttled_slices);
    }
    return sum;
}

static bool find_throttling(const struct periods *periods, struct cause *cause)
{
    struct throttled now = sum_throttling(periods->now);
    bool stands_out = weigh(periods, cause, sum_throttling(periods->before).ns, now.ns, PAUSE_SHARE);
    summarise(periods, cause, 1, "", " cores were withheld");
    buffer_printf(add_evidence(cause, NULL),
                  "The cgroup used up its CPU quota in %.0f of %.0f slices, and waited for %s", now.throttled_slices,
                  now.slices, label_duration(now.ns).text);
    return stands_out;
}

static bool find_locks(const struct periods *periods, struct cause *cause)
{
    bool stands_out = weigh_account(periods, cause, ACCOUNT_LOCKS, THREAD_SHARE);
    summarise(periods, cause, 1, "", " threads waited on average");
    add_sites(periods, cause, ACCOUNT_LOCKS, SITES_SHOWN);
    add_sites(periods, cause, ACCOUNT_HOLDERS, 2);
    return stands_out;
}

/* These two are wrong in any amount, and however long they have been so. */
static bool find_deadlock(const struct periods *periods, struct cause *cause)
{
    const struct sites *members = &periods->now->accounts[ACCOUNT_DEADLOCK];

    for (size_t i = 0; i < members->list.count && i < EVIDENCE_MAX; i++)
        buffer_printf(add_evidence(cause, &members->list.items[i]), "\"%s\" waits for a lock that \"%s\" holds",
                      members->list.items[i].thread, members->list.items[i].label);
    buffer_printf(&cause->summary, "%zu threads wait for each other's locks", members->list.count);
    cause->after = cause->lost = (double)members->list.count;
    cause->is_failure = true;
    return members->list.count > 0;
}

static bool find_lack_of_memory(const struct periods *periods, struct cause *cause)
{
    const struct sites *errors = &periods->now->accounts[ACCOUNT_OUT_OF_MEMORY];

    for (size_t i = 0; i < errors->list.count && i < SITES_SHOWN; i++)
        buffer_printf(add_evidence(cause, &errors->list.items[i]), "%.0f of the kind %s, as on thread \"%s\"",
                      errors->list.items[i].value, errors->list.items[i].label, errors->list.items[i].thread);
    buffer_printf(&cause->summary, "%.0f OutOfMemoryError%s; `top --type live` shows what fills the heap",
                  errors->value, errors->value > 1 ? "s" : "");
    cause->is_failure = true;
    return errors->list.count > 0;
}

static bool find_blocking(const struct periods *periods, struct cause *cause)
{
    static const enum account accounts[] = {ACCOUNT_NATIVE, ACCOUNT_WAITING};
    double before = 0;
    double now = 0;
    for (size_t i = 0; i < COUNT_OF(accounts); i++) {
        const struct sites *sites = &periods->now->accounts[accounts[i]];
        for (const struct site *site = sites->list.items; site && site < sites->list.items + sites->list.count;
             site++) {
            if (site_growth(periods, accounts[i], site) > 0) {
                before += sites_value(&periods->before->accounts[accounts[i]], site);
                now += site->value;
            }
        }
        add_sites(periods, cause, accounts[i], SITES_SHOWN);
    }
    bool stands_out = weigh(periods, cause, before, now, THREAD_SHARE);
    summarise(periods, cause, 1, "", " threads were held in these calls on average");
    return stands_out;
}

static bool find_compilation(const struct periods *periods, struct cause *cause)
{
    const struct ledger *now = periods->now;
    bool stands_out = weigh_account(periods, cause, ACCOUNT_COMPILER, COMPILER_SHARE);
    summarise(periods, cause, 1, "", " cores");
    buffer_printf(add_evidence(cause, NULL), "The compiler's threads worked for %s",
                  label_duration(now->accounts[ACCOUNT_COMPILER].value).text);
    if (now->deoptimizations)
        buffer_printf(add_evidence(cause, NULL), "Deoptimizations: %zu", now->deoptimizations);
    if (now->code_cache_full)
        buffer_append_text(add_evidence(cause, NULL), "The code cache was full; raise -XX:ReservedCodeCacheSize");
    return stands_out || now->code_cache_full;
}

static bool find_hot_code(const struct periods *periods, struct cause *cause)
{
    const struct tally *code = &periods->now->code;
    const char *method = NULL;
    double most = 0;
    for (size_t i = 0; i < code->rows.count && has_before(periods); i++) {
        double excess = hot_code_excess(periods->before, periods->now, code->rows.items[i].name);
        method = excess > most ? code->rows.items[i].name : method;
        most = fmax(most, excess);
    }
    if (!method)
        return false;
    add_sites(periods, cause, ACCOUNT_CODE, SITES_SHOWN);
    /* Callers grow with it, so the one nearest to the leaf gets the blame. */
    const struct site *site = cause->evidence[0].site;
    for (const char *frame = site ? site->label : NULL; frame && (frame = site_next_frame(site, frame));) {
        if (hot_code_excess(periods->before, periods->now, frame) >= 0.8 * most) {
            method = frame;
            break;
        }
    }
    weigh(periods, cause, tally_find(&periods->before->code, method)->total.value,
          tally_find(code, method)->total.value, 0);
    cause->lost = most;
    buffer_printf(&cause->summary, "%s used ", method);
    summarise(periods, cause, 1, "", " cores");
    return is_much(periods, most,
                   fmin(THREAD_SHARE, fmax(SITE_SHARE, CODE_PART * share_of(periods->now, code->all.value))));
}

static const struct {
    const char *name, *title;
    bool (*find)(const struct periods *periods, struct cause *cause);
} kinds[CAUSE_KINDS] = {
    {"gc", "GC pauses", find_gc},
    {"safepoint", "Time to safepoint", find_safepoints},
    {"vm_operation", "Other JVM pauses", find_operations},
    {"throttling", "CPU throttling", find_throttling},
    {"lock", "Lock waits", find_locks},
    {"blocking", "Blocking", find_blocking},
    {"compilation", "Compilation", find_compilation},
    {"hot_code", "Hotter code", find_hot_code},
    {"deadlock", "Deadlock", find_deadlock},
    {"out_of_memory", "Out of memory", find_lack_of_memory},
};

/* A span has nothing to be set against, so each account in which it spent time is a cause. */
static bool find_in_span(const struct periods *periods, struct cause *cause)
{
    static const struct {
        const char *name;
        enum account account;
        const char *spent;
    } shares[] = {
        {"gc", ACCOUNT_GC, "of pauses fell in this time"},
        {"safepoint", ACCOUNT_SAFEPOINT, "went to stopping threads in this time"},
        {"vm_operation", ACCOUNT_OPERATION, "of pauses fell in this time"},
        {"lock", ACCOUNT_LOCKS, "of waiting"},
        {"blocking", ACCOUNT_NATIVE, "in these calls"},
        {"blocking", ACCOUNT_WAITING, "in these calls"},
        {"hot_code", ACCOUNT_CODE, "of CPU time"},
    };
    const char *spent = NULL;
    double ns = 0;
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        if (strcmp(shares[i].name, cause->name) != 0)
            continue;
        const struct sites *sites = &periods->now->accounts[shares[i].account];
        for (size_t j = 0; j < sites->list.count; j++)
            ns += site_growth(periods, shares[i].account, &sites->list.items[j]) > 0 ? sites->list.items[j].value : 0;
        add_sites(periods, cause, shares[i].account, SITES_SHOWN);
        spent = shares[i].spent;
        cause->title = shares[i].account == ACCOUNT_CODE ? "Running code" : cause->title;
    }
    cause->after = cause->lost = share_of(periods->now, ns);
    if (spent)
        buffer_printf(&cause->summary, "%s %s", label_duration(ns).text, spent);
    return cause->lost >= SPAN_SHARE;
}

static void release_cause(struct cause *cause)
{
    buffer_release(&cause->summary);
    for (size_t i = 0; i < cause->evidence_count; i++)
        buffer_release(&cause->evidence[i].text);
}

static int larger_loss_first(const void *left, const void *right)
{
    const struct cause *a = left;
    const struct cause *b = right;
    return a->is_failure != b->is_failure ? COMPARE(b->is_failure, a->is_failure) : COMPARE(b->lost, a->lost);
}

int causes_rank(const struct ledger *before, const struct ledger *period, struct causes *causes)
{
    bool failed = false;
    causes->count = 0;
    for (size_t i = 0; i < CAUSE_KINDS; i++) {
        struct cause cause = {.name = kinds[i].name, .title = kinds[i].title};
        if (!(period->of_span ? find_in_span : kinds[i].find)(&(struct periods){before, period}, &cause)) {
            release_cause(&cause);
            continue;
        }
        failed |= cause.summary.failed;
        for (size_t j = 0; j < cause.evidence_count; j++)
            failed |= cause.evidence[j].text.failed;
        causes->list[causes->count++] = cause;
    }
    qsort(causes->list, causes->count, sizeof(*causes->list), larger_loss_first);
    return failed ? -ENOMEM : 0;
}

void causes_release(struct causes *causes)
{
    while (causes->count)
        release_cause(&causes->list[--causes->count]);
}

struct inquiry {
    struct question question;
    struct ledger before, period;
};

struct inquiry *inquiry_new(const struct question *question)
{
    struct inquiry *inquiry = calloc(1, sizeof(*inquiry));
    if (inquiry)
        inquiry->question = *question;
    return inquiry;
}

int inquiry_add(void *context, struct window *window)
{
    struct inquiry *inquiry = context;
    struct window *copy = window_new();
    int error = copy ? window_merge(copy, window) : -ENOMEM;
    if (!error)
        error = ledger_add(window->end <= inquiry->question.period.start ? &inquiry->before : &inquiry->period, copy);
    window_free(copy);
    return error;
}

int inquiry_causes(struct inquiry *inquiry, struct causes *causes)
{
    int error = causes_rank(&inquiry->before, &inquiry->period, causes);
    for (struct cause *cause = causes->list; cause < causes->list + causes->count; cause++) {
        const struct site *site = cause->evidence[0].site;
        cause->when = (struct stretch){inquiry->period.code.start, inquiry->period.code.end};
        cause->type = strcmp(cause->name, "hot_code") == 0 ? "cpu" : "wall";
        cause->method = site ? site_next_frame(site, site->label) : NULL;
    }
    return error;
}

void inquiry_free(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    ledger_release(&inquiry->before);
    ledger_release(&inquiry->period);
    free(inquiry);
}
