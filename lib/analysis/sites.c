#include "lib/analysis/sites.h"

#include <math.h>
#include <stdlib.h>

/* Stacks that differ in these are different work, whatever frames they show. */
#define TELLING_TRAITS (IS_SERVING | IS_STARTING | IS_LOADING | IS_THROWING | IS_SPAWNING)
#define LONG_WAIT_VOTES 20

static bool looks_alike(const struct place *a, const struct place *b)
{
    return a->frames[0].name == b->frames[0].name && a->frames[a->guilty].line == b->frames[b->guilty].line;
}

/* A running majority vote, which needs no table of the variants. */
static void vote(struct site *site, const struct place *place, double votes)
{
    site->lead += looks_alike(&site->place, place) ? votes : -votes;
    if (site->lead < 0) {
        site->place = *place;
        site->lead = -site->lead;
    }
}

static bool add_entry(struct sites *sites, struct site *site, const struct occurrence *occurrence)
{
    struct site_entry *entry = site->last_entry ? &sites->entries.items[site->last_entry - 1] : NULL;
    if (!entry || entry->slice != occurrence->slice) {
        if (sites->entries.count >= UINT32_MAX || !(entry = array_push(&sites->entries)))
            return false;
        *entry = (struct site_entry){.slice = occurrence->slice, .previous = site->last_entry};
        site->last_entry = (uint32_t)sites->entries.count;
    }
    entry->value += occurrence->value;
    entry->squares += occurrence->value * (occurrence->weight > 0 ? occurrence->weight : occurrence->value);
    return true;
}

static void add_to_period(struct sites *sites, struct site *site, const struct occurrence *occurrence)
{
    const double count = fmax(1, occurrence->count);
    const double each = occurrence->duration > 0 ? occurrence->duration : occurrence->value / count;
    if (each > site->largest) {
        site->thread = occurrence->thread;
        site->largest = each;
    }
    vote(site, occurrence->place, occurrence->value * (occurrence->duration > 0 ? LONG_WAIT_VOTES : 1));
    site->value += occurrence->value;
    site->count += count;
    site->long_value += occurrence->duration > 0 ? occurrence->value : 0;
    site->long_durations += occurrence->value * occurrence->duration;
    sites->value += occurrence->value;
    sites->largest = fmax(sites->largest, each);
}

struct site *sites_add(struct sites *sites, const struct occurrence *occurrence)
{
    const struct place *place = occurrence->place;
    const uintptr_t key[] = {(uintptr_t)occurrence->label, occurrence->by_library ? (uintptr_t)place->library : 0,
                             place->call, place->traits & TELLING_TRAITS};
    const uint32_t number = sites->failed ? 0 : intern_add(&sites->keys, key, sizeof(key));
    const bool is_new = number > sites->list.count;
    if (!number || (is_new && !array_push(&sites->list))) {
        sites->failed = true;
        return NULL;
    }
    struct site *site = &sites->list.items[number - 1];
    if (is_new)
        *site = (struct site){.label = occurrence->label, .thread = occurrence->thread, .place = *place};
    if (occurrence->value > 0)
        sites->failed = !add_entry(sites, site, occurrence);
    if (occurrence->value > 0 && occurrence->in_period)
        add_to_period(sites, site, occurrence);
    return site;
}

double sites_value_of_call(const struct sites *sites, uint32_t call)
{
    double value = 0;
    FOR_EACH_SITE(site, sites)
        value += site->place.call == call ? site->value : 0;
    return value;
}

void sites_release(struct sites *sites)
{
    intern_release(&sites->keys);
    free(sites->list.items);
    free(sites->entries.items);
}
