#include "tests/unit/window_fixture.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/util/buffer.h"
#include "lib/window/round.h"

static const struct event_value_type colour = {998, "test.types.Colour", "Colour",
                                               EVENT_FIELDS({"name", "Name", FIELD_STRING, NULL})};

static const struct event_value_type space = {999, "test.types.Space", "Space",
                                              EVENT_FIELDS({"start", "Start", FIELD_ADDRESS, NULL},
                                                           {"size", "Size", FIELD_BYTES, NULL},
                                                           {"colour", "Colour", FIELD_POOLED, &colour})};

static const struct event_type types[] = {
    {998, "test.Everything", "Everything", "Test/Fields", EVENT_HAS_DURATION | EVENT_HAS_THREAD | EVENT_HAS_STACK,
     EVENT_FIELDS({"large", "Large", FIELD_LONG, NULL}, {"small", "Small", FIELD_INT, NULL},
                  {"flag", "Flag", FIELD_BOOLEAN, NULL}, {"ratio", "Ratio", FIELD_FLOAT, NULL},
                  {"exact", "Exact", FIELD_DOUBLE, NULL}, {"text", "Text", FIELD_STRING, NULL},
                  {"pause", "Pause", FIELD_TIMESPAN, NULL}, {"when", "When", FIELD_TIMESTAMP, NULL},
                  {"load", "Load", FIELD_PERCENTAGE, NULL}, {"caller", "Caller", FIELD_THREAD, NULL},
                  {"loaded", "Loaded", FIELD_CLASS, NULL}, {"compiled", "Compiled", FIELD_METHOD, NULL},
                  {"origin", "Origin", FIELD_STACK, NULL}, {"heap", "Heap", FIELD_STRUCT, &space},
                  {"shade", "Shade", FIELD_POOLED, &colour})},
    {999, "test.Tick", "Tick", "Test", 0, NULL, 0},
};

const struct event_catalog fixture_catalog = {types, COUNT_OF(types)};

struct window *fixture_empty_window(void)
{
    struct window *window = window_new();
    assert_non_null(window);
    memcpy(window->run_id, "0123456789abcdef", sizeof(window->run_id));
    window->start = FIXTURE_START;
    window->end = FIXTURE_START + 15000 * FIXTURE_MS;
    window->cpu_period = 10 * FIXTURE_MS;
    window->wall_period = 100 * FIXTURE_MS;
    return window;
}

static uint32_t java_frame(struct window *window, const char *text, size_t length, enum frame_kind kind)
{
    const char *dot = memchr(text, '.', length);
    struct window_method method = {
        .class_name = window_add_text(window, text, (size_t)(dot - text)),
        .name = window_add_text(window, dot + 1, length - (size_t)(dot + 1 - text)),
        .descriptor = window_add_string(window, "(I[Ljava/lang/String;)V"),
        .modifiers = 1,
    };
    return window_add_frame(window, &(struct window_frame){window_add_method(window, &method), 42, 7, kind});
}

uint32_t fixture_stack(struct window *window, const char *frames)
{
    uint32_t ids[16];
    size_t first = COUNT_OF(ids);
    for (const char *next = frames; *next; next += strspn(next, ";")) {
        size_t length = strcspn(next, ";");
        ids[--first] = java_frame(window, next, length, FRAME_INTERPRETED);
        next += length;
    }
    return window_add_stack(window, &ids[first], COUNT_OF(ids) - first);
}

static uint32_t example_native_stack(struct window *window)
{
    struct window_mapping libz = {.start = 0x7f0000001000,
                                  .limit = 0x7f0000009000,
                                  .file_offset = 0x3000,
                                  .path = window_add_string(window, "/usr/lib/libz.so.1"),
                                  .build_id = window_add_string(window, "c0ffee")};
    uint32_t mapping = window_add_mapping(window, &libz);
    struct window_method named = {.name = window_add_string(window, "deflate"), .mapping = mapping};
    struct window_method unnamed = {.address = 0x7f0000001234, .mapping = mapping};
    const char *native = "java/util/zip/Deflater.deflateBytes";
    uint32_t frames[] = {
        window_add_named_frame(window, "clear_page", FRAME_KERNEL),
        window_add_frame(window, &(struct window_frame){window_add_method(window, &unnamed), 0, 0, FRAME_NATIVE}),
        window_add_frame(window, &(struct window_frame){window_add_method(window, &named), 0, 0, FRAME_NATIVE}),
        java_frame(window, native, strlen(native), FRAME_JAVA_NATIVE),
        window_add_named_frame(window, "call_stub", FRAME_STUB),
        window_add_named_frame(window, WINDOW_TRUNCATED, FRAME_MARKER),
    };
    return window_add_stack(window, frames, COUNT_OF(frames));
}

