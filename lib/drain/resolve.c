#include "lib/drain/resolve.h"

#include <stdlib.h>
#include <string.h>

#include "lib/drain/own_work.h"
#include "lib/window/names.h"
#include "ring/names.h"

/* Beside those of enum resolve_as. */
enum {
    USE_FRAME = RESOLVE_STACK + 1,
    USE_NATIVE,
};

/* A few bytes of a damaged ring can stand for a whole stack, so stacks have a ceiling of their own. */
#define STACKS_MEMORY_MAX ((size_t)256 << 20)

struct key {
    uint32_t generation, ref, use, address;
};

struct answer {
    uint32_t id;
    ring_ref inlined_into; /* of a frame */
};

enum {
    RECENT_BITS = 11,
};

struct resolver {
    const struct ring_file *file;
    struct native_symbols *symbols;
    struct window *window;
    uint64_t damage;
    struct intern keys;
    ARRAY(struct answer) answers; /* by a key's id, less one */
    struct recent_answer {
        struct key key;
        struct answer answer;
    } recent[1 << RECENT_BITS];            /* most frames of a stack were in the stacks before it */
    uint32_t frames[WINDOW_MAX_DEPTH + 1]; /* one too many, so that the window sees what it must cut */
    union ring_name_buffer name;
    union ring_name_buffer stack; /* apart, since reading its frames overwrites `name` */
};

struct resolver *resolver_new(const struct ring_file *file, struct native_symbols *symbols, struct window *window)
{
    /* Not cleared: most pages of the buffers are never touched. */
    struct resolver *resolver = malloc(sizeof(*resolver));

    if (!resolver)
        return NULL;
    resolver->file = file;
    resolver->symbols = symbols;
    resolver->window = window;
    resolver->damage = 0;
    resolver->keys = (struct intern){0};
    resolver->answers = (typeof(resolver->answers)){0};
    memset(resolver->recent, 0, sizeof(resolver->recent));
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    intern_release(&resolver->keys);
    free(resolver->answers.items);
    free(resolver);
}

uint64_t resolver_damage(const struct resolver *resolver)
{
    return resolver->damage;
}

static uint32_t marker(const struct resolver *resolver, uint32_t mark)
{
    return window_add_named_frame(resolver->window, ring_mark_name(mark), FRAME_MARKER);
}

static uint32_t add_method(struct resolver *resolver, uint32_t generation)
{
    const struct ring_name_method *name = &resolver->name.method;
    struct window_method method = {.modifiers = name->modifiers};

    method.name = window_add_text(resolver->window, name->text, name->name_length);
    method.descriptor = window_add_text(resolver->window, name->text + name->name_length, name->descriptor_length);
    method.class_name = resolve(resolver, generation, name->holder, RESOLVE_CLASS);
    return method.name ? window_add_method(resolver->window, &method) : 0;
}

static uint32_t add_thread(const struct resolver *resolver)
{
    const struct ring_name_thread *name = &resolver->name.thread;
    struct window_thread thread = {
        .os_id = name->os_id,
        .java_id = (int64_t)((uint64_t)name->java_id_high << 32 | name->java_id_low),
    };

    thread.is_virtual = thread.java_id && !thread.os_id;
    thread.os_name = window_add_text(resolver->window, name->text, name->os_name_length);
    thread.java_name = window_add_text(resolver->window, name->text + name->os_name_length, name->java_name_length);
    return window_add_thread(resolver->window, &thread);
}

static struct answer add_frame(struct resolver *resolver, const struct key *key)
{
    static const enum frame_kind kinds[] = {
        [RING_FRAME_INTERPRETED] = FRAME_INTERPRETED,
        [RING_FRAME_C1] = FRAME_C1,
        [RING_FRAME_C2] = FRAME_C2,
        [RING_FRAME_INLINED] = FRAME_INLINED,
        [RING_FRAME_NATIVE_METHOD] = FRAME_JAVA_NATIVE,
        [RING_FRAME_STUB] = FRAME_STUB,
    };
    const struct ring_name_frame name = resolver->name.frame;

    if (name.name.detail >= COUNT_OF(kinds) || name.inlined_into >= key->ref) {
        resolver->damage++;
        return (struct answer){0};
    }

    const struct window_frame frame = {
        .method = resolve(resolver, key->generation, name.method, RESOLVE_METHOD),
        .line = name.line,
        .bci = name.bci == RING_NO_BCI ? 0 : name.bci,
        .kind = kinds[name.name.detail],
    };

    return (struct answer){window_add_frame(resolver->window, &frame), name.inlined_into};
}

