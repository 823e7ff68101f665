/* The tables' thread, their cache, and what becomes of damaged ones. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "exporter/unwind_tables.h"
#include "lib/store/unwind_cache.h"
#include "lib/util/file.h"
#include "ring/names.h"
#include "tests/unit/native_fixture.h"

static const char source[] = "int rand(void); int work(int x) { return rand() + x; }\n";

struct run {
    struct ring_file *file;
    struct native_tables *tables;
};

static struct run start(const char *store, uint64_t min_uptime_ns)
{
    struct run run = {.file = ring_in_folder()};

    assert_int_equal(native_tables_start(run.file, conf_fixture_path(store), CONF_ACCESS_OWNER,
                                         (struct room_ceiling){.size = UINT64_MAX}, min_uptime_ns, &run.tables),
                     0);
    return run;
}

static void want(const struct run *run, const char *path)
{
    const union mapping_buffer library = mapping_of(path);

    assert_true(ring_names_append_mapping(run->file, run->file->state->generation, &library.mapping));
    native_tables_poke(run->tables);
}

static void end(const struct run *run)
{
    native_tables_stop(run->tables);
    table_cache_remove_beside(run->file->path);
    assert_int_equal(unlink(run->file->path), 0);
    ring_file_close(run->file);
}

static struct library_key key_of(const char *path)
{
    const union mapping_buffer library = mapping_of(path);

    return library_key(&library.mapping);
}

static const char *table_path(const char *library)
{
    static char path[PATH_MAX];
    const struct library_key key = key_of(library);

    assert_true(unwind_table_path(path, sizeof(path), "store", UNWIND_STORE_FOLDER, &key));
    return path;
}

/* Return: the table's file after a run that wants it. */
static struct stat table_after_run(const char *library)
{
    const struct run run = start("store", 0);
    struct stat status;

    want(&run, library);
    await_tables(run.file, 1);
    end(&run);
    assert_int_equal(stat(table_path(library), &status), 0);
    return status;
}

static void a_table_is_built_once_unless_it_is_damaged(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    const struct stat first = table_after_run("lib.so");

    assert_int_equal(first.st_mode & 0777, 0600);
    shell("test $(stat -c %%a store/.unwind) = 700 && ln %s keep_the_inode", table_path("lib.so"));
    assert_int_equal(table_after_run("lib.so").st_ino, first.st_ino);
    shell("printf junk | dd of=keep_the_inode bs=1 seek=100 conv=notrunc status=none");
    assert_int_not_equal(table_after_run("lib.so").st_ino, first.st_ino);
}

static void the_list_is_followed_into_a_new_generation(void **state)
{
    const struct run run = start("store", 0);

    (void)state;
    build_library("first.so", source, "");
    build_library("second.so", source, "-O0 -Wl,--build-id=none");
    want(&run, "first.so");
    await_tables(run.file, 1);
    ring_names_renew(run.file, 2);
    want(&run, "second.so");
    await_tables(run.file, 2);
    assert_int_equal(access(table_path("second.so"), R_OK), 0);
    assert_true(ring_counter(run.file, RING_COUNTER_COST_TABLES_NS) > 0);
    end(&run);
}

static void nothing_is_written_before_min_uptime(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    const struct run run = start("store", 3600 * NS_PER_S);

    want(&run, "lib.so");
    while (access("store", F_OK) != 0 && ring_now() < run.file->header.start_time + 60 * NS_PER_S)
        usleep(1000);
    assert_true(ring_now() >= run.file->header.start_time + NS_PER_S);
    await_tables(run.file, 1);
    end(&run);
}

static void without_a_store_tables_lie_beside_the_ring_until_the_end(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    const struct run run = start("lib.so/store", 0);

    want(&run, "lib.so");
    await_tables(run.file, 1);
    shell("test -f %s.unwind/*.v1", run.file->path);
    end(&run);
    shell("! ls | grep ringprof");
}

static void unwind_data_that_aborts_libunwind_costs_one_table(void **state)
{
    const struct run run = start("store", 0);

    (void)state;
    /* It never says where the frame is. The name puts it first in line. */
    build_library("libjvm.so", "__asm__(\"odd: .cfi_startproc simple; ret; .cfi_endproc\");", "");
    build_library("lib.so", source, "");
    want(&run, "libjvm.so");
    want(&run, "lib.so");
    for (uint32_t count = 1; access(table_path("lib.so"), R_OK) != 0; count++)
        await_tables(run.file, count);
    end(&run);
}

