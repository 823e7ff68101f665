/* The store's names, folders, listing and retention. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/store/retention.h"
#include "lib/store/room.h"
#include "lib/util/array.h"
#include "tests/unit/conf_fixture.h"

#define SECOND INT64_C(1000000000)
#define NOON (1772366400 * SECOND)
#define BLOCK 4096
#define MIB (UINT64_C(1) << 20)
#define NAME "20260301T120000.000Z-ab000000000000000000000000000000-000007-1000ms"

/* A window of one second that starts `second` seconds after noon. */
static struct store_name name_at(int64_t second)
{
    return (struct store_name){NOON + second * SECOND, NOON + (second + 1) * SECOND, 7, {0xab}};
}

static void put(const char *service, int64_t second, enum store_file file, enum conf_access access)
{
    const struct store_name name = name_at(second);
    const int store = store_make("store", access);
    const int folder = store_make_folder(store, service, access);

    assert_int_equal(store_write(folder, &name, file, "data", 4, access), 0);
    close(folder);
    close(store);
}

static void put_windows(const char *service, int64_t from, int64_t to)
{
    for (int64_t second = from; second < to; second++)
        put(service, second, STORE_JFR, CONF_ACCESS_OWNER);
}

/* The selected windows as "folder@second ...". */
static const char *listed(struct store_query query)
{
    static char text[1024];
    struct store_listing listing = {0};
    size_t length = 0;

    assert_int_equal(store_list("store", &query, &listing), 0);
    text[0] = '\0';
    for (size_t i = 0; i < listing.entries.count; i++)
        length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%s@%d", i ? " " : "",
                                   listing.entries.items[i].folder,
                                   (int)((listing.entries.items[i].name.start - NOON) / SECOND));
    store_listing_release(&listing);
    return text;
}

static void assert_store(const char *expected)
{
    assert_string_equal(listed((struct store_query){0}), expected);
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode & 0777;
}

static void limit(const char *options)
{
    assert_int_equal(conf_fixture_load(NULL, (char *[]){"RINGPROF_STORE_DIR=store", NULL}, options), 0);
}

/* `step` is how far the wall clock has been set forward. */
static uint64_t apply(struct retention *retention, int64_t bytes, int64_t second, int64_t step)
{
    return retention_apply(retention, &conf_fixture.conf, bytes,
                           (struct retention_time){NOON + (second + step) * SECOND, (second + 1) * SECOND});
}

static void names_read_back_and_sort_by_time(void **state)
{
    const struct store_name example = name_at(0);
    struct store_name previous = example;
    char previous_text[STORE_NAME_MAX];
    char text[STORE_NAME_MAX];

    (void)state;
    store_name_format(&example, STORE_JFR, previous_text);
    assert_string_equal(previous_text, NAME ".jfr.zst");
    srandom(1);
    for (int i = 0; i < 2000; i++) {
        struct window window = {.start = random() * random(), .number = (uint64_t)random(), .run_id = {(uint8_t)i}};
        struct store_name read;

        window.end = window.start + random() * 100;

        const struct store_name name = store_name_of(&window);

        assert_true(name.start <= window.start && name.end >= window.end);
        store_name_format(&name, (enum store_file)(i % STORE_FILE_KINDS), text);
        assert_int_equal(store_name_parse(text, &read), i % STORE_FILE_KINDS);
        assert_memory_equal(&read, &name, sizeof(name));
        assert_int_equal(strcmp(text, previous_text) < 0, store_name_compare(&name, &previous) < 0);
        previous = name;
        memcpy(previous_text, text, sizeof(text));
    }
}

static void look_alikes_are_not_ours(void **state)
{
    static const char *const others[] = {
        "",
        "notes.jfr.zst",
        NAME,
        NAME ".jfr",
        NAME ".jfr.zst.bak",
        NAME " (copy).jfr.zst",
        "." NAME ".jfr.zst",
        "20261301T120000.000Z-ab000000000000000000000000000000-000007-1000ms.jfr.zst",
        "20260301T120000.000Z-AB000000000000000000000000000000-000007-1000ms.jfr.zst",
        "20260301T120000.000Z-ab000000000000000000000000000000-000007-99999999999999999999ms.jfr.zst",
    };
    struct store_name name;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_int_equal(store_name_parse(others[i], &name), -EINVAL);
        assert_false(store_is_draft(others[i]));
    }
    assert_false(store_is_draft(".notes.tmp") || store_is_draft(".tmp"));
    assert_true(store_is_draft("." NAME ".pb.gz.tmp") && store_is_draft("." NAME ".unsent.a1B2c3.tmp"));
}

