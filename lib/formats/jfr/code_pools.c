/* The constant pools that describe code: stacks, their methods, and the libraries of those. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/formats/jfr/format.h"
#include "lib/formats/jfr/pool_tables.h"
#include "lib/formats/jfr/schema.h"
#include "lib/window/names.h"

/*
 * Where "Kernel" is defined, async-profiler's converter takes "Native" for C, and drops the method's class.
 * So "Kernel" is defined only where it is needed, and there a Java native method is written as compiled.
 */
static enum jfr_frame_type frame_type(const struct jfr_pools *pools, enum frame_kind kind)
{
    static const enum jfr_frame_type types[FRAME_KIND_COUNT] = {
        [FRAME_INTERPRETED] = JFR_FRAME_INTERPRETED,
        [FRAME_C1] = JFR_FRAME_C1,
        [FRAME_C2] = JFR_FRAME_JIT,
        [FRAME_INLINED] = JFR_FRAME_INLINED,
        [FRAME_JAVA_NATIVE] = JFR_FRAME_NATIVE,
        [FRAME_NATIVE] = JFR_FRAME_CPP,
        [FRAME_KERNEL] = JFR_FRAME_KERNEL,
        [FRAME_STUB] = JFR_FRAME_CPP,
        [FRAME_MARKER] = JFR_FRAME_CPP,
    };
    return kind == FRAME_JAVA_NATIVE && pools->has_kernel_frames ? JFR_FRAME_JIT : types[kind];
}

struct numbered_stack {
    struct window_stack stack;
    uint32_t number;
};

static int compare_from_root(const void *left, const void *right)
{
    const struct window_stack *a = left;
    const struct window_stack *b = right;
    for (size_t i = a->depth, j = b->depth; i > 0 && j > 0; i--, j--) {
        if (a->frames[i - 1] != b->frames[j - 1])
            return COMPARE(a->frames[i - 1], b->frames[j - 1]);
    }
    return COMPARE(a->depth, b->depth);
}

struct named_method {
    const char *names[3]; /* owner, name, descriptor */
    uint32_t method;
};

static int compare_names(const void *left, const void *right)
{
    const struct named_method *a = left;
    const struct named_method *b = right;
    for (size_t i = 0; i < COUNT_OF(a->names); i++) {
        int order = a->names[i] == b->names[i] ? 0 : strcmp(a->names[i], b->names[i]);
        if (order)
            return order;
    }
    return COMPARE(a->method, b->method);
}

/* JFR readers need a class for every method. Native code gets its library, as with async-profiler. */
static const char *owner_of(const struct window *window, const struct window_method *method)
{
    return method->class_name ? window_string(window, method->class_name) : names_library(window, method->mapping);
}

/* "[vdso]" loses its brackets: readers take such a class for an array, and Mission Control fails on it. */
static uint32_t key_of_owner(struct jfr_pools *pools, const struct window_method *method)
{
    const char *name = owner_of(pools->window, method);
    if (method->class_name || *name != '[')
        return key_of_text(pools, name);
    name += strspn(name, "[");
    return pools->base + intern_add(&pools->symbols, name, strcspn(name, "]"));
}

static uint32_t valid_frame(const struct window *window, uint32_t id)
{
    return id <= window->frames.count ? id : 0;
}

static int32_t kind_of_method(const struct window_frame *frame)
{
    return frame->kind <= FRAME_INLINED ? JFR_KIND_FROM_FRAME : (int32_t)frame->kind;
}

/* A frame as it stands in a stack: its method's key, line, bytecode index and type. */
struct encoded_frame {
    uint8_t size; /* 0 if no stack has it */
    uint8_t bytes[19];
};

static void mark_used_frames(const struct jfr_pools *pools, struct encoded_frame *frames)
{
    for (uint32_t number = 1; number <= pools->stacks.count; number++) {
        struct window_stack stack = window_stack(pools->window, id_at(&pools->stacks, number));
        for (size_t i = 0; i < stack.depth; i++)
            frames[valid_frame(pools->window, stack.frames[i])].size = 1;
    }
}

