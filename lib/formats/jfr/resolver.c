#include "lib/formats/jfr/resolver.h"

#include <stdlib.h>
#include <string.h>

#include "lib/window/generated.h"
#include "lib/window/names.h"

enum {
    FRAME_CACHE_BITS = 13,
    KIND_CACHE_SIZE = 16,
    MAX_INDIRECTION = 4, /* constants that refer to constants: a symbol, a pooled string, a carrier */
};

/* The same few thousand frames make up all of a chunk's stacks. */
struct cached_frame {
    uint64_t method, type;
    int32_t line, bci;
    uint32_t frame;
};

struct jfr_resolver {
    struct jfr_chunk *chunk;
    struct window *window;
    enum jfr_origin origin;
    const struct jfr_type *string_type, *class_type, *thread_type, *method_type, *stack_type;
    const struct jfr_type *method_detail_type, *thread_detail_type;
    struct buffer text;
    struct {
        uint64_t type;
        uint32_t kind; /* 1 + an enum frame_kind */
    } kind_cache[KIND_CACHE_SIZE];
    struct cached_frame frame_cache[1 << FRAME_CACHE_BITS];
};

struct jfr_resolver *jfr_resolver_new(struct jfr_chunk *chunk, enum jfr_origin origin, struct window *window)
{
    struct jfr_resolver *resolver = calloc(1, sizeof(*resolver));
    if (!resolver)
        return NULL;
    resolver->chunk = chunk;
    resolver->window = window;
    resolver->origin = origin;
    resolver->string_type = jfr_type_by_name(&chunk->metadata, "java.lang.String");
    resolver->class_type = jfr_type_by_name(&chunk->metadata, "java.lang.Class");
    resolver->thread_type = jfr_type_by_name(&chunk->metadata, "java.lang.Thread");
    resolver->method_type = jfr_type_by_name(&chunk->metadata, "jdk.types.Method");
    resolver->stack_type = jfr_type_by_name(&chunk->metadata, "jdk.types.StackTrace");
    resolver->method_detail_type = jfr_type_by_name(&chunk->metadata, "ringprof.types.MethodDetail");
    resolver->thread_detail_type = jfr_type_by_name(&chunk->metadata, "ringprof.types.ThreadDetail");
    return resolver;
}

void jfr_resolver_free(struct jfr_resolver *resolver)
{
    if (!resolver)
        return;
    resolver->window->failed |= resolver->text.failed;
    buffer_release(&resolver->text);
    free(resolver);
}

/* The constant that `value` refers to, if that is of the given type. */
static struct jfr_constant *referent(const struct jfr_resolver *resolver, struct jfr_value value,
                                     const struct jfr_type *type)
{
    if (!value.field || !value.field->pooled || value.field->array || value.field->type != type)
        return NULL;
    return jfr_find_constant(resolver->chunk, type, value.raw);
}

static void read_constant(const struct jfr_resolver *resolver, const struct jfr_constant *constant,
                          const struct jfr_type *type, struct jfr_fields *item)
{
    struct jfr_input in = jfr_input_at(resolver->chunk, constant->offset);
    jfr_read_fields(resolver->chunk, &in, type, item);
}

static uint32_t remember(uint32_t *meaning, uint32_t id)
{
    *meaning = id + 1;
    return id;
}

/* Reads an inline string into `text`. If it is in the string pool instead, returns its constant. */
static struct jfr_constant *read_text(struct jfr_resolver *resolver, uint64_t offset)
{
    struct jfr_input in = jfr_input_at(resolver->chunk, offset);
    uint64_t key;
    resolver->text.size = 0;
    if (!jfr_get_string(&in, &resolver->text, &key))
        return NULL;
    return jfr_find_constant(resolver->chunk, resolver->string_type, key);
}

static uint32_t resolve_string(struct jfr_resolver *resolver, struct jfr_value value, unsigned depth);
static uint32_t string_at(struct jfr_resolver *resolver, uint64_t offset, unsigned depth);

