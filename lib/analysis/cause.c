#include "lib/analysis/cause.h"

#include <math.h>
#include <stdio.h>

#define LEAST_SECONDS 0.25
#define STARVED_SHARE 0.1
#define CROWDED_TRUST 0.1
#define SMALL_BESIDE_FIRST 0.1

bool scene_is_much(const struct scene *scene, double share, double least)
{
    return share >= least && share * scene->ledger->sides[ROLE_PERIOD].seconds >= LEAST_SECONDS;
}

const struct slice_of_time *scene_last_slice(const struct scene *scene)
{
    const struct slice_of_time *slice = &scene->ledger->slices.items[scene->ledger->slices.count - 1];
    while (slice->role != ROLE_PERIOD)
        slice--;
    return slice;
}

bool scene_is_starved(const struct scene *scene)
{
    const double running = ledger_running_ns(scene->ledger);
    return running >= 2 * scene->ledger->accounts[ACCOUNT_CODE].value && scene_share(scene, running) >= STARVED_SHARE;
}

double scene_carrierless(const struct scene *scene)
{
    const double share = scene_share(scene, scene->ledger->carrierless_ns);
    return share >= 1 ? share : 0;
}

double scene_trust(const struct scene *scene)
{
    return ledger_is_crowded(scene->ledger) ? CROWDED_TRUST : 1;
}

static const char *caller_of(const struct place *place)
{
    return place->guilty + 1 < place->depth ? place->frames[place->guilty + 1].name : NULL;
}

const char *scene_waiter(const struct scene *scene, const struct site *site)
{
    const char *caller = caller_of(&site->place);
    FOR_EACH_SITE(other, &scene->ledger->accounts[ACCOUNT_WAITS]) {
        if (caller && (site->place.traits & IS_OWN) && place_method(&other->place) == place_method(&site->place) &&
            caller_of(&other->place) != caller && other->value > 0 && 2 * site_duration(other) < site_duration(site))
            return caller;
    }
    return place_method(&site->place);
}

/* A window's end cuts every wait. */
struct label scene_duration(const struct scene *scene, const struct site *site)
{
    double longest = 0;
    struct label label;
    for (size_t i = 0; i < scene->ledger->slices.count; i++) {
        if (scene->ledger->slices.items[i].role == ROLE_PERIOD)
            longest = fmax(longest, scene->ledger->slices.items[i].seconds * 1e9);
    }
    (void)snprintf(label.text, sizeof(label.text), "%s %.40s", site_duration(site) > longest / 2 ? "at least" : "about",
                   label_duration(site_duration(site)).text);
    return label;
}

void cause_date(struct cause *cause, const struct trend *trend)
{
    cause->since = trend->when.start;
    cause->absent_until = trend->low_until;
    cause->when.start = trend->when.start > cause->when.start ? trend->when.start : cause->when.start;
    cause->when.end = trend->when.end;
}

void cause_weigh(struct cause *cause, const struct trend *trend)
{
    cause_date(cause, trend);
    cause->against = trend->baseline.time;
    cause->before = trend->baseline.seconds > 0 ? trend->before / 1e9 : NAN;
    cause->after = trend->now / 1e9;
    cause->weight = cause->lost = fmax(0, trend->now - trend->before) / 1e9;
}

void cause_summarise(struct cause *cause, double scale, const char *unit, const char *of)
{
    buffer_printf(&cause->summary, "%.*f%s%s", scale > 1 ? 1 : 2, scale * cause->after, unit, of);
    if (!isnan(cause->before))
        buffer_printf(&cause->summary, ", against %.*f%s before", scale > 1 ? 1 : 2, scale * cause->before, unit);
}

static void append_frame(struct buffer *out, const struct place_frame *frame)
{
    buffer_append_text(out, frame->name);
    if (frame->line)
        buffer_printf(out, ":%d", frame->line);
}

void cause_blame(struct cause *cause, const struct site *site, const char *method)
{
    const struct place *place = &site->place;
    size_t index = place->guilty;
    for (size_t i = 0; i < place->depth; i++)
        index = place->frames[i].name == method ? i : index;
    cause->method = place->frames[index].name;
    cause->line = place->frames[index].line;
    if (!cause->method) {
        buffer_append_text(&cause->summary, "code without a stack");
        return;
    }
    append_frame(&cause->summary, &place->frames[index]);
    /* The innermost frame is often a helper that many use. */
    if (index + 1 < place->depth && place->frames[index + 1].is_own) {
        buffer_append_text(&cause->summary, " (from ");
        append_frame(&cause->summary, &place->frames[index + 1]);
        buffer_append_text(&cause->summary, ")");
    }
}

