/* Machine code, from a ring's record to the lines of a listing. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/asm/regions.h"
#include "cli/commands/asm/vector.h"
#include "schema/machine_code.h"
#include "tests/unit/run_fixture.h"

#define ADDRESS 0x7f0000001000
#define DAMAGED "lost.damaged_records"

static const struct filter no_filter;

static struct ring_code method(uint32_t compile_id)
{
    return (struct ring_code){.record.type = RING_RECORD_CODE,
                              .address = ADDRESS,
                              .compile_id = compile_id,
                              .osr_bci = -1,
                              .tier = compile_id ? 4 : 0,
                              .compiler = compile_id ? RING_COMPILER_C2 : RING_COMPILER_STUB,
                              .processor = RING_PROCESSOR_X86_64,
                              .name = run_frame("Shop", "total", 0)};
}

static size_t parse_bytes(const char *hex, uint8_t *bytes)
{
    size_t count = 0;
    for (; *hex; hex += 2 + (hex[2] == ' '))
        bytes[count++] = (uint8_t)strtoul((const char[]){hex[0], hex[1], 0}, NULL, 16);
    return count;
}

/* `tables` are the scopes and targets that `code` counts. */
static void write_piece(struct ring_code code, const void *tables, const char *hex)
{
    const size_t size =
        code.scope_count * sizeof(struct ring_code_scope) + code.target_count * sizeof(struct ring_code_target);
    uint8_t rest[1024];
    if (size)
        memcpy(rest, tables, size);
    code.byte_count = (uint16_t)parse_bytes(hex, rest + size);
    code.size = code.size ? code.size : code.offset + code.byte_count;
    code.stubs = code.size;
    run_record(0, &code, sizeof(code), rest, size + code.byte_count);
}

static void write_hit(uint32_t compile_id, uint32_t offset)
{
    const struct ring_sample sample = {
        .record.type = RING_RECORD_SAMPLE, .weight = RUN_PERIOD, .parts = RING_PART_PLACE};
    const struct ring_place place = {ADDRESS, offset, compile_id};
    run_record(0, &sample, sizeof(sample), &place, sizeof(place));
}

static void append_line(struct buffer *out, const struct line *line)
{
    buffer_printf(out, "%s%" PRIx32 " ", line->has_label ? "L" : "", line->offset);
    buffer_append_text(out, line->instruction.text);
    if (!*line->instruction.text)
        buffer_append_hex(out, line->bytes, line->instruction.size);
    if (line->target.name)
        buffer_printf(out, " -> %s", line->target.name);
    for (size_t i = 0; i < line->chain.depth; i++)
        buffer_printf(out, " <%s", line->chain.frames[i].method);
    buffer_printf(out, "%.*s|", (int)line->hits.samples, "********");
}