struct window *fixture_example_window(void)
{
    struct window *window = fixture_empty_window();
    window->number = 7;
    window_set_attribute(window, "service.name", "checkout");
    window_set_number_attribute(window, "process.pid", 4711);
    window_set_setting(window, "cpu.throttle", "10ms");
    window_count(window, "lost.ring_full", 3);

    uint32_t name = window_add_string(window, "main");
    uint32_t main = window_add_thread(window, &(struct window_thread){4712, 1, name, name, 0, 0});
    uint32_t task =
        window_add_thread(window, &(struct window_thread){0, 31, 0, window_add_string(window, "task"), 1, main});
    uint32_t put = fixture_stack(window, "shop/Main.main;java/util/HashMap.put");
    uint32_t pay = fixture_stack(window, "shop/Main.main;shop/Cart.pay");
    uint32_t link = window_add_link(window, &(struct window_link){{1, [15] = 2}, {3, [7] = 4}});
    uint32_t bytes = window_add_string(window, "[B");
    uint32_t cart = window_add_string(window, "shop/Cart");
    uint32_t monitor = window_add_lock(window, &(struct window_lock){0x7f0012345678, cart, task});
    uint32_t blocker = window_add_lock(window, &(struct window_lock){0xc0001000, cart, 0});
    const int64_t ms = FIXTURE_MS;
    const struct window_sample samples[] = {
        {0, 30 * ms, 0, 0, main, put, 0, 0, 0, SAMPLE_CPU, THREAD_UNKNOWN},
        {0, 20 * ms, 0, 0, task, pay, link, 0, 0, SAMPLE_CPU, THREAD_UNKNOWN},
        {0, 10 * ms, 0, 0, main, example_native_stack(window), 0, 0, 0, SAMPLE_CPU, THREAD_UNKNOWN},
        {0, 700 * ms, 0, 600 * ms, main, pay, link, 0, 0, SAMPLE_WALL, THREAD_PARKED},
        {0, 100 * ms, 0, 0, main, put, 0, 0, 0, SAMPLE_WALL, THREAD_RUNNING},
        {0, 4096, 16, 0, main, put, link, 0, bytes, SAMPLE_ALLOC, THREAD_UNKNOWN},
        {0, 512, 2, 0, main, put, 0, 0, bytes, SAMPLE_LIVE, THREAD_UNKNOWN},
        {0, 5 * ms, 3, 0, main, pay, link, monitor, cart, SAMPLE_LOCK, THREAD_BLOCKED},
        {0, 2 * ms, 1, 0, task, pay, 0, blocker, cart, SAMPLE_LOCK, THREAD_PARKED},
        {0, 9, 0, 0, main, put, 0, 0, window_add_string(window, "page-faults"), SAMPLE_PROBE, THREAD_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct window_sample sample = samples[i];
        sample.time = window->start + (int64_t)(i + 1) * 1000 * ms;
        window_add_sample(window, &sample);
    }
    uint32_t red = window_add_string(window, "red");
    const union window_value values[] = {
        {-5000000000},  {-5},     {1},      {.real = 0.5},
        {.real = 0.1},  {name},   {3 * ms}, {window->end},
        {.real = 0.25}, {task},   {cart},   {window_frame(window, window_stack(window, pay).frames[0])->method},
        {put},          {0x1000}, {2048},   {red},
        {red},
    };
    window_add_event(window, &(struct window_event){&types[0], window->start, 2 * ms, main, pay, 0, 0}, values);
    return window;
}

struct dice {
    unsigned seed;
    struct window *window;
};

static uint32_t below(struct dice *dice, uint32_t limit)
{
    return (uint32_t)rand_r(&dice->seed) % limit;
}

/* Of any length in bits, so that each length of varint comes up. */
static int64_t any_number(struct dice *dice)
{
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 16 | below(dice, 1 << 16);
    return (int64_t)(below(dice, 4) ? bits >> below(dice, 64) : bits);
}

static uint32_t any_string(struct dice *dice)
{
    static const char *const pieces[] = {
        "java/util/", "Map",  "$Inner$7", "()V", "(", "L", ";", "[B", " ", "\n", "\xc3\xa9", "\xed\xa0\xbd\xed\xb8\x80",
        "\xc0\x80",   "\xff", "0x1f"};
    struct buffer text = {0};
    for (uint32_t n = below(dice, 20) ? below(dice, 4) : 100; n > 0; n--)
        buffer_append_text(&text, pieces[below(dice, COUNT_OF(pieces))]);
    uint32_t id = window_add_string(dice->window, buffer_text(&text));
    buffer_release(&text);
    return id;
}

static uint32_t any_method(struct dice *dice)
{
    struct window_method method = {.modifiers = (uint32_t)any_number(dice)};
    method.class_name = any_string(dice);
    method.name = any_string(dice);
    method.descriptor = below(dice, 2) ? window_add_string(dice->window, "(J)[I") : any_string(dice);
    if (!below(dice, 3)) {
        struct window_mapping mapping = {.start = (uint64_t)any_number(dice)};
        mapping.limit = mapping.start + 4096;
        mapping.file_offset = below(dice, 9999);
        mapping.path = any_string(dice);
        mapping.build_id = any_string(dice);
        method.mapping = window_add_mapping(dice->window, &mapping);
        method.address = mapping.start + below(dice, 5000);
    }
    return window_add_method(dice->window, &method);
}

static void add_random_constants(struct dice *dice)
{
    struct window *window = dice->window;
    uint32_t kinds = below(dice, 2) ? FRAME_KIND_COUNT : FRAME_KERNEL;
    for (uint32_t n = 1 + below(dice, 200); n > 0; n--) {
        struct window_frame frame = {.kind = below(dice, kinds)};
        frame.method = below(dice, 2) ? any_method(dice) : below(dice, window->methods.count + 1);
        frame.line = (int32_t)any_number(dice);
        frame.bci = (int32_t)below(dice, 3) - 1;
        window_add_frame(window, &frame);
    }
    for (uint32_t n = below(dice, 50); n > 0; n--) {
        uint32_t frames[WINDOW_MAX_DEPTH + 10];
        size_t depth = below(dice, 100) ? below(dice, 30) : COUNT_OF(frames) - below(dice, 20);
        for (size_t i = 0; i < depth; i++)
            frames[i] = 1 + below(dice, window->frames.count);
        window_add_stack(window, frames, depth);
    }
    for (uint32_t n = below(dice, 10); n > 0; n--) {
        struct window_thread thread = {.os_id = any_number(dice)};
        thread.java_id = below(dice, 3);
        thread.os_name = any_string(dice);
        thread.java_name = any_string(dice);
        thread.is_virtual = below(dice, 2);
        thread.carrier = thread.is_virtual ? below(dice, window->threads.count + 1) : 0;
        if (window_thread(window, thread.carrier)->carrier)
            thread.carrier = 0;
        window_add_thread(window, &thread);
    }
}

static void add_random_sample(struct dice *dice, int64_t time)
{
    struct window *window = dice->window;
    struct window_sample sample = {.time = time, .type = below(dice, SAMPLE_TYPE_COUNT)};
    sample.state = below(dice, THREAD_STATE_COUNT);
    sample.value = sample.type <= SAMPLE_WALL ? below(dice, 300) * FIXTURE_MS : any_number(dice);
    sample.count = below(dice, 2) ? below(dice, 3) : any_number(dice);
    sample.extent = any_number(dice);
    sample.thread = below(dice, window->threads.count + 1);
    sample.stack = below(dice, window->stacks.count + 1);
    sample.subject = any_string(dice);
    if (!below(dice, 3))
        sample.link = window_add_link(window, &(struct window_link){{(uint8_t)below(dice, 256)}, {0xfe}});
    window_add_sample(window, &sample);
}

static union window_value any_value(struct dice *dice, enum event_field_kind kind)
{
    switch (kind) {
    case FIELD_INT:
        return (union window_value){(int32_t)any_number(dice)};
    case FIELD_BOOLEAN:
        return (union window_value){below(dice, 2)};
    case FIELD_FLOAT:
    case FIELD_PERCENTAGE:
        return (union window_value){.real = (float)any_number(dice) / 7};
    case FIELD_DOUBLE:
        return (union window_value){.real = (double)any_number(dice) / 7};
    case FIELD_STRING:
    case FIELD_POOLED:
    case FIELD_CLASS:
        return (union window_value){any_string(dice)};
    case FIELD_THREAD:
        return (union window_value){below(dice, dice->window->threads.count + 1)};
    case FIELD_METHOD:
        return (union window_value){any_method(dice)};
    case FIELD_STACK:
        return (union window_value){below(dice, dice->window->stacks.count + 1)};
    default:
        return (union window_value){any_number(dice)};
    }
}

static void add_random_event(struct dice *dice)
{
    struct window_event event = {.type = &types[below(dice, COUNT_OF(types))]};
    event.time = any_number(dice);
    if (event.type->flags) {
        event.duration = any_number(dice);
        event.thread = (uint32_t)any_value(dice, FIELD_THREAD).number;
        event.stack = (uint32_t)any_value(dice, FIELD_STACK).number;
    }
    const struct event_field *fields[EVENT_MAX_VALUES];
    union window_value values[EVENT_MAX_VALUES];
    size_t count = event_type_flatten(event.type, fields);
    for (size_t i = 0; i < count; i++)
        values[i] = any_value(dice, fields[i]->kind);
    window_add_event(dice->window, &event, values);
}

struct window *fixture_random_window(unsigned seed)
{
    struct window *window = fixture_empty_window();
    struct dice dice = {seed, window};
    window->run_id[0] = (uint8_t)seed;
    window->number = (uint64_t)any_number(&dice);
    window->cpu_period += below(&dice, 1000);
    add_random_constants(&dice);
    int64_t time = window->start - 1000;
    for (uint32_t n = below(&dice, 300); n > 0; n--)
        add_random_sample(&dice, time += 1 + below(&dice, 50000000));
    for (uint32_t n = below(&dice, 10); n > 0; n--) {
        add_random_event(&dice);
        const char *key = window_string(window, any_string(&dice));
        window_set_setting(window, key, window_string(window, any_string(&dice)));
        window_count(window, key, any_number(&dice));
        if (n % 2)
            window_set_attribute(window, key, window_string(window, any_string(&dice)));
        else
            window_set_number_attribute(window, key, any_number(&dice));
    }
    assert_int_equal(window_round(window), 0);
    return window;
}

static void describe_method(struct buffer *out, const struct window *window, uint32_t id)
{
    const struct window_method *method = window_method(window, id);
    const struct window_mapping *mapping = window_mapping(window, method->mapping);
    buffer_printf(out, "<%s|%s|%s|%u|%" PRIx64 "|%s|%s|%" PRIx64 "|%" PRIx64 "|%" PRIx64 ">",
                  window_string(window, method->class_name), window_string(window, method->name),
                  window_string(window, method->descriptor), method->modifiers, method->address,
                  window_string(window, mapping->path), window_string(window, mapping->build_id), mapping->start,
                  mapping->limit, mapping->file_offset);
}

static void describe_stack(struct buffer *out, const struct window *window, uint32_t id)
{
    struct window_stack stack = window_stack(window, id);
    for (size_t i = 0; i < stack.depth; i++) {
        const struct window_frame *frame = window_frame(window, stack.frames[i]);
        describe_method(out, window, frame->method);
        buffer_printf(out, "%d %d %u;", frame->line, frame->bci, frame->kind);
    }
}

static void describe_thread(struct buffer *out, const struct window *window, uint32_t id)
{
    for (const struct window_thread *thread; id; id = thread->carrier) {
        thread = window_thread(window, id);
        buffer_printf(out, "(%" PRId64 "|%" PRId64 "|%s|%s|%u)", thread->os_id, thread->java_id,
                      window_string(window, thread->os_name), window_string(window, thread->java_name),
                      thread->is_virtual);
    }
}

static void describe_sample(struct buffer *out, const struct window *window, const struct window_sample *sample)
{
    buffer_printf(out, "\nsample %d %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s ", sample->type,
                  sample->state, sample->time, sample->value, sample->count, sample->extent,
                  window_string(window, sample->subject));
    buffer_append_hex(out, window_link(window, sample->link), sizeof(struct window_link));
    buffer_printf(out, " lock %" PRIx64, window_lock(window, sample->lock)->address);
    describe_thread(out, window, window_lock(window, sample->lock)->owner);
    describe_thread(out, window, sample->thread);
    describe_stack(out, window, sample->stack);
}

static void describe_event(struct buffer *out, const struct window *window, const struct window_event *event)
{
    buffer_printf(out, "\n%s %" PRId64 " %" PRId64, event->type->name, event->time, event->duration);
    describe_thread(out, window, event->thread);
    describe_stack(out, window, event->stack);
    const struct event_field *fields[EVENT_MAX_VALUES];
    size_t count = event_type_flatten(event->type, fields);
    for (size_t i = 0; i < count; i++) {
        int64_t bits = window->values.items[event->first_value + i].number;
        enum event_field_kind kind = fields[i]->kind;
        buffer_printf(out, " %s=", fields[i]->name);
        if (kind == FIELD_STRING || kind == FIELD_POOLED || kind == FIELD_CLASS)
            buffer_append_text(out, window_string(window, (uint32_t)bits));
        else if (kind == FIELD_THREAD)
            describe_thread(out, window, (uint32_t)bits);
        else if (kind == FIELD_METHOD)
            describe_method(out, window, (uint32_t)bits);
        else if (kind == FIELD_STACK)
            describe_stack(out, window, (uint32_t)bits);
        else
            buffer_printf(out, "%" PRId64, bits);
    }
}

static void describe_properties(struct buffer *out, const struct window *window, const window_properties *properties)
{
    for (size_t i = 0; i < properties->count; i++)
        buffer_printf(out, "\nproperty %s=%s %d", window_string(window, properties->items[i].key),
                      window_string(window, properties->items[i].value), properties->items[i].is_number);
    buffer_append_text(out, "\n--");
}

/* Samples keep their order within a type. */
static const char *describe(struct buffer *out, const struct window *window)
{
    buffer_append_hex(out, window->run_id, sizeof(window->run_id));
    buffer_printf(out, " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, window->number, window->start,
                  window->end, window->cpu_period, window->wall_period);
    describe_properties(out, window, &window->attributes);
    describe_properties(out, window, &window->settings);
    for (size_t i = 0; i < window->counters.count; i++)
        buffer_printf(out, "\ncounter %s=%" PRId64, window_string(window, window->counters.items[i].name),
                      window->counters.items[i].value);
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++) {
        for (size_t i = 0; i < window->samples.count; i++) {
            if (window->samples.items[i].type == type)
                describe_sample(out, window, &window->samples.items[i]);
        }
    }
    for (size_t i = 0; i < window->events.count; i++)
        describe_event(out, window, &window->events.items[i]);
    return buffer_text(out);
}

