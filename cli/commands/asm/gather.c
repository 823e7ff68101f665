#include "cli/commands/asm/gather.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"

enum {
    /* Far more than HotSpot compiles at once. A file that says otherwise is damaged. */
    LARGEST_ROUTINE = 16 << 20,
};

struct routine_key {
    uint64_t address;
    uint32_t run, compile_id;
};

/* One event of one window. */
struct reading {
    struct gathered *gathered;
    const struct window *window;
    const struct window_event *event;
    uint32_t run;
};

static int64_t number(const struct reading *reading, const char *field)
{
    return window_event_number(reading->window, reading->event, field);
}

static uint32_t offset_in(const struct reading *reading, const char *field)
{
    const uint64_t offset = (uint64_t)number(reading, field);
    return offset < LARGEST_ROUTINE ? (uint32_t)offset : LARGEST_ROUTINE;
}

static const void *keep(struct intern *table, const void *data, size_t size)
{
    const uint32_t id = intern_add(table, data, size);
    return id ? intern_key(table, id) : NULL;
}

static const char *keep_text(struct gathered *gathered, const char *text)
{
    const char *kept = text ? keep(&gathered->texts, text, strlen(text)) : NULL;
    return kept ? kept : "";
}

static const char *keep_method(const struct reading *reading, uint32_t method)
{
    struct buffer name = {0};
    names_append_method(&name, reading->window, method);
    const char *kept = keep_text(reading->gathered, buffer_text(&name));
    reading->gathered->failed |= name.failed;
    buffer_release(&name);
    return kept;
}

/* The event's routine; a new one in its place if `anew`. NULL when out of memory. */
static struct routine *find_routine(const struct reading *reading, bool anew)
{
    struct gathered *gathered = reading->gathered;
    const struct routine_key key = {(uint64_t)number(reading, "address"), reading->run,
                                    (uint32_t)number(reading, "compileId")};
    const uint32_t id = gathered->failed ? 0 : intern_add(&gathered->routine_keys, &key, sizeof(key));
    if (id && id <= gathered->routine_of_key.count && !anew)
        return &gathered->routines.items[gathered->routine_of_key.items[id - 1]];

    struct routine *routine = id ? array_push(&gathered->routines) : NULL;
    if (!routine || (id > gathered->routine_of_key.count && !array_push(&gathered->routine_of_key))) {
        gathered->failed = true;
        return NULL;
    }
    gathered->routine_of_key.items[id - 1] = (uint32_t)gathered->routines.count - 1;
    *routine = (struct routine){.address = key.address, .compile_id = key.compile_id};
    memcpy(routine->run_id, reading->window->run_id, sizeof(routine->run_id));
    return routine;
}

static struct spot *find_spot(struct gathered *gathered, const struct routine *routine, uint32_t offset)
{
    if (!routine)
        return NULL;
    const uint32_t key[] = {(uint32_t)(routine - gathered->routines.items), offset};
    const uint32_t id = intern_add(&gathered->spot_keys, key, sizeof(key));
    if (id && id <= gathered->spots.count)
        return &gathered->spots.items[id - 1];

    struct spot *spot = id ? array_push(&gathered->spots) : NULL;
    if (spot)
        *spot = (struct spot){.routine = key[0], .offset = offset};
    else
        gathered->failed = true;
    return spot;
}

static struct routine *describe_routine(const struct reading *reading)
{
    struct gathered *gathered = reading->gathered;
    const struct window *window = reading->window;
    const uint32_t method = (uint32_t)number(reading, "method");
    const char *name = keep_method(reading, method);
    const uint32_t size = offset_in(reading, "codeSize");
    struct routine *routine = find_routine(reading, false);

    /* A stub has no compile id, and a few kinds are freed, so that another can have its address. */
    if (routine && routine->name && (routine->name != name || routine->size != size))
        routine = find_routine(reading, true);
    if (!routine || routine->name)
        return routine;
    routine->name = name;
    routine->descriptor = keep_text(gathered, window_string(window, window_method(window, method)->descriptor));
    routine->compiler = keep_text(gathered, window_event_text(window, reading->event, "compiler"));
    routine->architecture = keep_text(gathered, window_event_text(window, reading->event, "architecture"));
    routine->service = keep_text(gathered, window_attribute(window, "service.name"));
    routine->pid = keep_text(gathered, window_attribute(window, "process.pid"));
    routine->tier = (int32_t)number(reading, "compileLevel");
    routine->osr_bci = (int32_t)number(reading, "osrBci");
    routine->size = size;
    routine->entry = offset_in(reading, "entryOffset");
    routine->stubs = offset_in(reading, "stubsOffset");
    return routine;
}

/* The JVM patches calls and field accesses as they are first used, so the latest copy is the best. */
static void add_piece(const struct reading *reading)
{
    const char *hex = window_event_text(reading->window, reading->event, "bytes");
    const uint32_t size = (uint32_t)strlen(hex) / 2;
    uint8_t bytes[WINDOW_MAX_STRING / 2];
    if (!size || !text_parse_hex(hex, bytes, size))
        return;
    struct spot *spot = find_spot(reading->gathered, describe_routine(reading), offset_in(reading, "offset"));
    if (spot) {
        spot->bytes = keep(&reading->gathered->blocks, bytes, size);
        spot->byte_count = spot->bytes ? size : 0;
    }
}