/* Seals, and compares the regions of all windows: a star for each sample, and a slash after each region. */
static void assert_listing(bool raw, const char *expected)
{
    struct gathered gathered = {.filter = &no_filter};
    struct buffer text = {0};
    regions found = {0};
    assert_int_equal(window_counter(run_seal(), DAMAGED), 0);
    for (size_t i = 0; i < run_windows(); i++) {
        run_window(i);
        assert_int_equal(gathered_add(&gathered, run.window), 0);
    }
    gathered_finish(&gathered);
    assert_int_equal(regions_find(&gathered, &(struct region_choice){.limit = 9, .whole = true, .raw = raw}, &found),
                     0);
    for (size_t i = 0; i < found.count; i++) {
        for (size_t j = 0; j < found.items[i].line_count; j++)
            append_line(&text, &found.items[i].lines[j]);
        buffer_append_byte(&text, '/');
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_release(&text);
    regions_release(&found);
    gathered_release(&gathered);
}

static void a_sample_goes_to_the_instruction_that_ran_unless_it_came_by_a_jump(void **state)
{
    (void)state;
    write_piece(method(7), NULL, "90 48 d1 e0 48 31 d8 75 f8 c3");
    write_hit(7, 1);
    write_hit(7, 4);
    write_hit(7, 4);
    assert_listing(false, "0 nop|L1 shl rax, 1***|4 xor rax, rbx|7 jne 0x7f0000001001|9 ret|/");
    assert_listing(true, "0 nop|L1 shl rax, 1*|4 xor rax, rbx**|7 jne 0x7f0000001001|9 ret|/");
}

static void lines_have_their_frames_and_calls_their_targets(void **state)
{
    const ring_ref callee = run_frame("Cart", "price", 0);
    const struct {
        struct ring_code_scope scopes[2];
        struct ring_code_target targets[3];
    } tables = {
        {{1, run_frame("Tax", "rate", run_frame("Shop", "total", 0))}, {6, 0}},
        {{ADDRESS + 0x106, 1, 9, {callee}}, {ADDRESS + 0x106, 3, 9, {callee}}, {ADDRESS + 0x999, 6, 9, {callee}}}};
    struct ring_code code = method(7);
    (void)state;
    code.scope_count = 2;
    code.target_count = 3;
    write_piece(code, &tables, "90 e8 00 01 00 00 e8 00 01 00 00");
    write_hit(7, 6);
    assert_listing(false, "0 nop <Tax.rate <Shop.total|1 call 0x7f0000001106 -> Cart.price*|6 call 0x7f000000110b|/");
}

static void code_at_the_same_address_lends_no_bytes_to_another_compilation(void **state)
{
    (void)state;
    write_piece(method(7), NULL, "48 31 d8 c3");
    write_piece(method(8), NULL, "48 01 d8 c3");
    for (uint32_t i = 0; i < 4; i++)
        write_hit((const uint32_t[]){7, 8, 8, 9}[i], 3);
    assert_listing(false, "0 add rax, rbx**|3 ret|/0 xor rax, rbx*|3 ret|/");
}

static void nor_does_a_stub_that_was_freed(void **state)
{
    (void)state;
    write_piece(method(0), NULL, "48 31 d8 c3");
    write_hit(0, 3);
    write_hit(0, 3);
    run_seal();
    write_hit(0, 1);
    write_piece(method(0), NULL, "55 c3");
    assert_listing(false, "0 xor rax, rbx**|3 ret|/0 push rbp*|1 ret|/");
}

static void decoding_resumes_where_an_instruction_is_known_to_start(void **state)
{
    (void)state;
    /* The byte at 1 starts no instruction, and the mov that could be read at 7 would cover the sample. */
    write_piece(method(7), NULL, "90 06 90 48 31 d8 90 b8 55 c3 00 00");
    write_hit(7, 3);
    write_hit(7, 6);
    write_hit(7, 8);
    assert_listing(true, "0 nop|1 0690|3 xor rax, rbx*|6 90b8*|8 push rbp*|9 ret|/");
}

static void a_piece_may_start_within_an_instruction(void **state)
{
    struct ring_code code = method(7);
    (void)state;
    code.offset = 0x400;
    write_piece(code, NULL, "31 d8 55 c3");
    write_hit(7, 0x402);
    assert_listing(false, "402 push rbp*|403 ret|/");
}

static void a_table_in_a_stub_is_not_code(void **state)
{
    (void)state;
    write_piece(method(0), NULL, "eb 04 01 02 03 04 90 c3");
    write_hit(0, 7);
    assert_listing(false, "0 jmp 0x7f0000001006|2 01020304|L6 nop*|7 ret|/");
}

static void nor_is_what_a_patch_left_of_an_instruction(void **state)
{
    (void)state;
    write_piece(method(7), NULL, "eb 06 00 00 00 00 eb 00 eb 01 90 90 c3");
    write_hit(7, 12);
    assert_listing(false, "0 jmp 0x7f0000001008|2 00000000eb00|L8 jmp 0x7f000000100b|a nop|Lb nop*|c ret|/");
}

static void nor_the_header_of_a_stub_among_many(void **state)
{
    struct ring_code code = method(0);
    (void)state;
    code.entry = 6;
    write_piece(code, NULL, "00 00 03 00 55 c3");
    write_hit(0, 4);
    assert_listing(false, "4 push rbp*|5 ret|/");
}

static void avx512_that_capstone_lacks_or_misreads_takes_only_its_own_bytes(void **state)
{
    (void)state;
    struct decoder *decoder;
    struct instruction instruction;
    uint8_t bytes[32] = {0};
    const size_t size = parse_bytes("62 f1 fd 28 fc e2", bytes); /* vpaddb ymm4, ymm0, ymm2 */
    assert_int_equal(decoder_new(CODE_X86_64, false, &decoder), 0);
    decoder_read(decoder, bytes, size, 0, &instruction);
    decoder_free(decoder);
    assert_int_equal(instruction.size, 6);
    assert_null(strstr(instruction.text, "xmm"));

    static const char *const whole[] = {
        "62 f3 75 48 25 c2 96",   "c5 f8 77", "c5 f9 70 c1 1b", "c4 e2 79 58 04 24", "62 f1 7e 48 6f 84 24 00 01 00 00",
        "c5 fe 6f 05 00 01 00 00"};
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        const size_t length = parse_bytes(whole[i], bytes);
        assert_int_equal(vector_size(bytes, sizeof(bytes)), length);
        assert_int_equal(vector_size(bytes, length - 1), 0);
    }
}

