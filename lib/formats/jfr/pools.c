#include "lib/formats/jfr/pools.h"

#include <stdlib.h>

#include "lib/formats/jfr/format.h"
#include "lib/formats/jfr/output.h"
#include "lib/formats/jfr/pool_tables.h"
#include "lib/formats/jfr/schema.h"

struct pooled_string {
    uint32_t type, string;
};

#define TABLES(pools)                                                                                  \
    {                                                                                                  \
        &(pools)->threads, &(pools)->stacks, &(pools)->mappings, &(pools)->methods, &(pools)->classes, \
            &(pools)->symbols, &(pools)->pooled_strings                                                \
    }

struct jfr_pools *jfr_pools_new(const struct window *window, uint32_t last_key)
{
    struct jfr_pools *pools = calloc(1, sizeof(*pools));
    if (!pools)
        return NULL;
    pools->window = window;
    pools->base = last_key;
    for (uint32_t id = 1; id <= window->frames.count; id++)
        pools->has_kernel_frames |= window_frame(window, id)->kind == FRAME_KERNEL;
    return pools;
}

void jfr_pools_free(struct jfr_pools *pools)
{
    if (!pools)
        return;
    struct intern *tables[] = TABLES(pools);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_release(tables[i]);
    free(pools);
}

uint32_t jfr_thread_key(struct jfr_pools *pools, uint32_t thread)
{
    return key_of_id(pools, &pools->threads, thread);
}

uint32_t jfr_stack_key(struct jfr_pools *pools, uint32_t stack)
{
    return key_of_id(pools, &pools->stacks, stack);
}

uint32_t jfr_method_key(struct jfr_pools *pools, uint32_t method)
{
    return key_of_method(pools, method, JFR_KIND_FROM_FRAME);
}

uint32_t jfr_symbol_key(struct jfr_pools *pools, uint32_t string)
{
    return string ? key_of_text(pools, window_string(pools->window, string)) : 0;
}

uint32_t jfr_class_key(struct jfr_pools *pools, uint32_t name)
{
    return key_of_id(pools, &pools->classes, jfr_symbol_key(pools, name));
}

uint32_t jfr_pooled_string_key(struct jfr_pools *pools, const struct event_value_type *type, uint32_t string)
{
    struct pooled_string entry = {type->id, string};
    return string ? pools->base + intern_add(&pools->pooled_strings, &entry, sizeof(entry)) : 0;
}

static void put_enumerations(struct jfr_pools *pools)
{
    for (uint32_t type = 0; type < JFR_FRAME_TYPE_COUNT; type++) {
        if (type != JFR_FRAME_KERNEL || pools->has_kernel_frames)
            jfr_put_string(begin_entry(pools, type), jfr_frame_type_names[type]);
    }
    end_pool(pools, JFR_FRAME_TYPE);
    for (uint32_t state = 0; state < JFR_STATE_COUNT; state++)
        jfr_put_string(begin_entry(pools, 1 + state), jfr_state_names[state]);
    end_pool(pools, JFR_THREAD_STATE);
}

static void put_threads(struct jfr_pools *pools)
{
    const struct window *window = pools->window;
    /* The details come first, since naming a carrier can add a thread. */
    for (uint32_t number = 1; number <= pools->threads.count; number++) {
        uint32_t carrier = window_thread(window, id_at(&pools->threads, number))->carrier;
        if (carrier)
            jfr_put_varint(begin_entry(pools, pools->base + number), jfr_thread_key(pools, carrier));
    }
    end_pool(pools, JFR_THREAD_DETAIL);

    for (uint32_t number = 1; number <= pools->threads.count; number++) {
        const struct window_thread *thread = window_thread(window, id_at(&pools->threads, number));
        struct buffer *out = begin_entry(pools, pools->base + number);
        jfr_put_string(out, window_string(window, thread->os_name));
        jfr_put_long(out, thread->os_id);
        jfr_put_string(out, thread->java_id || thread->java_name ? window_string(window, thread->java_name) : NULL);
        jfr_put_long(out, thread->java_id);
        jfr_put_varint(out, thread->is_virtual != 0);
    }
    end_pool(pools, JFR_THREAD);
}

static void put_classes_and_symbols(struct jfr_pools *pools)
{
    for (uint32_t number = 1; number <= pools->classes.count; number++) {
        struct buffer *out = begin_entry(pools, pools->base + number);
        jfr_put_varint(out, 0); /* loader */
        jfr_put_varint(out, id_at(&pools->classes, number));
        jfr_put_varint(out, 0); /* package */
        jfr_put_varint(out, 0); /* modifiers */
    }
    end_pool(pools, JFR_CLASS);
    for (uint32_t number = 1; number <= pools->symbols.count; number++)
        jfr_put_string(begin_entry(pools, pools->base + number), intern_key(&pools->symbols, number));
    end_pool(pools, JFR_SYMBOL);
}

static void put_pooled_strings(struct jfr_pools *pools)
{
    bool done[EVENT_MAX_ID + 1] = {0};
    for (uint32_t first = 1; first <= pools->pooled_strings.count; first++) {
        uint32_t type = ((const struct pooled_string *)intern_key(&pools->pooled_strings, first))->type;
        for (uint32_t number = first; !done[type] && number <= pools->pooled_strings.count; number++) {
            const struct pooled_string *entry = intern_key(&pools->pooled_strings, number);
            if (entry->type == type)
                jfr_put_string(begin_entry(pools, pools->base + number), window_string(pools->window, entry->string));
        }
        done[type] = true;
        end_pool(pools, JFR_CATALOG_VALUE_TYPES + type);
    }
}

uint32_t jfr_put_checkpoint(struct buffer *out, struct jfr_pools *pools)
{
    size_t block = jfr_begin_block(out, JFR_BLOCK_CHECKPOINT);
    jfr_put_long(out, pools->window->start);
    jfr_put_long(out, 0);   /* duration */
    jfr_put_long(out, 0);   /* distance to the checkpoint before: there is none */
    jfr_put_varint(out, 1); /* kind: a flush, after which streaming readers may use what came so far */

    const size_t first_pool = out->size;
    pools->out = out;
    pools->pool_start = first_pool;
    /* Each pool comes before those that it can add to. */
    put_enumerations(pools);
    put_pooled_strings(pools);
    put_threads(pools);
    jfr_put_code_pools(pools);
    put_classes_and_symbols(pools);
    jfr_insert_varint(out, first_pool, pools->pool_count);
    jfr_end_block(out, block);

    uint32_t largest = 0;
    const struct intern *tables[] = TABLES(pools);
    out->failed |= pools->failed;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        out->failed |= tables[i]->failed;
        largest = tables[i]->count > largest ? tables[i]->count : largest;
    }
    return pools->base + largest;
}
