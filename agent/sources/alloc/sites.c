#include "agent/sources/alloc/sites.h"

#include <stdlib.h>
#include <string.h>

#include "agent/base/mix.h"
#include "agent/sample/carry.h"
#include "agent/walk/intern.h"
#include "base/clock.h"
#include "ring/ring.h"

/* Together they must stay well under the mark at which names are renewed, or each renewal would bring on the next. */
#define ROOM_FOR_FRAMES (ring_file->header.generation_size / 8 * 3)
#define ROOM_FOR_STACKS (ring_file->header.generation_size / 4)
#define ROOM_FOR_RECORD (ring_file->header.ring_size / 8)

struct member {
    uint64_t site; /* a hash of stack and class */
    uint64_t site_bytes;
    uint64_t young_bytes; /* of the site's objects that no collection has judged yet */
    struct tracked *tracked;
};

/* A site's members are adjacent, and the heaviest site is first. What has not yet survived only breaks ties. */
struct ranking {
    struct member *members;
    size_t count;
};

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    if (a->site_bytes != b->site_bytes)
        return a->site_bytes < b->site_bytes ? 1 : -1;
    if (a->young_bytes != b->young_bytes)
        return a->young_bytes < b->young_bytes ? 1 : -1;
    return (a->site > b->site) - (a->site < b->site);
}

static uint64_t site_of(const struct tracked *tracked)
{
    uint64_t hash = mix(mix(1, tracked->generation), tracked->class);

    for (uint32_t i = 0; i < tracked->word_count; i++)
        hash = mix(hash, tracked->words[i]);
    return hash;
}

/* Adds up the site that starts at `first`. Return: where the next starts. */
static size_t add_up(const struct ranking *ranking, size_t first, struct ring_live_site *sum)
{
    double objects = 0.5;
    size_t end = first;

    *sum = (struct ring_live_site){.object_class = ranking->members[first].tracked->class};
    for (; end < ranking->count && ranking->members[end].site == ranking->members[first].site; end++) {
        const struct tracked *tracked = ranking->members[end].tracked;

        if (tracked->survived) {
            sum->bytes += tracked->bytes;
            objects += (double)tracked->bytes / (double)tracked->size;
        }
    }
    sum->objects = (uint64_t)objects;
    return end;
}

/* Return: no members at all, rather than none, if out of memory. */
static struct ranking rank(struct tracked *list)
{
    struct ranking ranking = {0};
    size_t length = 0;

    for (const struct tracked *tracked = list; tracked; tracked = tracked->next)
        length++;
    ranking.members = calloc(length + 1, sizeof(*ranking.members));
    if (!ranking.members)
        return ranking;
    for (struct tracked *tracked = list; tracked; tracked = tracked->next)
        ranking.members[ranking.count++] = (struct member){.site = site_of(tracked), .tracked = tracked};
    qsort(ranking.members, ranking.count, sizeof(*ranking.members), compare_members);
    for (size_t i = 0; i < ranking.count;) {
        struct ring_live_site sum;
        const size_t end = add_up(&ranking, i, &sum);
        uint64_t all = 0;

        for (size_t j = i; j < end; j++)
            all += ranking.members[j].tracked->bytes;
        for (; i < end; i++) {
            ranking.members[i].site_bytes = sum.bytes;
            ranking.members[i].young_bytes = all - sum.bytes;
        }
    }
    qsort(ranking.members, ranking.count, sizeof(*ranking.members), compare_members);
    return ranking;
}

static void carry_one(struct carry *carry, struct tracked *tracked)
{
    tracked->generation++;
    tracked->class = carry_name(carry, tracked->class);
    for (uint32_t i = 0; i < tracked->word_count; i++) {
        const uint32_t tag = tracked->words[i] & RING_WORD_TAG;

        if (tag == RING_WORD_MARK)
            continue;

        const ring_ref name = carry_name(carry, tracked->words[i] & ~RING_WORD_TAG);

        if (name) {
            tracked->words[i] = tag | name;
            i += tag == RING_WORD_NATIVE;
        } else {
            tracked->words[i] = RING_WORD_MARK | RING_MARK_NAMES_FULL;
            tracked->word_count = i + 1;
            ring_count(ring_file, RING_COUNTER_STACKS_UNNAMED, 1);
        }
    }
}

bool sites_carry(struct tracked *list, uint32_t generation)
{
    const struct tracked *behind = list;

    while (behind && behind->generation + 1 != generation)
        behind = behind->next;
    if (!behind)
        return true;

    const struct ranking ranking = rank(list);
    struct carry *carry = ranking.members ? carry_new(generation, ROOM_FOR_FRAMES) : NULL;
    const bool done = carry != NULL;

    for (size_t i = 0; done && i < ranking.count; i++)
        if (ranking.members[i].tracked->generation + 1 == generation)
            carry_one(carry, ranking.members[i].tracked);
    carry_free(carry);
    free(ranking.members);
    return done;
}

static ring_ref stack_of(struct scratch *scratch, const uint32_t *words, uint32_t count)
{
    memcpy(scratch->words, words, count * sizeof(*words));
    scratch->word_count = count;
    return intern_stack(scratch);
}

/* Return: how many sites. The last stands for all that there was no room for, so that the total stays true. */
static size_t fill(const struct ranking *ranking, struct scratch *scratch, struct ring_live_site *sites, size_t most)
{
    const uint32_t mark = RING_WORD_MARK | RING_MARK_OTHER_SITES;
    struct ring_live_site others = {.stack = stack_of(scratch, &mark, 1)};
    size_t stack_bytes = 0;
    size_t count = 0;

    for (size_t i = 0; i < ranking->count && ranking->members[i].site_bytes;) {
        const struct tracked *tracked = ranking->members[i].tracked;
        struct ring_live_site site;

        i = add_up(ranking, i, &site);
        stack_bytes += sizeof(struct ring_name) + tracked->word_count * sizeof(uint32_t);
        if (count + 1 < most && stack_bytes <= ROOM_FOR_STACKS)
            site.stack = stack_of(scratch, tracked->words, tracked->word_count);
        if (site.stack) {
            sites[count++] = site;
        } else {
            others.bytes += site.bytes;
            others.objects += site.objects;
        }
    }
    if (others.bytes)
        sites[count++] = others;
    return count;
}

bool sites_write(struct tracked *list)
{
    const size_t room = ROOM_FOR_RECORD < RING_MAX_RECORD ? ROOM_FOR_RECORD : RING_MAX_RECORD;
    const bool carried = sites_carry(list, scratch_generation());
    const struct ranking ranking = rank(list);
    struct ring_record *record = malloc(room);
    struct scratch *scratch = carried && ranking.members && record ? scratch_claim() : NULL;
    bool written = false;

    if (scratch) {
        struct ring_live_site *sites = (struct ring_live_site *)(record + 1);
        const size_t count = fill(&ranking, scratch, sites, (room - sizeof(*record)) / sizeof(*sites));

        *record = (struct ring_record){
            .size = (uint32_t)(sizeof(*record) + count * sizeof(*sites)),
            .type = RING_RECORD_LIVE,
            .generation = scratch->generation,
            .time = ring_now(),
        };
        written = ring_write(ring_file, scratch->cpu, record) == 0;
        scratch_release(scratch);
    }
    free(record);
    free(ranking.members);
    return written;
}