static void arm64_is_decoded_on_any_processor(void **state)
{
    struct ring_code code = method(7);
    (void)state;
    code.processor = RING_PROCESSOR_AARCH64;
    write_piece(code, NULL, "00 34 00 ca ff ff ff ff c0 ff ff b5 c0 03 5f d6");
    write_hit(7, 4);
    write_hit(7, 8);
    assert_listing(false, "L0 eor x0, x0, x0, lsl #13*|4 ffffffff*|8 cbnz x0, #0x7f0000001000|c ret|/");
}

static void a_record_that_is_too_short_is_counted_as_damage(void **state)
{
    struct ring_code code = method(7);
    (void)state;
    code.byte_count = 100;
    run_record(0, &code, sizeof(code), "short", 5);
    run_record(0, &code, sizeof(code.record), NULL, 0);
    assert_int_equal(window_counter(run_seal(), DAMAGED), 2);
}

/* With the sanitizers, this also shows that no offset in a file leads out of bounds. */
static void any_code_keeps_its_samples_and_its_lines_never_overlap(void **state)
{
    unsigned seed = 1;
    (void)state;
    run_backdate(1001 * RUN_PERIOD);
    for (uint32_t id = 0; id < 200; id++) {
        struct ring_code code = method(id % 4 ? id : 0);
        const struct ring_code_scope scopes[] = {{(uint32_t)rand_r(&seed) % 300, code.name}, {UINT32_MAX, 0}};
        struct buffer hex = {0};
        for (int i = 0; i < 200; i++)
            buffer_printf(&hex, "%02x", rand_r(&seed) % 256);
        code.processor = id % 3 ? RING_PROCESSOR_X86_64 : RING_PROCESSOR_AARCH64;
        code.offset = (uint32_t)rand_r(&seed) % 64;
        code.entry = id % 2 ? (uint32_t)rand_r(&seed) : 0;
        code.size = 200;
        code.scope_count = 2;
        write_piece(code, scopes, buffer_text(&hex));
        for (int i = 0; i < 5; i++)
            write_hit(code.compile_id, code.offset + (uint32_t)rand_r(&seed) % 130);
        buffer_release(&hex);
    }
    write_hit(1, UINT32_MAX);
    run_seal();

    struct gathered gathered = {.filter = &no_filter};
    regions found = {0};
    int64_t samples = 0;
    assert_int_equal(gathered_add(&gathered, run.window), 0);
    gathered_finish(&gathered);
    assert_int_equal(regions_find(&gathered, &(struct region_choice){.limit = SIZE_MAX}, &found), 0);
    for (const struct region *region = found.items; region < found.items + found.count; region++) {
        samples += region->hits.samples;
        for (size_t i = 1; i < region->line_count; i++)
            assert_true(line_follows(&region->lines[i], &region->lines[i - 1]));
    }
    assert_int_equal(samples, 1000);
    assert_int_equal(regions_covered(&gathered).samples, 1000);
    regions_release(&found);
    gathered_release(&gathered);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_sample_goes_to_the_instruction_that_ran_unless_it_came_by_a_jump),
        RUN_TEST(lines_have_their_frames_and_calls_their_targets),
        RUN_TEST(code_at_the_same_address_lends_no_bytes_to_another_compilation),
        RUN_TEST(nor_does_a_stub_that_was_freed),
        RUN_TEST(decoding_resumes_where_an_instruction_is_known_to_start),
        RUN_TEST(a_piece_may_start_within_an_instruction),
        RUN_TEST(a_table_in_a_stub_is_not_code),
        RUN_TEST(nor_is_what_a_patch_left_of_an_instruction),
        RUN_TEST(nor_the_header_of_a_stub_among_many),
        cmocka_unit_test(avx512_that_capstone_lacks_or_misreads_takes_only_its_own_bytes),
        RUN_TEST(arm64_is_decoded_on_any_processor),
        RUN_TEST(a_record_that_is_too_short_is_counted_as_damage),
        RUN_TEST(any_code_keeps_its_samples_and_its_lines_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