static struct answer work_out(struct resolver *resolver, const struct key *key)
{
    static const int kinds[] = {
        [RESOLVE_TEXT] = RING_NAME_TEXT,     [RESOLVE_CLASS] = RING_NAME_TEXT,  [RESOLVE_METHOD] = RING_NAME_METHOD,
        [RESOLVE_THREAD] = RING_NAME_THREAD, [RESOLVE_STACK] = RING_NAME_STACK, [USE_FRAME] = RING_NAME_FRAME,
        [USE_NATIVE] = RING_NAME_MAPPING,
    };
    union ring_name_buffer *name = key->use == RESOLVE_STACK ? &resolver->stack : &resolver->name;
    struct window *window = resolver->window;

    if (ring_names_read(resolver->file, key->generation, key->ref, name) != kinds[key->use]) {
        resolver->damage++;
        return (struct answer){0};
    }
    switch (key->use) {
    case RESOLVE_TEXT:
        return (struct answer){.id = window_add_text(window, name->text.text, name->text.length)};
    case RESOLVE_CLASS:
        return (struct answer){.id = window_add_class_name(window, name->text.text, name->text.length)};
    case RESOLVE_METHOD:
        return (struct answer){.id = add_method(resolver, key->generation)};
    case RESOLVE_THREAD:
        return (struct answer){.id = add_thread(resolver)};
    case RESOLVE_STACK:
        return (struct answer){.id = resolve_words(resolver, key->generation, name->words + 1, name->name.words - 1U)};
    case USE_FRAME:
        return add_frame(resolver, key);
    default:
        return (struct answer){.id = native_symbols_frame(resolver->symbols, window, &name->mapping, key->address)};
    }
}

static struct answer answer_to(struct resolver *resolver, const struct key *key)
{
    const uint32_t id = resolver->window->failed ? 0 : intern_add(&resolver->keys, key, sizeof(*key));

    if (id && id <= resolver->answers.count)
        return resolver->answers.items[id - 1];
    if (!id || !array_push(&resolver->answers)) {
        resolver->window->failed = true;
        return (struct answer){0};
    }

    const struct answer answer = work_out(resolver, key);

    resolver->answers.items[id - 1] = answer;
    return answer;
}

static struct answer look_up(struct resolver *resolver, const struct key *key)
{
    struct recent_answer *recent = &resolver->recent[(key->ref + key->address) * 0x9e3779b1U >> (32 - RECENT_BITS)];

    if (memcmp(&recent->key, key, sizeof(*key)) != 0) {
        const struct answer answer = answer_to(resolver, key);

        *recent = (struct recent_answer){*key, answer};
    }
    return recent->answer;
}

uint32_t resolve(struct resolver *resolver, uint32_t generation, ring_ref ref, enum resolve_as as)
{
    return ref ? look_up(resolver, &(struct key){generation, ref, as, 0}).id : 0;
}

/* Takes the one to three words of a frame. */
static struct answer take_frame(struct resolver *resolver, uint32_t generation, const uint32_t **next,
                                const uint32_t *end)
{
    const uint32_t *words = *next;
    const uint32_t tag = words[0] & RING_WORD_TAG;
    const uint32_t rest = words[0] & ~RING_WORD_TAG;
    const int size = 1 + (tag == RING_WORD_NATIVE) + 2 * (tag == RING_WORD_KERNEL);

    if (end - words < size) {
        resolver->damage++;
        *next = end;
        return (struct answer){0};
    }
    *next += size;
    switch (tag) {
    case RING_WORD_NAME:
        return look_up(resolver, &(struct key){generation, rest, USE_FRAME, 0});
    case RING_WORD_NATIVE:
        return look_up(resolver, &(struct key){generation, rest, USE_NATIVE, words[1]});
    case RING_WORD_KERNEL:
        return (struct answer){.id = native_symbols_kernel_frame(resolver->symbols, resolver->window,
                                                                 (uint64_t)words[2] << 32 | words[1])};
    default:
        return (struct answer){.id = marker(resolver, rest)};
    }
}

uint32_t resolve_words(struct resolver *resolver, uint32_t generation, const uint32_t *words, size_t count)
{
    const uint32_t *end = words + count;
    struct answer frame = {0};
    size_t depth = 0;

    if (resolver->window->stacks.memory > STACKS_MEMORY_MAX) {
        resolver->frames[0] = marker(resolver, RING_MARK_TRUNCATED);
        return window_add_stack(resolver->window, resolver->frames, 1);
    }
    while ((words < end || frame.inlined_into) && depth < COUNT_OF(resolver->frames)) {
        if (frame.inlined_into)
            frame = look_up(resolver, &(struct key){generation, frame.inlined_into, USE_FRAME, 0});
        else
            frame = take_frame(resolver, generation, &words, end);
        resolver->frames[depth++] = frame.id ? frame.id : marker(resolver, RING_MARK_COUNT);
    }

    const size_t own = own_work_in_jvm(resolver->window, resolver->frames, depth);

    if (own && own < COUNT_OF(resolver->frames)) {
        resolver->frames[own] = marker(resolver, RING_MARK_OWN_WORK);
        depth = own + 1;
    }
    return window_add_stack(resolver->window, resolver->frames, depth);
}