/* Gives keys to the methods of the frames in use. In order of name, methods and symbols compress better. */
static bool key_methods(struct jfr_pools *pools, const struct encoded_frame *frames)
{
    const struct window *window = pools->window;
    uint32_t *uses = calloc(window->methods.count + 1UL, sizeof(*uses)); /* by method: its first frame */
    struct named_method *used = calloc(window->methods.count + 1UL, sizeof(*used));
    const bool has_room = uses && used;
    size_t count = 0;
    for (uint32_t id = 1; has_room && id <= window->frames.count; id++) {
        const struct window_frame *frame = window_frame(window, id);
        if (!frames[id].size || frame->method > window->methods.count || uses[frame->method])
            continue;
        const struct window_method *method = window_method(window, frame->method);
        uses[frame->method] = id;
        used[count++] = (struct named_method){
            {owner_of(window, method), window_string(window, method->name), window_string(window, method->descriptor)},
            frame->method};
    }
    if (count)
        qsort(used, count, sizeof(*used), compare_names);
    for (size_t i = 0; i < count; i++)
        key_of_method(pools, used[i].method, kind_of_method(window_frame(window, uses[used[i].method])));
    free(uses);
    free(used);
    return has_room;
}

/* A frame is in many stacks, so it is encoded once. */
static bool encode_frames(struct jfr_pools *pools, struct encoded_frame *frames)
{
    struct buffer bytes = {0};
    mark_used_frames(pools, frames);
    bool encoded = key_methods(pools, frames);
    for (uint32_t id = 0; encoded && id <= pools->window->frames.count; id++) {
        const struct window_frame *frame = window_frame(pools->window, id);
        if (!frames[id].size)
            continue;
        bytes.size = 0;
        jfr_put_varint(&bytes, key_of_method(pools, frame->method, kind_of_method(frame)));
        jfr_put_int(&bytes, frame->line);
        jfr_put_int(&bytes, frame->bci);
        jfr_put_varint(&bytes, frame_type(pools, frame->kind));
        encoded = !bytes.failed;
        if (encoded)
            memcpy(frames[id].bytes, bytes.data, bytes.size);
        frames[id].size = (uint8_t)bytes.size;
    }
    buffer_release(&bytes);
    return encoded;
}

static void put_stack(struct jfr_pools *pools, const struct numbered_stack *entry, const struct encoded_frame *frames)
{
    const struct window *window = pools->window;
    const struct window_stack *stack = &entry->stack;
    struct buffer *out = begin_entry(pools, pools->base + entry->number);
    bool truncated = stack->depth && window_frame(window, stack->frames[stack->depth - 1])->kind == FRAME_MARKER;
    jfr_put_varint(out, truncated);
    jfr_put_varint(out, stack->depth);
    if (!buffer_reserve(out, stack->depth * sizeof(frames->bytes)))
        return;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct encoded_frame *frame = &frames[valid_frame(window, stack->frames[i])];
        /* A copy of fixed size needs no call. The next frame overwrites the excess. */
        memcpy(out->data + out->size, frame->bytes, sizeof(frame->bytes));
        out->size += frame->size;
    }
}

/* Stacks are most of a chunk. Those with the same callers go side by side, where zstd finds them cheaply. */
static void put_stacks(struct jfr_pools *pools)
{
    uint32_t count = pools->stacks.count;
    struct numbered_stack *sorted = calloc((size_t)count + 1, sizeof(*sorted));
    struct encoded_frame *frames = calloc((size_t)pools->window->frames.count + 1, sizeof(*frames));
    if (sorted && frames && encode_frames(pools, frames)) {
        for (uint32_t i = 0; i < count; i++)
            sorted[i] = (struct numbered_stack){window_stack(pools->window, id_at(&pools->stacks, i + 1)), i + 1};
        qsort(sorted, count, sizeof(*sorted), compare_from_root);
        for (uint32_t i = 0; i < count; i++)
            put_stack(pools, &sorted[i], frames);
        end_pool(pools, JFR_STACK_TRACE);
    } else {
        pools->failed = true;
    }
    free(sorted);
    free(frames);
}