struct buffer *cause_add_evidence(struct scene *scene, struct cause *cause, const struct site *site)
{
    struct evidence *evidence =
        cause->evidence_count < EVIDENCE_MAX ? &cause->evidence[cause->evidence_count++] : &scene->spare;
    evidence->site = site;
    return &evidence->text;
}

static void describe_waits(const struct scene *scene, struct buffer *out, const struct site *site)
{
    if (2 * site->long_value < site->value && site->long_value > 0)
        buffer_printf(out, ", %s of it in waits of %s", label_duration(site->long_value).text,
                      scene_duration(scene, site).text);
    else if (site->long_value > 0)
        buffer_printf(out, ", in waits of %s", scene_duration(scene, site).text);
    else
        buffer_append_text(out, ", in short waits");
}

void cause_add_site(struct scene *scene, struct cause *cause, enum account account, const struct site *site)
{
    static const struct {
        const char *verb, *before_label, *counted, *thread;
        enum unit unit;
    } words[ACCOUNT_COUNT] = {
        [ACCOUNT_GC] = {" in pauses", " of the kind", "pause", "", UNIT_NANOSECONDS},
        [ACCOUNT_SAFEPOINT] = {" to stop all threads", " for", "safepoint", "delayed by", UNIT_NANOSECONDS},
        [ACCOUNT_OPERATION] = {"", " in", "pause", "", UNIT_NANOSECONDS},
        [ACCOUNT_ASKERS] = {" in the call that asked for them", "", NULL, "as on", UNIT_NANOSECONDS},
        [ACCOUNT_LOCKS] = {" waiting for a lock", " of class", NULL, "as on", UNIT_NANOSECONDS},
        [ACCOUNT_HOLDERS] = {" that others waited while this held a lock", " of class", NULL, "as on",
                             UNIT_NANOSECONDS},
        [ACCOUNT_WAITS] = {"", "", NULL, "as on", UNIT_NANOSECONDS},
        [ACCOUNT_START] = {"", "", NULL, "on", UNIT_NANOSECONDS},
        [ACCOUNT_CODE] = {" of CPU time", "", NULL, "as on", UNIT_NANOSECONDS},
        [ACCOUNT_ALLOCATION] = {" allocated", " as", NULL, "as on", UNIT_BYTES},
        [ACCOUNT_EXCEPTIONS] = {" exceptions", " of class", NULL, "as on", UNIT_COUNT},
        [ACCOUNT_OUT_OF_MEMORY] = {"", " of the kind", NULL, "as on", UNIT_COUNT},
    };
    struct buffer *out = cause_add_evidence(scene, cause, site);
    buffer_printf(out, "%s%s", label_amount(words[account].unit, site->value).text, words[account].verb);
    if (*site->label || account == ACCOUNT_OPERATION)
        buffer_printf(out, "%s %s", words[account].before_label, *site->label ? site->label : "[unknown]");
    if (words[account].counted)
        buffer_printf(out, ": %.0f %s%s, of %s at most", site->count, words[account].counted,
                      site->count > 1 ? "s" : "", label_duration(site->largest).text);
    if ((account == ACCOUNT_WAITS || account == ACCOUNT_LOCKS) && scene->ledger->has_type[SAMPLE_WALL])
        describe_waits(scene, out, site);
    if (*site->thread)
        buffer_printf(out, ", %s thread \"%s\"", words[account].thread, site->thread);
}

const struct site *cause_add_sites(struct scene *scene, struct cause *cause, struct site_choice choice)
{
    struct {
        const struct site *site;
        double growth;
    } best[SITES_SHOWN + 1] = {0};
    FOR_EACH_SITE(site, &scene->ledger->accounts[choice.account]) {
        if (site->value <= 0 || (choice.method && !place_has(&site->place, choice.method)))
            continue;
        double growth = ledger_rate(scene->ledger, site->value);
        growth -= choice.baseline ? baseline_rate(scene->ledger, choice.baseline, choice.account, site) : 0;
        size_t place = choice.most;
        for (; place > 0 && growth > best[place - 1].growth; place--)
            best[place] = best[place - 1];
        best[place].site = site;
        best[place].growth = growth;
    }
    for (size_t i = 0; i < choice.most && best[i].site && best[i].growth > SMALL_BESIDE_FIRST * best[0].growth; i++)
        cause_add_site(scene, cause, choice.account, best[i].site);
    return best[0].site;
}