static void the_cache_keeps_what_was_used_last(void **state)
{
    const struct table_cache cache = {"store", UNWIND_STORE_FOLDER, CONF_ACCESS_OWNER,
                                      30000,   24 * 3600,           {.size = UINT64_MAX}};
    struct library_key key;

    (void)state;
    build_library("lib.so", source, "");
    key = key_of("lib.so");
    table_after_run("lib.so");
    shell("cd store/.unwind && touch -d '2 days ago' * expired && for hours in 1 2 3; do "
          "truncate -s 10000 aged$hours && touch -d \"$hours hours ago\" aged$hours; done");
    assert_true(table_cache_has(&cache, &key));
    table_cache_prune(&cache);
    assert_true(table_cache_has(&cache, &key));
    shell("cd store/.unwind && test -f aged1 -a -f aged2 -a ! -f aged3 -a ! -f expired");
}

static int map_bytes(const struct buffer *bytes, size_t size, mode_t mode, const struct library_key *key)
{
    struct unwind_table table = {0};
    int result;

    assert_int_equal(file_write_atomic("table", bytes->data, size, mode), 0);
    result = unwind_table_map("table", key, unwind_plain_load, &table);
    unwind_table_unmap(&table);
    return result;
}

static void only_a_whole_private_table_of_the_library_is_mapped(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    struct library_key key = key_of("lib.so");
    struct buffer bytes = derived_table("lib.so");

    assert_int_equal(map_bytes(&bytes, bytes.size, 0600, &key), 0);
    assert_int_equal(map_bytes(&bytes, bytes.size, 0620, &key), -EPROTO);
    for (size_t i = 0; i < bytes.size; i++) {
        const size_t in_reserved = i - offsetof(struct unwind_header, reserved);

        assert_int_equal(map_bytes(&bytes, i, 0600, &key), -EPROTO);
        bytes.data[i] ^= 0x10;
        assert_int_equal(map_bytes(&bytes, bytes.size, 0600, &key), in_reserved < 2 * sizeof(uint32_t) ? 0 : -EPROTO);
        bytes.data[i] ^= 0x10;
    }
    key.build_id[5]++;
    assert_int_equal(map_bytes(&bytes, bytes.size, 0600, &key), -EPROTO);
    buffer_release(&bytes);
}

static struct unwind_table watched;
static struct buffer changed;

static uint32_t load_changed(uintptr_t address)
{
    assert_in_range(address, watched.rules, (uintptr_t)watched.mapping + watched.size - sizeof(uint32_t));
    return unwind_plain_load((uintptr_t)changed.data + (address - (uintptr_t)watched.mapping));
}

static void a_table_changed_while_mapped_leads_nowhere_outside_it(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    const struct library_key key = key_of("lib.so");

    changed = derived_table("lib.so");
    assert_int_equal(file_write_atomic("table", changed.data, changed.size, 0600), 0);
    assert_int_equal(unwind_table_map("table", &key, unwind_plain_load, &watched), 0);
    for (unsigned seed = 0; seed < 500; seed++) {
        memcpy(changed.data, watched.mapping, changed.size);
        damage(&changed, sizeof(struct unwind_header), changed.size - sizeof(struct unwind_header), seed);
        for (uint32_t address = key.text_start - 8; address < key.text_end + 1024; address++)
            unwind_table_rule(&watched, unwind_table_find(&watched, address, load_changed), load_changed);
    }
    unwind_table_unmap(&watched);
    buffer_release(&changed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(a_table_is_built_once_unless_it_is_damaged),
        CONF_TEST(the_list_is_followed_into_a_new_generation),
        CONF_TEST(nothing_is_written_before_min_uptime),
        CONF_TEST(without_a_store_tables_lie_beside_the_ring_until_the_end),
        CONF_TEST(unwind_data_that_aborts_libunwind_costs_one_table),
        CONF_TEST(the_cache_keeps_what_was_used_last),
        CONF_TEST(only_a_whole_private_table_of_the_library_is_mapped),
        CONF_TEST(a_table_changed_while_mapped_leads_nowhere_outside_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