/* Returns what follows the field type at `text`, or NULL if there is none. */
static const char *after_field_type(const char *text)
{
    text += strspn(text, "[");
    if (*text != 'L')
        return *text && strchr("BCDFIJSZ", *text) ? text + 1 : NULL;
    size_t length = strcspn(text, ";()");
    return length > 1 && text[length] == ';' ? text + length + 1 : NULL;
}

static bool is_descriptor(const char *text)
{
    if (*text++ != '(')
        return false;
    while (text && *text != ')')
        text = after_field_type(text);
    if (text)
        text = text[1] == 'V' ? text + 2 : after_field_type(text + 1);
    return text && !*text;
}

/* JFR readers also need a name and a well-formed descriptor. Where one is missing, they get a stand-in. */
static void put_methods(struct jfr_pools *pools)
{
    const struct window *window = pools->window;
    /* Like text compresses best beside like, so the classes' names go first. */
    for (uint32_t number = 1; number <= pools->methods.count; number++) {
        const struct method_use *use = intern_key(&pools->methods, number);
        key_of_owner(pools, window_method(window, use->method));
    }
    for (uint32_t number = 1; number <= pools->methods.count; number++) {
        const struct method_use *use = intern_key(&pools->methods, number);
        const struct window_method *method = window_method(window, use->method);
        const char *descriptor = window_string(window, method->descriptor);
        char offset[24];
        if (!method->name) {
            const struct window_mapping *mapping = window_mapping(window, method->mapping);
            snprintf(offset, sizeof(offset), "0x%" PRIx64, method->address - mapping->start + mapping->file_offset);
        }
        struct buffer *out = begin_entry(pools, pools->base + number);
        jfr_put_varint(out, key_of_id(pools, &pools->classes, key_of_owner(pools, method)));
        jfr_put_varint(out, key_of_text(pools, method->name ? window_string(window, method->name) : offset));
        jfr_put_varint(out, key_of_text(pools, is_descriptor(descriptor) ? descriptor : "()V"));
        jfr_put_varint(out, method->modifiers);
        jfr_put_varint(out, false); /* hidden */
    }
    end_pool(pools, JFR_METHOD);
}

static void put_method_details(struct jfr_pools *pools)
{
    for (uint32_t number = 1; number <= pools->methods.count; number++) {
        const struct method_use *use = intern_key(&pools->methods, number);
        const struct window_method *method = window_method(pools->window, use->method);
        if (use->kind == JFR_KIND_FROM_FRAME && method->class_name && method->name && !method->mapping &&
            !method->address && is_descriptor(window_string(pools->window, method->descriptor)))
            continue;
        struct buffer *out = begin_entry(pools, pools->base + number);
        jfr_put_int(out, use->kind);
        jfr_put_varint(out, method->class_name != 0);
        jfr_put_varint(out, method->name != 0);
        jfr_put_varint(out, jfr_symbol_key(pools, method->descriptor));
        jfr_put_varint(out, key_of_id(pools, &pools->mappings, method->mapping));
        jfr_put_varint(out, method->address);
    }
    end_pool(pools, JFR_METHOD_DETAIL);
}

static void put_mappings(struct jfr_pools *pools)
{
    for (uint32_t number = 1; number <= pools->mappings.count; number++) {
        const struct window_mapping *mapping = window_mapping(pools->window, id_at(&pools->mappings, number));
        struct buffer *out = begin_entry(pools, pools->base + number);
        jfr_put_string(out, window_string(pools->window, mapping->path));
        jfr_put_string(out, window_string(pools->window, mapping->build_id));
        jfr_put_varint(out, mapping->start);
        jfr_put_varint(out, mapping->limit);
        jfr_put_varint(out, mapping->file_offset);
    }
    end_pool(pools, JFR_MAPPING);
}

void jfr_put_code_pools(struct jfr_pools *pools)
{
    put_stacks(pools);
    put_methods(pools);
    put_method_details(pools);
    put_mappings(pools);
}
