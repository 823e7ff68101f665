#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/array.h"
#include "lib/util/compress.h"
#include "lib/util/file.h"
#include "lib/util/hash.h"
#include "lib/util/intern.h"
#include "lib/util/text.h"
#include "tests/unit/gzip_fixture.h"

#define BAD "\xef\xbf\xbd"

static void a_buffer_stays_failed(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    buffer_printf(&buffer, "%d", 12);
    assert_null(buffer_reserve(&buffer, SIZE_MAX - 1));
    buffer_append_text(&buffer, "more");
    assert_int_equal(buffer.size, 2);
    assert_int_equal(buffer_status(&buffer), -ENOMEM);
    buffer_release(&buffer);
}

static void interned_keys_are_numbered_in_order_and_never_move(void **state)
{
    (void)state;
    struct intern table = {0};
    const char *first = intern_key(&table, intern_add(&table, "first", 5));
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t key = 2; key < 50000; key++)
            assert_int_equal(intern_add(&table, &key, sizeof(key)), key);
    }
    assert_string_equal(first, "first");
    assert_int_equal(intern_find(&table, "first", 5), 1);
    assert_int_equal(intern_find(&table, "firs", 4), 0);
    intern_release(&table);
}

/* Profile ids and the rounding of weights must come out the same in every release. */
static void hashes_are_those_of_xxh3(void **state)
{
    (void)state;
    uint8_t digest[16];
    uint8_t expected[16];
    hash128("", 0, digest);
    assert_true(text_parse_hex("99aa06d3014798d86001c324468d497f", expected, sizeof(expected)));
    assert_memory_equal(digest, expected, sizeof(digest));
    assert_int_equal(hash64("", 0, 0), 0x2d06800538d394c2);
}

static void any_bytes_become_valid_utf8(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x98\x80", "caf\xc3\xa9 \xf0\x9f\x98\x80"},
        {"\xed\xa0\xbd\xed\xb8\x80", "\xf0\x9f\x98\x80"},
        {"\xed\xa0\xbdx", BAD "x"},
        {"\xed\xb8\x80", BAD},
        {"\xc0\x80", BAD},
        {"\xe2\x82", BAD},
        {"\xf4\x90\x80\x80\xff", BAD BAD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        text_append_utf8(&text, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(buffer_text(&text), cases[i][1]);
        buffer_release(&text);
    }
    assert_int_equal(text_prefix_length("a\xc3\xa9", 3, 2), 1);
}

static void a_terminal_obeys_no_printable_text(void **state)
{
    (void)state;
    struct buffer raw = {0};
    struct buffer text = {0};
    buffer_append_text(&raw, "\x1b[2J\n\xc2\x9b\xc3\xa9");
    text_append_code_point(&raw, 0x202e);
    text_append_printable(&text, buffer_text(&raw));
    assert_string_equal(buffer_text(&text), "\\x1b[2J\\x0a\\x9b\xc3\xa9\\u202e");
    buffer_release(&raw);
    buffer_release(&text);
}

static void check_codec(int (*pack)(const void *, size_t, struct buffer *),
                        int (*unpack)(const void *, size_t, size_t, struct buffer *))
{
    static const char plain[300000] = "start";
    struct buffer packed = {0};
    struct buffer out = {0};
    assert_int_equal(pack(plain, sizeof(plain), &packed), 0);
    assert_int_equal(pack(plain, 5, &packed), 0);
    assert_int_equal(unpack(packed.data, packed.size, sizeof(plain) + 5, &out), 0);
    assert_int_equal(out.size, sizeof(plain) + 5);
    assert_string_equal(buffer_text(&out) + sizeof(plain), "start");
    assert_int_equal(unpack(packed.data, packed.size, sizeof(plain), &out), -EFBIG);
    assert_int_equal(unpack(packed.data, packed.size - 1, SIZE_MAX, &out), -EBADMSG);
    buffer_release(&packed);
    buffer_release(&out);
}

static void compressed_pieces_join_and_keep_to_their_limit(void **state)
{
    (void)state;
    check_codec(compress_gzip, decompress_gzip);
    check_codec(compress_zstd, decompress_zstd);
}

static void a_file_is_replaced_whole_and_no_draft_stays(void **state)
{
    (void)state;
    char folder[] = "/tmp/ringprof-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct buffer name = {0};
    buffer_printf(&name, "%s/file", folder);
    const char *path = buffer_text(&name);
    assert_int_equal(file_write_atomic(path, "old", 3, 0640), 0);
    struct file_draft draft;
    assert_int_equal(file_draft_open(&draft, path, 0600), 0);
    assert_int_equal(file_write_all(draft.fd, "new", 3), 0);
    file_draft_discard(&draft);

    struct buffer contents = {0};
    struct stat status;
    assert_int_equal(file_read(path, 3, &contents), 0);
    assert_string_equal(buffer_text(&contents), "old");
    assert_int_equal(file_read(path, 2, &contents), -EFBIG);
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
    assert_int_equal(file_write_atomic(path, "", 0, 0600), -ENOENT);
    buffer_release(&contents);
    buffer_release(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_stays_failed),
        cmocka_unit_test(interned_keys_are_numbered_in_order_and_never_move),
        cmocka_unit_test(hashes_are_those_of_xxh3),
        cmocka_unit_test(any_bytes_become_valid_utf8),
        cmocka_unit_test(a_terminal_obeys_no_printable_text),
        cmocka_unit_test(compressed_pieces_join_and_keep_to_their_limit),
        cmocka_unit_test(a_file_is_replaced_whole_and_no_draft_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