static struct chain keep_chain(const struct reading *reading)
{
    const struct window_stack stack = window_stack(reading->window, reading->event->stack);
    struct java_frame frames[WINDOW_MAX_DEPTH];
    for (size_t i = 0; i < stack.depth; i++) {
        const struct window_frame *frame = window_frame(reading->window, stack.frames[i]);
        frames[i] = (struct java_frame){keep_method(reading, frame->method), frame->line, frame->bci};
    }
    const void *kept = stack.depth ? keep(&reading->gathered->blocks, frames, stack.depth * sizeof(*frames)) : NULL;
    return (struct chain){kept, kept ? stack.depth : 0};
}

static void add_scope(const struct reading *reading)
{
    struct spot *spot = find_spot(reading->gathered, find_routine(reading, false), offset_in(reading, "endOffset"));
    const uint32_t start = offset_in(reading, "offset");
    if (!spot)
        return;
    /* A piece's first scope is cut at the piece's start. */
    if (!spot->ends_scope || start < spot->scope_start)
        spot->scope_start = start;
    if (!spot->chain.depth)
        spot->chain = keep_chain(reading);
    spot->ends_scope = true;
}

static void add_target(const struct reading *reading)
{
    struct spot *spot = find_spot(reading->gathered, find_routine(reading, false), offset_in(reading, "offset"));
    if (spot)
        spot->target =
            (struct target){keep_method(reading, (uint32_t)number(reading, "method")),
                            (uint64_t)number(reading, "targetAddress"), (uint32_t)number(reading, "targetCompileId")};
}

static void add_sample(const struct reading *reading)
{
    struct gathered *gathered = reading->gathered;
    const struct hits hits = {number(reading, "weight"), 1};
    if (hits.time <= 0)
        return;
    hits_add(&gathered->all, hits);
    if (!number(reading, "address")) {
        hits_add(&gathered->outside, hits);
        return;
    }
    struct routine *routine = find_routine(reading, false);
    struct spot *spot = find_spot(gathered, routine, offset_in(reading, "offset"));
    if (spot) {
        hits_add(&routine->hits, hits);
        hits_add(&spot->hits, hits);
    }
}

static void add_events(struct reading *reading, enum event_type_id type, void (*add)(const struct reading *))
{
    for (size_t i = 0; i < reading->window->events.count; i++) {
        reading->event = &reading->window->events.items[i];
        if (reading->event->type->id == type)
            add(reading);
    }
}

/* Filters work on samples, so the window's own give way to one for each place, whose time is its event's index. */
static int filter_places(struct gathered *gathered, struct window *window)
{
    window->samples.count = 0;
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];
        const struct window_sample sample = {
            .time = (int64_t)i, .value = 1, .thread = event->thread, .stack = event->stack, .type = SAMPLE_CPU};
        if (event->type->id == EVENT_CODE_SAMPLE)
            window_add_sample(window, &sample);
    }
    const size_t unfiltered = window->samples.count;
    const int error = filter_apply(gathered->filter, window);
    gathered->filtered_out += unfiltered - window->samples.count;
    return error ? error : window_status(window);
}

int gathered_add(void *context, struct window *window)
{
    struct gathered *gathered = context;
    const int error = filter_places(gathered, window);
    if (error || !window->samples.count)
        return error;

    struct reading reading = {.gathered = gathered, .window = window};
    reading.run = intern_add(&gathered->runs, window->run_id, sizeof(window->run_id));
    add_events(&reading, EVENT_CODE, add_piece);
    add_events(&reading, EVENT_CODE_SCOPE, add_scope);
    add_events(&reading, EVENT_CODE_TARGET, add_target);
    for (size_t i = 0; i < window->samples.count; i++) {
        reading.event = &window->events.items[window->samples.items[i].time];
        add_sample(&reading);
    }
    if (!gathered->end || window->start < gathered->start)
        gathered->start = window->start;
    if (window->end > gathered->end)
        gathered->end = window->end;
    return gathered->failed || !reading.run || gathered->texts.failed || gathered->blocks.failed ? -ENOMEM : 0;
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left;
    const struct spot *b = right;
    return a->routine != b->routine ? COMPARE(a->routine, b->routine) : COMPARE(a->offset, b->offset);
}

static int compare_routines(const void *left, const void *right)
{
    const struct routine *a = left;
    const struct routine *b = right;
    return a->hits.time != b->hits.time ? COMPARE(b->hits.time, a->hits.time) : COMPARE(a->address, b->address);
}

void gathered_finish(struct gathered *gathered)
{
    if (!gathered->spots.count)
        return;
    qsort(gathered->spots.items, gathered->spots.count, sizeof(struct spot), compare_spots);
    for (size_t i = gathered->spots.count; i-- > 0;) {
        struct routine *routine = &gathered->routines.items[gathered->spots.items[i].routine];
        routine->spots = &gathered->spots.items[i];
        routine->spot_count++;
    }
    qsort(gathered->routines.items, gathered->routines.count, sizeof(struct routine), compare_routines);
}

void gathered_release(struct gathered *gathered)
{
    intern_release(&gathered->texts);
    intern_release(&gathered->blocks);
    intern_release(&gathered->runs);
    intern_release(&gathered->routine_keys);
    intern_release(&gathered->spot_keys);
    free(gathered->routines.items);
    free(gathered->routine_of_key.items);
    free(gathered->spots.items);
}