static void a_service_is_one_path_component(void **state)
{
    static const char *const pairs[][2] = {
        {"shop-1.2_a", "shop-1.2_a"}, {"..", "%2E."},   {"a/b c", "a%2Fb%20c"},
        {"a%2Fb", "a%252Fb"},         {"-rf", "%2Drf"}, {"", "unknown_service"},
    };
    char service[1000] = "";
    char folder[STORE_FOLDER_MAX];
    char other[STORE_FOLDER_MAX];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        store_service_folder(pairs[i][0], folder);
        assert_string_equal(folder, pairs[i][1]);
    }
    memset(service, '/', sizeof(service) - 1);
    store_service_folder(service, folder);
    service[998] = 'x';
    store_service_folder(service, other);
    assert_string_not_equal(folder, other);
    assert_int_equal(mkdir(folder, 0700), 0);
}

static void files_are_private_unless_shared_whatever_the_umask(void **state)
{
    const mode_t before = umask(0);

    (void)state;
    put("own", 0, STORE_JFR, CONF_ACCESS_OWNER);
    umask(077);
    put("shared", 0, STORE_JFR, CONF_ACCESS_GROUP);
    umask(before);
    assert_int_equal(mode_of("store"), 0700);
    assert_int_equal(mode_of("store/own"), 0700);
    assert_int_equal(mode_of("store/own/" NAME ".jfr.zst"), 0600);
    assert_int_equal(mode_of("store/shared"), 0750);
    assert_int_equal(mode_of("store/shared/" NAME ".jfr.zst"), 0640);
}

static void planted_links_are_not_followed(void **state)
{
    const struct store_name name = name_at(0);
    struct stat victim;

    (void)state;
    put_windows("shop", 1, 2);
    conf_fixture_write("victim", "precious");
    assert_int_equal(symlink("shop", "store/linked"), 0);
    assert_int_equal(symlink("../../victim", "store/shop/." NAME ".jfr.zst.tmp"), 0);
    assert_int_equal(symlink("../../victim", "store/shop/" NAME ".jfr.zst"), 0);
    assert_store("shop@1");

    const int store = store_open("store");
    const int folder = store_open_folder(store, "shop");

    assert_int_equal(store_make_folder(store, "linked", CONF_ACCESS_OWNER), -ENOTDIR);
    assert_false(store_has_file(folder, &name, STORE_JFR));
    put_windows("shop", 0, 1);
    assert_store("shop@0 shop@1");
    assert_true(stat("victim", &victim) == 0 && victim.st_size == 8);
    close(folder);
    close(store);
}

static void a_listing_selects_by_service_period_and_marker(void **state)
{
    (void)state;
    put_windows("a%2Fb", 0, 3);
    put_windows("shop", 3, 5);
    put_windows(".hidden", 0, 1);
    put("shop", 4, STORE_MARKER, CONF_ACCESS_OWNER);
    put("shop", 9, STORE_MARKER, CONF_ACCESS_OWNER);
    assert_string_equal(listed((struct store_query){.service = "a/b", .since = NOON + SECOND}), "a%2Fb@1 a%2Fb@2");
    assert_string_equal(listed((struct store_query){.service = "a%2Fb", .until = NOON + 1}), "a%2Fb@0");
    assert_string_equal(listed((struct store_query){.since = NOON + 3 * SECOND - 1}), "a%2Fb@2 shop@3 shop@4");
    assert_string_equal(listed((struct store_query){.unsent = true}), "shop@4");
}

