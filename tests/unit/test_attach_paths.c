/* Paths in another process's root, which no link may leave. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/target.h"
#include "tests/unit/conf_fixture.h"

/* "file" and "dir/file" are in the root, and each has a namesake outside it. */
static struct target make_root(void)
{
    assert_int_equal(mkdir("root", 0700) | mkdir("root/dir", 0700) | mkdir("dir", 0700), 0);
    conf_fixture_write("root/file", "top");
    conf_fixture_write("root/dir/file", "deep");
    conf_fixture_write("file", "outside");
    conf_fixture_write("dir/file", "outside");
    return (struct target){.proc = -1, .root = open("root", O_PATH | O_CLOEXEC)};
}

static void assert_reads(const struct target *target, const char *path, const char *expected)
{
    const int fd = target_open_file(target, path);
    char text[16] = "";

    assert_true(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
    assert_string_equal(text, expected);
    close(fd);
}

static void links_and_dots_stay_inside(void **state)
{
    struct target target = make_root();

    (void)state;
    assert_int_equal(symlink("/file", "root/dir/absolute") | symlink("../../../dir", "root/dir/up") |
                         symlink("file", "root/dir/beside") | symlink("dir/up", "root/chain"),
                     0);
    assert_reads(&target, "//dir/./file", "deep");
    assert_reads(&target, "/../file", "top");
    assert_reads(&target, "/dir/absolute", "top");
    assert_reads(&target, "/dir/up/file", "deep");
    assert_reads(&target, "/dir/beside", "deep");
    assert_reads(&target, "/chain/../file", "top");
    target_close(&target);
}

static void what_is_no_file_inside_is_refused(void **state)
{
    struct target target = make_root();

    (void)state;
    assert_int_equal(symlink(conf_fixture_path("file"), "root/out") | symlink("loop", "root/dir/loop") |
                         mkfifo("root/pipe", 0600),
                     0);
    assert_int_equal(target_open_file(&target, "/out"), -ENOENT);
    assert_int_equal(target_open_file(&target, "/dir/loop"), -ELOOP);
    assert_int_equal(target_open_file(&target, "/pipe"), -EPERM);
    assert_int_equal(target_open_file(&target, "/file/more"), -ENOTDIR);
    target_close(&target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(links_and_dots_stay_inside),
        CONF_TEST(what_is_no_file_inside_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