/* A constant is a string, or has a string as its one field. */
static uint32_t string_constant(struct jfr_resolver *resolver, struct jfr_constant *constant,
                                const struct jfr_type *type, unsigned depth)
{
    if (!constant || depth > MAX_INDIRECTION || (type->encoding != ENCODED_STRING && type->field_count != 1))
        return 0;
    if (constant->meaning[0])
        return constant->meaning[0] - 1;
    if (type->encoding == ENCODED_STRING)
        return remember(&constant->meaning[0], string_at(resolver, constant->offset, depth + 1));
    /* What is remembered for these is no string. */
    if (type == resolver->thread_type || type == resolver->method_type || type == resolver->stack_type)
        return 0;
    struct jfr_fields item;
    read_constant(resolver, constant, type, &item);
    return remember(&constant->meaning[0], resolve_string(resolver, jfr_value_at(&item, 0), depth + 1));
}

static uint32_t string_at(struct jfr_resolver *resolver, uint64_t offset, unsigned depth)
{
    struct jfr_constant *pooled = read_text(resolver, offset);
    if (pooled)
        return string_constant(resolver, pooled, resolver->string_type, depth);
    return window_add_text(resolver->window, (const char *)resolver->text.data, resolver->text.size);
}

static bool is_inline_string(struct jfr_value value)
{
    return value.field && !value.field->array && value.field->encoding == ENCODED_STRING;
}

static uint32_t resolve_string(struct jfr_resolver *resolver, struct jfr_value value, unsigned depth)
{
    if (is_inline_string(value))
        return string_at(resolver, value.raw, depth);
    const struct jfr_type *type = value.field ? value.field->type : NULL;
    return string_constant(resolver, referent(resolver, value, type), type, depth);
}

uint32_t jfr_resolve_string(struct jfr_resolver *resolver, struct jfr_value value)
{
    return resolve_string(resolver, value, 0);
}

const char *jfr_resolve_text(struct jfr_resolver *resolver, struct jfr_value value)
{
    if (is_inline_string(value) && !read_text(resolver, value.raw))
        return buffer_text(&resolver->text);
    return window_string(resolver->window, jfr_resolve_string(resolver, value));
}

uint32_t jfr_resolve_class(struct jfr_resolver *resolver, struct jfr_value value)
{
    struct jfr_constant *constant = referent(resolver, value, resolver->class_type);
    if (!constant || constant->meaning[0])
        return constant ? constant->meaning[0] - 1 : 0;
    struct jfr_fields item;
    read_constant(resolver, constant, resolver->class_type, &item);
    uint32_t name = jfr_resolve_string(resolver, jfr_role(&item, ROLE_NAME));
    const char *text = window_string(resolver->window, name);
    /* Ours too, since an earlier release knew fewer generators, and its windows are compared with this one's. */
    if (resolver->origin != JFR_FROM_RINGPROF || generated_may_be(GENERATED_CLASS, text, strlen(text)))
        name = window_add_class_name(resolver->window, text, strlen(text));
    return remember(&constant->meaning[0], name);
}

static uint32_t resolve_thread(struct jfr_resolver *resolver, struct jfr_value value, unsigned depth)
{
    struct jfr_constant *constant = depth <= MAX_INDIRECTION ? referent(resolver, value, resolver->thread_type) : NULL;
    if (!constant || constant->meaning[0])
        return constant ? constant->meaning[0] - 1 : 0;
    struct jfr_fields item;
    read_constant(resolver, constant, resolver->thread_type, &item);
    struct window_thread thread = {
        .os_id = jfr_number(jfr_named(&item, "osThreadId")),
        .java_id = jfr_number(jfr_named(&item, "javaThreadId")),
        .os_name = jfr_resolve_string(resolver, jfr_named(&item, "osName")),
        .java_name = jfr_resolve_string(resolver, jfr_named(&item, "javaName")),
        .is_virtual = jfr_number(jfr_named(&item, "virtual")) != 0,
    };
    const struct jfr_constant *detail = jfr_find_constant(resolver->chunk, resolver->thread_detail_type, value.raw);
    if (detail) {
        read_constant(resolver, detail, resolver->thread_detail_type, &item);
        thread.carrier = resolve_thread(resolver, jfr_named(&item, "carrier"), depth + 1);
    }
    return remember(&constant->meaning[0], window_add_thread(resolver->window, &thread));
}

uint32_t jfr_resolve_thread(struct jfr_resolver *resolver, struct jfr_value value)
{
    return resolve_thread(resolver, value, 0);
}