static void old_windows_go_and_nothing_else(void **state)
{
    static const char *const kept[] = {"store/shop/notes.txt", "store/" NAME ".jfr.zst",
                                       "store/shop/." NAME ".pb.gz.tmp"};
    const char *stale_draft = "store/shop/." NAME ".jfr.zst.tmp";

    (void)state;
    put_windows("gone", 0, 1);
    put_windows("shop", 0, 4);
    put("shop", 0, STORE_PPROF, CONF_ACCESS_OWNER);
    put("shop", 0, STORE_MARKER, CONF_ACCESS_OWNER);
    put("shop", -5, STORE_MARKER, CONF_ACCESS_OWNER);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        conf_fixture_write(kept[i], "");
    conf_fixture_write(stale_draft, "");
    assert_int_equal(utimensat(AT_FDCWD, stale_draft, (const struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
    limit("retention.age=10s");
    assert_int_equal(apply(&(struct retention){0}, 0, 13, 0), 1);
    assert_store("shop@2 shop@3");
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_int_equal(access(kept[i], F_OK), 0);
    assert_int_equal(access("store/gone", F_OK) + access(stale_draft, F_OK), -2);
    assert_int_equal(access("store/shop/" NAME ".pb.gz", F_OK) + access("store/shop/" NAME ".unsent", F_OK), -2);
}

static void the_largest_service_gives_way_first(void **state)
{
    (void)state;
    put_windows("small", 0, 2);
    put_windows("large", 2, 12);
    limit("retention.size=24KiB");
    apply(&(struct retention){0}, 0, 12, 0);
    assert_store("small@0 small@1 large@9 large@10 large@11");
    limit("retention.size=1KiB");
    apply(&(struct retention){0}, 0, 12, 0);
    assert_store("large@11");
}

static void exporters_share_a_total_and_seldom_sweep(void **state)
{
    struct retention exporters[3] = {0};
    struct store_listing listing = {0};

    (void)state;
    limit("retention.size=800KiB");
    for (int second = 0; second < 400; second++) {
        put_windows("shop", second, second + 1);
        apply(&exporters[second % 3], BLOCK, second + 1, 0);
        assert_int_equal(store_list("store", &(struct store_query){0}, &listing), 0);
        assert_in_range(listing.entries.count, second < 190 ? second + 1 : 190, 200);
        store_listing_release(&listing);
    }
    assert_in_range(exporters[0].sweeps + exporters[1].sweeps + exporters[2].sweeps, 3, 25);
}

static void the_limit_follows_the_room(void **state)
{
    const struct room_ceiling usual = {256 * MIB, false};
    const struct room_ceiling chosen = {256 * MIB, true};
    const struct room roomy = {.total = 100000 * MIB, .free = 2000 * MIB};
    const struct room tight = {.total = 100000 * MIB, .free = 144 * MIB};
    const struct room memory = {.total = 8000 * MIB, .free = 8000 * MIB, .memory = 512 * MIB};

    (void)state;
    assert_int_equal(room_limit(roomy, usual, 0), 256 * MIB);
    assert_int_equal(room_limit((struct room){0}, usual, 0), 256 * MIB);
    assert_int_equal(room_limit(tight, usual, 20 * MIB), 25 * MIB);
    assert_int_equal(room_limit(tight, chosen, 20 * MIB), 36 * MIB);
    assert_int_equal(room_limit((struct room){.total = 100000 * MIB, .free = MIB}, usual, MIB), 0);
    assert_int_equal(room_limit(memory, usual, 0), 8 * MIB);
    assert_int_equal(room_limit(memory, chosen, 0), 256 * MIB);
}

static void many_stores_leave_a_disk_its_reserve(void **state)
{
    struct room disk = {.total = 2000 * MIB, .free = 1000 * MIB};
    uint64_t held[50] = {0};

    (void)state;
    for (size_t turn = 0; turn < 1000 * COUNT_OF(held); turn++) {
        uint64_t *own = &held[turn % COUNT_OF(held)];
        const uint64_t limit = room_limit(disk, (struct room_ceiling){256 * MIB, false}, *own);
        const uint64_t next = *own + MIB < limit ? *own + MIB : limit;

        disk.free = disk.free + *own - next;
        *own = next;
        assert_true(disk.free > 64 * MIB);
    }
    assert_true(held[0] > 10 * MIB && held[49] > 10 * MIB);
}

static void unwind_tables_count_and_take_half_at_most(void **state)
{
    (void)state;
    put_windows("app", 0, 4);
    assert_int_equal(mkdir("store/.unwind", 0700), 0);
    conf_fixture_write("store/.unwind/a", "table");
    conf_fixture_write("store/.unwind/b", "table");
    conf_fixture_write("store/.unwind/old", "table");
    assert_int_equal(utimensat(AT_FDCWD, "store/.unwind/old", (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
    limit("retention.size=18KiB");
    apply(&(struct retention){0}, 0, 5, 0);
    assert_string_equal(listed((struct store_query){0}), "app@2 app@3");
    assert_int_equal(access("store/.unwind/a", F_OK) | access("store/.unwind/b", F_OK), 0);
    assert_int_not_equal(access("store/.unwind/old", F_OK), 0);
}

static void retention_holds_without_its_total(void **state)
{
    struct retention retention = {0};

    (void)state;
    limit("retention.size=12KiB");
    put_windows("shop", 0, 3);
    apply(&retention, 0, 3, 0);

    const int held = open("store/.retention", O_RDWR);

    assert_int_equal(flock(held, LOCK_EX), 0);
    put_windows("shop", 3, 4);
    apply(&retention, BLOCK, 4, 0);
    assert_store("shop@2 shop@3");
    close(held);
    conf_fixture_write("store/.retention", "something else of at least the right length");
    put_windows("shop", 4, 6);
    apply(&retention, 0, 6, 0);
    assert_store("shop@4 shop@5");
}

static void steps_of_the_wall_clock_expire_nothing_early(void **state)
{
    struct retention retention = {0};

    (void)state;
    limit("retention.age=100s");
    put_windows("shop", 0, 1);
    retention_start(&retention, (struct retention_time){NOON, SECOND});
    apply(&retention, 0, 10, 7200);
    put_windows("shop", -7180, -7179);
    apply(&retention, 0, 21, -7200);
    apply(&retention, 0, 30, 0);
    apply(&retention, 0, 100, 0);
    assert_store("shop@-7180 shop@0");
    apply(&retention, 0, 130, 0);
    assert_int_equal(access("store/shop", F_OK), -1);
}

static void after_a_step_back_fresh_windows_are_not_taken_for_the_oldest(void **state)
{
    (void)state;
    put_windows("shop", 7200, 7203);
    put_windows("shop", 0, 2);
    limit("retention.size=16KiB");
    apply(&(struct retention){0}, 0, 2, 0);
    assert_store("shop@0 shop@1 shop@7202");
}

static void a_strangers_files_and_links_are_refused(void **state)
{
    const uid_t stranger = geteuid() + 1;

    (void)state;
    put_windows("shop", 0, 2);
    assert_int_equal(symlink("store", "link"), 0);
    assert_int_equal(close(store_open("link")), 0);
    if (lchown("link", stranger, (gid_t)-1) != 0) {
        print_message("only root can make another user's files\n");
        skip();
    }
    assert_int_equal(store_make("link/", CONF_ACCESS_OWNER), -EPERM);
    assert_int_equal(chown("store/shop/" NAME ".jfr.zst", stranger, (gid_t)-1), 0);
    limit("retention.age=1s");
    apply(&(struct retention){0}, 0, 100, 0);
    assert_store("shop@0");
    assert_int_equal(chown("store/shop", stranger, (gid_t)-1), 0);

    const int store = store_open("store");

    assert_int_equal(store_make_folder(store, "shop", CONF_ACCESS_OWNER), -EPERM);
    close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(names_read_back_and_sort_by_time),
        CONF_TEST(look_alikes_are_not_ours),
        CONF_TEST(a_service_is_one_path_component),
        CONF_TEST(files_are_private_unless_shared_whatever_the_umask),
        CONF_TEST(planted_links_are_not_followed),
        CONF_TEST(a_listing_selects_by_service_period_and_marker),
        CONF_TEST(old_windows_go_and_nothing_else),
        CONF_TEST(the_largest_service_gives_way_first),
        CONF_TEST(exporters_share_a_total_and_seldom_sweep),
        CONF_TEST(the_limit_follows_the_room),
        CONF_TEST(many_stores_leave_a_disk_its_reserve),
        CONF_TEST(unwind_tables_count_and_take_half_at_most),
        CONF_TEST(retention_holds_without_its_total),
        CONF_TEST(steps_of_the_wall_clock_expire_nothing_early),
        CONF_TEST(after_a_step_back_fresh_windows_are_not_taken_for_the_oldest),
        CONF_TEST(a_strangers_files_and_links_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
