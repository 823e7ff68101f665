#include "tests/unit/run_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/formats/jfr/reader.h"
#include "lib/util/file.h"
#include "lib/util/say.h"
#include "lib/window/names.h"
#include "ring/control.h"
#include "ring/names.h"
#include "ring/ring.h"

struct run_fixture run;

static union ring_name_buffer name;
static struct ring_file *exporter;

static void say_line(void *context, const char *line)
{
    (void)context;
    say("%s", line);
}

void run_configure(const char *options)
{
    char text[CONF_TEXT_MAX];

    (void)snprintf(text, sizeof(text), "store.dir=%s,%s", conf_fixture_path("store"), options);
    assert_int_equal(conf_fixture_load(NULL, NULL, text), 0);
    assert_int_equal(
        ring_text_publish(run.jvm->settings, text, (size_t)conf_write(&conf_fixture.conf, text, sizeof(text))), 0);
    assert_true(journal_read_settings(exporter, &run.conf));
    delivery_stop(run.journal.outbox.delivery, 0);
    run.journal.outbox = delivery_outbox(delivery_new(&run.conf, say_line, NULL));
}

int run_fixture_setup(void **state)
{
    static const char resource[] = "service.name\0shop\0process.pid\0"
                                   "4242";
    const struct ring_plan plan = {.rings_size = 2 * RING_MAX_RECORD, .names_size = 32768, .cpus = 2};

    assert_int_equal(conf_fixture_setup(state), 0);
    assert_int_equal(ring_file_create(conf_fixture.dir, &plan, &run.jvm), 0);
    (void)snprintf(run.path, sizeof(run.path), "%s", run.jvm->path);
    assert_int_equal(ring_text_publish(run.jvm->resource, resource, sizeof(resource)), 0);
    run.jvm->state->cpu_period_ns = RUN_PERIOD;
    run.jvm->state->wall_period_ns = RUN_PERIOD;
    assert_int_equal(ring_file_open(run.path, &exporter), 0);
    run.journal = (struct journal){.file = exporter, .conf = &run.conf, .symbols = native_symbols_new(0)};
    say_through(exporter);
    run_configure("");
    return 0;
}

int run_fixture_teardown(void **state)
{
    delivery_stop(run.journal.outbox.delivery, 0);
    say_through(NULL);
    native_symbols_free(run.journal.symbols);
    ring_file_close(exporter);
    ring_file_close(run.jvm);
    store_listing_release(&run.listing);
    window_free(run.window);
    buffer_release(&run.text);
    memset(&run, 0, sizeof(run));
    return conf_fixture_teardown(state);
}

void run_backdate(uint64_t ns)
{
    struct ring_header *header = &run.jvm->header;

    assert_true(header->start_time > ns);
    header->start_time -= ns;
    header->start_epoch_ns -= ns;
    run.jvm->seals->slots[0].end_time = header->start_time;
    run.jvm->seals->slots[0].end_epoch_ns = header->start_epoch_ns;
    exporter->header = *header;
    assert_int_equal(pwrite(run.jvm->fd, header, sizeof(*header), 0), sizeof(*header));
}

void run_kill(void)
{
    ring_file_close(run.jvm);
    run.jvm = NULL;
}

static ring_ref append(enum ring_name_kind kind, uint8_t detail, size_t size)
{
    name.name = (struct ring_name){(uint8_t)kind, detail, (uint16_t)((size + 3) / 4)};

    const ring_ref ref = ring_names_append(run.jvm, run.jvm->state->generation, &name.name);

    assert_int_not_equal(ref, 0);
    return ref;
}

ring_ref run_text(const char *text)
{
    name.text.length = (uint32_t)strlen(text);
    memcpy(name.text.text, text, name.text.length);
    return append(RING_NAME_TEXT, 0, sizeof(name.text) + name.text.length);
}

ring_ref run_method(const char *holder, const char *method)
{
    const ring_ref holder_ref = holder ? run_text(holder) : 0;
    const int length = snprintf((char *)&name + sizeof(name.method), 256, "%s()V", method);

    name.method.holder = holder_ref;
    name.method.modifiers = 1;
    name.method.name_length = (uint16_t)strlen(method);
    name.method.descriptor_length = 3;
    return append(RING_NAME_METHOD, 0, sizeof(name.method) + (size_t)length);
}