static uint32_t resolve_mapping(struct jfr_resolver *resolver, struct jfr_value value)
{
    struct jfr_constant *constant = value.field ? referent(resolver, value, value.field->type) : NULL;
    if (!constant || strcmp(value.field->type->name, "ringprof.types.Mapping") != 0)
        return 0;
    if (constant->meaning[1])
        return constant->meaning[1] - 1;
    struct jfr_fields item;
    read_constant(resolver, constant, value.field->type, &item);
    struct window_mapping mapping = {
        .start = (uint64_t)jfr_number(jfr_named(&item, "start")),
        .limit = (uint64_t)jfr_number(jfr_named(&item, "limit")),
        .file_offset = (uint64_t)jfr_number(jfr_named(&item, "fileOffset")),
        .path = jfr_resolve_string(resolver, jfr_named(&item, "path")),
        .build_id = jfr_resolve_string(resolver, jfr_named(&item, "buildId")),
    };
    return remember(&constant->meaning[1], window_add_mapping(resolver->window, &mapping));
}

/* Replaces the stand-ins by what was recorded. Return: 1 + the kind of the method's frames, or 0 for any. */
static uint32_t read_method_detail(struct jfr_resolver *resolver, const struct jfr_constant *detail,
                                   struct window_method *method)
{
    struct jfr_fields item;
    read_constant(resolver, detail, resolver->method_detail_type, &item);
    if (!jfr_number(jfr_named(&item, "hasClass")))
        method->class_name = 0;
    if (!jfr_number(jfr_named(&item, "hasName")))
        method->name = 0;
    method->descriptor = jfr_resolve_string(resolver, jfr_role(&item, ROLE_DESCRIPTOR));
    method->mapping = resolve_mapping(resolver, jfr_named(&item, "mapping"));
    method->address = (uint64_t)jfr_number(jfr_named(&item, "address"));
    int64_t kind = jfr_number(jfr_named(&item, "frameKind"));
    return kind >= 0 && kind < FRAME_KIND_COUNT ? (uint32_t)kind + 1 : 0;
}

/* `*kind` comes from the frame's JFR type, and is corrected if the method knows better. */
static uint32_t resolve_method(struct jfr_resolver *resolver, struct jfr_value value, enum frame_kind *kind)
{
    struct jfr_constant *constant = referent(resolver, value, resolver->method_type);
    if (!constant)
        return 0;
    /* async-profiler gives a native function its library for a class, and a made-up descriptor. */
    bool class_is_library = resolver->origin == JFR_FROM_ASYNC_PROFILER && *kind >= FRAME_NATIVE;
    uint32_t *meaning = &constant->meaning[class_is_library];
    /* Only our chunks have details. There the second meaning is free, and keeps the kind that a detail gives. */
    bool is_ours = resolver->origin == JFR_FROM_RINGPROF;
    if (!*meaning) {
        const struct jfr_constant *detail =
            is_ours ? jfr_find_constant(resolver->chunk, resolver->method_detail_type, value.raw) : NULL;
        struct jfr_fields item;
        read_constant(resolver, constant, resolver->method_type, &item);
        struct window_method method = {
            .class_name = jfr_resolve_class(resolver, jfr_role(&item, ROLE_TYPE)),
            .name = jfr_resolve_string(resolver, jfr_role(&item, ROLE_NAME)),
            .descriptor = jfr_resolve_string(resolver, jfr_role(&item, ROLE_DESCRIPTOR)),
            .modifiers = (uint32_t)jfr_number(jfr_role(&item, ROLE_MODIFIERS)),
        };
        if (detail) {
            constant->meaning[1] = read_method_detail(resolver, detail, &method);
        } else if (class_is_library) {
            method.mapping = window_add_mapping(resolver->window, &(struct window_mapping){.path = method.class_name});
            method.class_name = method.descriptor = 0;
        }
        remember(meaning, window_add_method(resolver->window, &method));
    }
    if (is_ours && constant->meaning[1])
        *kind = constant->meaning[1] - 1;
    return *meaning - 1;
}

uint32_t jfr_resolve_method(struct jfr_resolver *resolver, struct jfr_value value)
{
    enum frame_kind kind = FRAME_INTERPRETED;
    return resolve_method(resolver, value, &kind);
}