void assert_same_window(const struct window *expected, const struct window *actual)
{
    struct buffer texts[2] = {0};
    const char *a = describe(&texts[0], expected);
    const char *b = describe(&texts[1], actual);
    assert_false(texts[0].failed || texts[1].failed);
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    size_t from = same > 200 ? same - 200 : 0;
    if (a[same] != b[same])
        fail_msg("expected\n...%.400s\nbut got\n...%.400s", a + from, b + from);
    buffer_release(&texts[0]);
    buffer_release(&texts[1]);
}

void fixture_add_samples(struct window *window, enum sample_type type, enum thread_state state, const char *frames,
                         int64_t value, int count)
{
    struct window_thread thread = {
        .java_id = 1, .java_name = window_add_string(window, strchr(frames, '/') ? "worker-1" : "C2 CompilerThread0")};
    struct window_sample sample = {.type = type,
                                   .state = state,
                                   .time = window->start,
                                   .value = value,
                                   .thread = window_add_thread(window, &thread)};
    sample.stack = strchr(frames, '/') ? fixture_stack(window, frames) : 0;
    while (count-- > 0)
        window_add_sample(window, &sample);
}

void fixture_add_event(struct window *window, enum event_type_id id, int64_t duration, const char *field,
                       int64_t number)
{
    struct window_event event = {.type = event_type_find(id), .time = window->start, .duration = duration};
    const struct event_field *fields[EVENT_MAX_VALUES];
    union window_value values[EVENT_MAX_VALUES] = {0};
    for (size_t i = 0; i < event_type_flatten(event.type, fields); i++)
        values[i].number = strcmp(fields[i]->name, field) == 0 ? number : 0;
    window_add_event(window, &event, values);
}
