/*
 * A run of bins with a random start is a fair sample of a set: if the run is a hundredth of the table, each thread in
 * it stands for a hundred. The sets themselves are drawn in the same way when they are many.
 */
#include "agent/sources/wall/draw.h"

#include <string.h>

#include "agent/base/mix.h"
#include "agent/jvm/heap/containers.h"
#include "agent/jvm/threads/thread.h"

#define WHOLE_TURN 4294967296.0

enum {
    /* Looking into an empty bin costs about a thousandth of what a sample does. */
    BINS_PER_THREAD = 256,
    FEWEST_BINS = 64,
    CONTAINERS_DRAWN = 192,
    OWNERS_DRAWN = 128,
    GROUPS_PER_LEVEL = 512,
};

/* A set, and the bins that are still to be read of it. */
struct group {
    struct key_set set;
    double scale; /* how many sets it stands for, and once it has its bins, how many threads each thread does */
    uint32_t bin, end;
    struct path table;
};

static struct {
    uint32_t wanted;
    uint32_t turn;
    uint64_t seed;
    uint32_t current, planned, count; /* groups: those from `planned` on have no bins yet */
    double thinning;                  /* one in so many of those is kept */
    drawn_visitor *visit;
    struct group groups[2 * GROUPS_PER_LEVEL];
} draw;

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

static uint32_t round_up(double value)
{
    return (uint32_t)value + ((uint32_t)value < value);
}

static double chance(void)
{
    return (double)random_below(1ULL << 32, draw.seed++) / WHOLE_TURN;
}

/* Steps of the golden ratio spread a set's runs evenly over its table, provided that it has one in each round. */
static void choose_bins(struct group *group, double threads, double bins)
{
    const double part = smaller(1, smaller(threads / group->set.size, (bins + FEWEST_BINS) / group->set.bins));
    const double start = (group->scale == 1 ? draw.turn / WHOLE_TURN : chance()) * group->set.bins;

    group->bin = round_up(start);
    group->end = part == 1 ? group->bin + group->set.bins : round_up(start + part * group->set.bins);
    group->scale /= part;
}

static void thin_groups(void)
{
    uint32_t kept = draw.planned;

    for (uint32_t i = draw.planned + (chance() < 0.5); i < draw.count; i += 2) {
        draw.groups[kept] = draw.groups[i];
        draw.groups[kept++].scale *= 2;
    }
    draw.count = kept;
    draw.thinning *= 2;
}

static void add_group(struct path *set, void *scale)
{
    struct group *group = &draw.groups[draw.count];

    if (chance() * draw.thinning >= 1 || !key_set_open(set, &group->set))
        return;
    group->table = *set;
    group->scale = *(const double *)scale * draw.thinning;
    if (++draw.count - draw.planned == GROUPS_PER_LEVEL)
        thin_groups();
}

static void add_registered(struct path *registered, void *scale)
{
    containers_enter(registered);
    add_group(registered, scale);
}

static void add_containers(void)
{
    struct group registry = {.scale = 1};

    containers_registry(&registry.table);
    if (!key_set_open(&registry.table, &registry.set))
        return;
    choose_bins(&registry, CONTAINERS_DRAWN, (double)draw.wanted * BINS_PER_THREAD);
    while ((registry.bin = key_set_next_bin(&registry.table, registry.set, registry.bin, registry.end)) < registry.end)
        key_set_visit_bin(&registry.table, registry.set, registry.bin++, add_registered, &registry.scale);
}

static void add_scopes_of_platform_threads(void)
{
    const uint32_t slots = threads_slot_count();
    const uint32_t stride = slots / OWNERS_DRAWN + 1;
    double scale = stride;
    struct path owner;

    for (uint32_t i = (uint32_t)(chance() * stride); i < slots; i += stride) {
        const uintptr_t java_thread = atomic_load(&thread_slot(i)->java_thread);

        if (java_thread) {
            containers_owner(&owner, java_thread);
            containers_visit_scopes(&owner, add_group, &scale);
        }
    }
}

bool draw_begin(uint32_t wanted, uint64_t seed)
{
    uint32_t collections;
    struct path root;

    draw.current = draw.planned = draw.count = 0;
    if (!heap_begin(&collections))
        return false;
    draw.wanted = wanted;
    draw.thinning = 1;
    draw.seed = seed;
    /* Hashes repeat from run to run, so a fixed start would repeat its error too. */
    draw.turn = draw.turn ? draw.turn + GOLDEN_FRACTION : (uint32_t)(chance() * WHOLE_TURN);
    containers_root(&root);
    add_group(&root, &(double){1});
    add_containers();
    if (containers_have_scopes())
        add_scopes_of_platform_threads();
    return heap_unmoved(collections);
}

/* Half goes by size, which keeps the total close, and half evenly, so that a huge set does not hide a small one. */
static void plan_groups(void)
{
    const uint32_t count = draw.count - draw.planned;
    double listed = 0;
    double all = 0;

    /* The level before is done with, and the next needs its room. */
    if (draw.planned)
        memmove(draw.groups, &draw.groups[draw.planned], count * sizeof(*draw.groups));
    draw.current = draw.planned = 0;
    draw.count = count;
    draw.thinning = 1;
    for (const struct group *group = draw.groups; group < &draw.groups[draw.count]; group++) {
        listed += group->set.size;
        all += group->set.size * group->scale;
    }
    for (; draw.planned < draw.count; draw.planned++) {
        struct group *group = &draw.groups[draw.planned];
        const double share = draw.wanted * (group->set.size * group->scale / all + 1.0 / count) / 2;

        choose_bins(group, listed <= draw.wanted ? listed : share, share * BINS_PER_THREAD);
    }
}

static void visit_key(struct path *key, void *scale)
{
    if (draw.visit(key, *(const double *)scale))
        containers_visit_scopes(key, add_group, scale);
}

static bool draw_from(struct group *group)
{
    uint32_t collections;

    if (group->bin >= group->end)
        return true;
    if (!heap_begin(&collections))
        return false;
    while (group->bin < group->end) {
        group->table.end.object = path_follow(&group->table);

        const uint32_t bin = key_set_next_bin(&group->table, group->set, group->bin, group->end);

        if (!heap_unmoved(collections))
            return false;
        group->bin = bin + 1;
        if (bin < group->end)
            key_set_visit_bin(&group->table, group->set, bin, visit_key, &group->scale);
    }
    return true;
}

/* The scopes of the threads that one level drew are the next level. */
bool draw_continue(drawn_visitor *visit)
{
    draw.visit = visit;
    for (; draw.current < draw.count; draw.current++) {
        if (draw.current == draw.planned)
            plan_groups();
        if (!draw_from(&draw.groups[draw.current]))
            return false;
    }
    return true;
}

bool draw_is_unfinished(void)
{
    return draw.current < draw.count;
}
