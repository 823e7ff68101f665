/* What `code.enabled` records, turned into the events of schema/event_types.h that carry it. */
#include "lib/drain/reading.h"
#include "lib/util/buffer.h"

static const char *const processors[] = {
    [RING_PROCESSOR_X86_64] = CODE_X86_64,
    [RING_PROCESSOR_AARCH64] = CODE_AARCH64,
};

static const char *const compilers[] = {
    [RING_COMPILER_STUB] = "stub",       [RING_COMPILER_INTERPRETER] = "interpreter",
    [RING_COMPILER_WRAPPER] = "wrapper", [RING_COMPILER_C1] = "c1",
    [RING_COMPILER_C2] = "c2",           [RING_COMPILER_JVMCI] = "jvmci",
};

void read_place(struct reading *reading, const struct ring_place *place, const struct window_sample *sample)
{
    const struct window_event event = {.type = event_type_find(EVENT_CODE_SAMPLE),
                                       .time = sample->time,
                                       .thread = sample->thread,
                                       .stack = sample->stack};
    const union window_value values[] = {
        {(int64_t)place->address}, {(int32_t)place->compile_id}, {place->offset}, {sample->value}};

    window_add_event(reading->window, &event, values);
}

/* All of a piece's events start with the same two values. */
static void add_event(struct reading *reading, const struct ring_code *code, enum event_type_id type, uint32_t stack,
                      const int64_t *rest, size_t count)
{
    const struct window_event event = {
        .type = event_type_find(type), .time = reading_time(reading, code->record.time, 0), .stack = stack};
    union window_value values[EVENT_MAX_VALUES] = {{(int64_t)code->address}, {(int32_t)code->compile_id}};

    for (size_t i = 0; i < count; i++)
        values[2 + i].number = rest[i];
    window_add_event(reading->window, &event, values);
}

static uint32_t method_of(const struct reading *reading, uint32_t generation, const uint32_t *words)
{
    const size_t count = (words[0] & RING_WORD_TAG) == RING_WORD_NATIVE ? 2 : 1;
    const struct window_stack stack =
        window_stack(reading->window, resolve_words(reading->resolver, generation, words, count));

    return stack.depth ? window_frame(reading->window, stack.frames[0])->method : 0;
}

static void add_bytes(struct reading *reading, const struct ring_code *code, const uint8_t *bytes)
{
    struct window *window = reading->window;
    struct buffer hex = {0};

    buffer_append_hex(&hex, bytes, code->byte_count);

    const int64_t values[] = {
        code->offset,
        window_add_string(window, buffer_text(&hex)),
        window_add_string(window, processors[code->processor]),
        method_of(reading, code->record.generation, (const uint32_t[]){code->name, 0}),
        window_add_string(window, compilers[code->compiler]),
        code->tier,
        code->osr_bci,
        code->size,
        code->entry,
        code->stubs,
    };

    add_event(reading, code, EVENT_CODE, 0, values, COUNT_OF(values));
    window->failed |= hex.failed;
    buffer_release(&hex);
}

bool read_code(struct reading *reading, const union ring_record_buffer *record)
{
    struct unread unread = unread_after(record, 0);
    struct ring_code code;

    if (!unread_take(&unread, &code, sizeof(code)))
        return false;

    const uint32_t generation = code.record.generation;
    const struct ring_code_scope *scopes = unread_skip(&unread, code.scope_count * sizeof(*scopes));
    const struct ring_code_target *targets = unread_skip(&unread, code.target_count * sizeof(*targets));
    const uint8_t *bytes = unread_skip(&unread, code.byte_count);

    if (!scopes || !targets || !bytes || !code.processor || code.byte_count > WINDOW_MAX_STRING / 2)
        return false;
    /* A later release's. */
    if (code.processor >= COUNT_OF(processors) || code.compiler >= COUNT_OF(compilers))
        return true;
    add_bytes(reading, &code, bytes);
    for (size_t i = 0; i < code.scope_count; i++) {
        const int64_t values[] = {i ? scopes[i - 1].end : code.offset, scopes[i].end};
        const uint32_t stack = resolve_words(reading->resolver, generation, &scopes[i].frame, scopes[i].frame != 0);

        add_event(reading, &code, EVENT_CODE_SCOPE, stack, values, COUNT_OF(values));
    }
    for (size_t i = 0; i < code.target_count; i++) {
        const int64_t values[] = {targets[i].offset, method_of(reading, generation, targets[i].words),
                                  (int64_t)targets[i].address, (int32_t)targets[i].compile_id};

        add_event(reading, &code, EVENT_CODE_TARGET, 0, values, COUNT_OF(values));
    }
    return true;
}
