#include "agent/jvm/heap/key_set.h"

#include "agent/base/guard/guard.h"
#include "agent/base/mix.h"

#define MAP "java/util/concurrent/ConcurrentHashMap"

enum {
    SPARSE_BLOCK = 16,
    MOST_COUNTERS = 1024,
    MOST_BINS = 1 << 28,
};

static struct {
    uint32_t map;                         /* in a view */
    uint32_t table, base_count, counters; /* in a map */
    uint32_t count;                       /* in a counter */
    uint32_t key, next, next_table, first;
    uintptr_t view_class, node_class, tree_node_class, forwarding_class, tree_class;
} layout;

bool key_set_learn(const struct reflection *with)
{
    jclass map = reflection_class(with, MAP);
    jclass node = reflection_class(with, MAP "$Node");
    jclass forwarding = reflection_class(with, MAP "$ForwardingNode");
    jclass tree = reflection_class(with, MAP "$TreeBin");

    return reflection_field(with, reflection_class(with, MAP "$CollectionView"), "map", &layout.map) &&
           reflection_field(with, map, "table", &layout.table) &&
           reflection_field(with, map, "baseCount", &layout.base_count) &&
           reflection_field(with, map, "counterCells", &layout.counters) &&
           reflection_field(with, reflection_class(with, MAP "$CounterCell"), "value", &layout.count) &&
           reflection_field(with, node, "key", &layout.key) && reflection_field(with, node, "next", &layout.next) &&
           reflection_field(with, forwarding, "nextTable", &layout.next_table) &&
           reflection_field(with, tree, "first", &layout.first) &&
           reflection_klass(with, reflection_class(with, MAP "$KeySetView"), &layout.view_class) &&
           reflection_klass(with, reflection_class(with, MAP "$TreeNode"), &layout.tree_node_class) &&
           reflection_klass(with, node, &layout.node_class) &&
           reflection_klass(with, forwarding, &layout.forwarding_class) &&
           reflection_klass(with, tree, &layout.tree_class);
}

static uint32_t size_of(uintptr_t map)
{
    const uintptr_t counters = heap_field(map, layout.counters);
    const uint32_t length = heap_array_length(counters);
    uint64_t sum = guard_word(map + layout.base_count);

    for (uint32_t i = 0; i < length && i < MOST_COUNTERS; i++) {
        const uintptr_t counter = heap_array_element(counters, i);

        sum += counter ? guard_word(counter + layout.count) : 0;
    }
    /* The counters are not read at one moment, so their sum can even be negative. */
    return sum <= INT32_MAX ? (uint32_t)sum : 1;
}

bool key_set_open(struct path *path, struct key_set *set)
{
    if (heap_class(path->end.object) != layout.view_class || !path_step(path, layout.map))
        return false;
    set->size = size_of(path->end.object);
    set->bins = heap_array_length(path_step(path, layout.table));
    if (!set->size || !set->bins || set->bins > MOST_BINS || (set->bins & (set->bins - 1)))
        return false;
    /* A table that is nearly empty is read by the cache line. */
    set->block = set->bins / SPARSE_BLOCK / 2 >= set->size ? SPARSE_BLOCK : 1;
    set->stride = (uint32_t)((uint64_t)(set->bins / set->block) * GOLDEN_FRACTION >> 32) | 1;
    return true;
}

static uint32_t index_of(struct key_set set, uint32_t bin)
{
    const uint32_t in_block = bin & (set.block - 1);

    return ((bin - in_block) * set.stride + in_block) & (set.bins - 1);
}

static uint32_t offset_of_bin(uintptr_t table, uint32_t index)
{
    return (uint32_t)(heap_array_start(table) - table) + index * heap_reference_size();
}

uint32_t key_set_next_bin(const struct path *table, struct key_set set, uint32_t bin, uint32_t end)
{
    const uintptr_t start = heap_array_start(table->end.object);
    const uint32_t width = heap_reference_size();

    if (heap_array_length(table->end.object) != set.bins)
        return end;
    while (bin < end && !heap_field(start, index_of(set, bin) * width))
        bin++;
    return bin;
}

static void visit_nodes(struct path *path, key_visitor *visit, void *context)
{
    if (heap_class(path->end.object) == layout.tree_class)
        (void)path_step(path, layout.first);
    for (uintptr_t class;
         (class = heap_class(path->end.object)) == layout.node_class || class == layout.tree_node_class;) {
        const struct path_end node = path->end;

        if (path_step(path, layout.key))
            visit(path, context);
        path->end = node;
        (void)path_step(path, layout.next);
    }
}

static void visit_index(struct path *table, struct key_set set, uint32_t index, key_visitor *visit, void *context)
{
    const struct path_end start = table->end;

    if (heap_class(path_step(table, offset_of_bin(start.object, index))) != layout.forwarding_class) {
        visit_nodes(table, visit, context);
    } else if (heap_array_length(path_step(table, layout.next_table)) == 2 * set.bins) {
        /* The table is growing, and this bin has been split between two of the next. */
        const struct path_end larger = table->end;

        for (uint32_t half = 0; half < 2; half++, table->end = larger)
            if (path_step(table, offset_of_bin(larger.object, index + half * set.bins)))
                visit_nodes(table, visit, context);
    }
    table->end = start;
}

void key_set_visit_bin(struct path *table, struct key_set set, uint32_t bin, key_visitor *visit, void *context)
{
    visit_index(table, set, index_of(set, bin), visit, context);
}

void key_set_visit_hash(struct path *table, struct key_set set, uint32_t hash, key_visitor *visit, void *context)
{
    visit_index(table, set, (hash ^ hash >> 16) & (set.bins - 1), visit, context);
}