static enum frame_kind resolve_frame_kind(struct jfr_resolver *resolver, struct jfr_value value)
{
    static const enum frame_kind kinds[JFR_FRAME_TYPE_COUNT] = {
        [JFR_FRAME_INTERPRETED] = FRAME_INTERPRETED,
        [JFR_FRAME_JIT] = FRAME_C2,
        [JFR_FRAME_INLINED] = FRAME_INLINED,
        [JFR_FRAME_NATIVE] = FRAME_JAVA_NATIVE,
        [JFR_FRAME_CPP] = FRAME_NATIVE,
        [JFR_FRAME_KERNEL] = FRAME_KERNEL,
        [JFR_FRAME_C1] = FRAME_C1,
    };
    const char *name = jfr_resolve_text(resolver, value);
    for (size_t type = 0; type < JFR_FRAME_TYPE_COUNT; type++) {
        if (strcmp(name, jfr_frame_type_names[type]) == 0)
            return type == JFR_FRAME_NATIVE && resolver->origin == JFR_FROM_ASYNC_PROFILER ? FRAME_NATIVE : kinds[type];
    }
    return FRAME_INTERPRETED;
}

static uint32_t resolve_frame(struct jfr_resolver *resolver, const struct jfr_fields *item)
{
    struct jfr_value method = jfr_role(item, ROLE_METHOD);
    struct jfr_value type = jfr_role(item, ROLE_TYPE);
    struct cached_frame wanted = {
        .method = method.raw,
        .type = type.raw,
        .line = (int32_t)jfr_role(item, ROLE_LINE).raw,
        .bci = (int32_t)jfr_role(item, ROLE_BCI).raw,
    };
    uint64_t mixed = (wanted.method ^ (uint64_t)(uint32_t)wanted.bci << 24 ^ wanted.type << 44) * 0x9e3779b97f4a7c15;
    struct cached_frame *cached = &resolver->frame_cache[mixed >> (64 - FRAME_CACHE_BITS)];
    if (cached->frame && cached->method == wanted.method && cached->type == wanted.type &&
        cached->line == wanted.line && cached->bci == wanted.bci)
        return cached->frame;

    typeof(&resolver->kind_cache[0]) known = &resolver->kind_cache[type.raw % KIND_CACHE_SIZE];
    if (!known->kind || known->type != type.raw) {
        known->type = type.raw;
        known->kind = 1 + resolve_frame_kind(resolver, type);
    }
    enum frame_kind kind = known->kind - 1;
    struct window_frame frame = {
        .method = resolve_method(resolver, method, &kind), .line = wanted.line, .bci = wanted.bci};
    frame.kind = kind;
    wanted.frame = window_add_frame(resolver->window, &frame);
    *cached = wanted;
    return wanted.frame;
}

uint32_t jfr_resolve_stack(struct jfr_resolver *resolver, struct jfr_value value)
{
    struct jfr_constant *constant = referent(resolver, value, resolver->stack_type);
    if (!constant || constant->meaning[0])
        return constant ? constant->meaning[0] - 1 : 0;
    struct jfr_fields item;
    read_constant(resolver, constant, resolver->stack_type, &item);
    /* In our own chunks, the marker is among the frames. */
    bool truncated = resolver->origin != JFR_FROM_RINGPROF && jfr_number(jfr_role(&item, ROLE_TRUNCATED));
    struct jfr_value list = jfr_role(&item, ROLE_FRAMES);
    if (!list.field || !list.field->array || list.field->encoding != ENCODED_STRUCT)
        return remember(&constant->meaning[0], 0);

    /* One frame too many makes the window cut the stack and mark it. */
    uint32_t frames[WINDOW_MAX_DEPTH + 2];
    struct jfr_input in = jfr_input_at(resolver->chunk, list.raw);
    size_t count = jfr_get_count(&in);
    size_t depth = 0;
    while (depth < count && depth <= WINDOW_MAX_DEPTH && !in.failed) {
        jfr_read_fields(resolver->chunk, &in, list.field->type, &item);
        frames[depth++] = resolve_frame(resolver, &item);
    }
    if (truncated)
        frames[depth++] = window_add_named_frame(resolver->window, WINDOW_TRUNCATED, FRAME_MARKER);
    return remember(&constant->meaning[0], window_add_stack(resolver->window, frames, depth));
}