ring_ref run_frame(const char *holder, const char *method, ring_ref inlined_into)
{
    const uint8_t kind = inlined_into ? RING_FRAME_INLINED : RING_FRAME_C2;

    name.frame = (struct ring_name_frame){
        .method = run_method(holder, method), .inlined_into = inlined_into, .line = 7, .bci = 3};
    return append(RING_NAME_FRAME, holder ? kind : RING_FRAME_STUB, sizeof(name.frame));
}

ring_ref run_thread(const char *thread, uint32_t id)
{
    const int length = snprintf((char *)&name + sizeof(name.thread), 256, "os%s", thread);

    name.thread.os_id = 1000 + id;
    name.thread.java_id_low = id;
    name.thread.java_id_high = 0;
    name.thread.os_name_length = 2;
    name.thread.java_name_length = (uint16_t)strlen(thread);
    return append(RING_NAME_THREAD, 0, sizeof(name.thread) + (size_t)length);
}

ring_ref run_stack(const uint32_t *words, size_t count)
{
    memcpy(name.words + 1, words, count * sizeof(*words));
    return append(RING_NAME_STACK, 0, sizeof(name.stack) + count * sizeof(*words));
}

void run_record(uint32_t ring, const void *head, size_t size, const void *rest, size_t rest_size)
{
    static union ring_record_buffer out;

    memset(&out, 0, sizeof(out));
    memcpy(out.bytes, head, size);
    if (rest_size)
        memcpy(out.bytes + size, rest, rest_size);
    out.record.size = (uint32_t)(size + rest_size + RING_RECORD_ALIGN - 1) & -(uint32_t)RING_RECORD_ALIGN;
    if (!out.record.generation)
        out.record.generation = run.jvm->state->generation;
    if (!out.record.time)
        out.record.time = ring_now();
    assert_int_equal(ring_write(run.jvm, ring, &out.record), 0);
}

void run_sample(const char *method)
{
    const uint32_t word = run_frame("Shop", method, 0);
    const struct ring_sample sample = {
        .record = {.type = RING_RECORD_SAMPLE, .thread = run_thread("main", 1)}, .weight = RUN_PERIOD, .word_count = 1};

    run_record(0, &sample, sizeof(sample), &word, sizeof(word));
}

const struct window *run_seal(void)
{
    assert_int_equal(journal_seal(&run.journal, (struct ending){0}), 0);
    for (size_t i = run_windows(); i-- > 0;)
        if (run.listing.entries.items[i].name.number == run.journal.last.number)
            return run_window(i);
    fail_msg("the window is not in the store");
    return NULL;
}

size_t run_windows(void)
{
    store_listing_release(&run.listing);
    (void)store_list(conf_fixture_path("store"), &(struct store_query){0}, &run.listing);
    return run.listing.entries.count;
}

const struct window *run_window(size_t index)
{
    struct buffer path = {0};
    struct buffer bytes = {0};

    assert_true(index < run_windows());
    store_append_path(&path, conf_fixture_path("store"), &run.listing.entries.items[index], STORE_JFR);
    assert_int_equal(file_read(buffer_text(&path), JFR_MAX_CHUNK, &bytes), 0);
    window_free(run.window);
    run.window = NULL;
    assert_int_equal(jfr_read(bytes.data, bytes.size, &run.window), 0);
    buffer_release(&path);
    buffer_release(&bytes);
    return run.window;
}

const char *run_stack_text(uint32_t id)
{
    const struct window_stack stack = window_stack(run.window, id);

    run.text.size = 0;
    for (size_t i = stack.depth; i-- > 0;) {
        names_append_method(&run.text, run.window, window_frame(run.window, stack.frames[i])->method);
        buffer_append_text(&run.text, i ? ";" : "");
    }
    return buffer_text(&run.text);
}

const char *run_said(void)
{
    char line[RING_MESSAGE_SIZE];

    run.text.size = 0;
    while (ring_message_take(exporter, line))
        buffer_printf(&run.text, "%s\n", line);
    return buffer_text(&run.text);
}

int64_t run_total(enum sample_type type)
{
    int64_t total = 0;

    for (size_t i = 0; i < run.window->samples.count; i++)
        if (run.window->samples.items[i].type == type)
            total += run.window->samples.items[i].value;
    return total;
}
