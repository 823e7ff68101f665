/* What happens to the settings while a JVM runs: publishing, changes, and the choice of a store. */
#include "tests/unit/conf_fixture.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/store_dir.h"
#include "conf/table.h"

static struct conf *const conf = &conf_fixture.conf;
static struct conf other;
static char text[CONF_TEXT_MAX];

static void published_settings_read_back(void **state)
{
    (void)state;
    assert_int_equal(conf_fixture_load("\nservice.name = \" 'a' # b\"\nbudget.cpu = 0.05%",
                                       VARIABLES("OTEL_RESOURCE_ATTRIBUTES=v=1+2,w=%2C", "RINGPROF_OTLP_HEADERS=a=b"),
                                       "cpu.throttle=7/s,retention.size=1025KiB"),
                     0);
    assert_true(conf_write(conf, text, sizeof(text)) > 0);
    assert_int_equal(conf_read(&other, text, sizeof(text)), 0);
    assert_memory_equal((const void *)&other, (const void *)conf, offsetof(struct conf, origins));
    assert_non_null(strstr(text, "\nfile:2 service.name= 'a' # b\n"));
    for (size_t i = 0; i < conf_setting_count; i++)
        assert_int_equal(other.origins[i].level, conf->origins[i].level);
    assert_int_equal(conf_write(conf, text, 100), -ENOSPC);
}

static void other_releases_text_is_read(void **state)
{
    static const char newer[] = "ringprof-settings 2\noption new.key=1\nremote window=3s\nfile:7 cpu.engine=new\n"
                                "junk\ndefault store.dir=/x\noption ring.dir=/cut/sho";

    (void)state;
    assert_int_equal(conf_read(conf, newer, sizeof(newer) - 1), 0);
    assert_string_equal(conf_fixture_value("window"), "3s");
    assert_int_equal(conf->cpu.engine, CONF_ENGINE_AUTO);
    assert_string_equal(conf->store.dir, "/x");
    assert_string_equal(conf->ring.dir, "/dev/shm");
    assert_int_equal(conf_read(conf, "window=3s\n", 10), -EINVAL);
    assert_string_equal(conf_fixture_value("window"), "15s");
}

static void the_longest_settings_fit(void **state)
{
    size_t numbers = 0;

    (void)state;
    conf_defaults(conf);
    for (size_t i = 0; i < conf_setting_count; i++) {
        numbers += conf_settings[i].kind < CONF_TEXT;
        conf->origins[i] = (struct conf_origin){CONF_LEVEL_FILE, 999999};
        if (conf_settings[i].kind >= CONF_TEXT && conf_settings[i].size > 0)
            memset(conf_field(conf, &conf_settings[i]), 'x', conf_settings[i].size - 1);
    }
    /* No number has more than 20 digits. */
    assert_in_range(conf_write(conf, text, sizeof(text)), 1, CONF_TEXT_MAX - (20 * numbers));
}

static void note_change(void *context, const char *key, bool needs_restart)
{
    buffer_printf(context, "%s%s ", key, needs_restart ? "!" : "");
}

static void changes_that_need_a_restart_are_told_apart(void **state)
{
    struct buffer changes = {0};

    (void)state;
    conf_fixture_load("window = 5s\ncpu.throttle = 100/s", NULL, NULL);
    other = *conf;
    snprintf(other.service_name, sizeof(other.service_name), "Main");
    conf_fixture_load("window = 5000ms\nring.size = 8M", NULL, NULL);
    assert_int_equal(conf_compare(&other, conf, note_change, &changes), 2);
    assert_string_equal(buffer_text(&changes), "cpu.throttle ring.size! ");
    conf_keep_fixed(conf, &other);
    assert_int_equal(conf_compare(&other, conf, NULL, NULL), 1);
    assert_string_equal(conf->service_name, "Main");
    buffer_release(&changes);
}

static void throttles_are_compared_without_their_padding(void **state)
{
    (void)state;
    conf_fixture_load("probe.throttle = 100", NULL, NULL);
    other = *conf;
    ((char *)&other.probe.throttle)[sizeof(other.probe.throttle.kind)] ^= 1;
    assert_int_equal(conf_compare(&other, conf, NULL, NULL), 0);
    other.probe.throttle.kind = CONF_THROTTLE_RATE;
    assert_int_equal(conf_compare(&other, conf, NULL, NULL), 1);
}

static void a_swapped_link_is_a_change(void **state)
{
    (void)state;
    assert_int_equal(mkdir("old", 0700) | mkdir("new", 0700), 0);
    conf_fixture_write("old/a.conf", "window=2s");
    conf_fixture_write("new/a.conf", "window=3s");
    assert_int_equal(symlink("old", "..data") | symlink("..data/a.conf", "a.conf") | symlink("new", "..next"), 0);
    assert_int_equal(conf_load(conf, "config=a.conf", NULL, NULL), 0);
    assert_false(conf_file_changed(conf));
    assert_int_equal(rename("..next", "..data"), 0);
    assert_true(conf_file_changed(conf));
    assert_false(conf_file_changed(conf));
    assert_int_equal(unlink("new/a.conf"), 0);
    assert_true(conf_file_changed(conf));
    conf_fixture_write("new/a.conf", "window=4s");
    assert_true(conf_file_changed(conf));
}

static int choose(const char *system, bool create)
{
    return conf_choose_store_dir(conf, conf_fixture_path(system), conf_fixture.dir, create, &conf_fixture.reporter);
}

static const char *with_uid(const char *prefix)
{
    static char name[64];

    snprintf(name, sizeof(name), "%s%u", prefix, (unsigned)geteuid());
    return name;
}

static void the_default_store_is_private_and_made_only_on_request(void **state)
{
    static const char *const cases[][2] = {{"lib", "lib/"}, {"missing/lib", "ringprof-"}};
    struct stat status;

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        conf_defaults(conf);
        assert_int_equal(choose(cases[i][0], false), 0);
        assert_string_equal(conf->store.dir, conf_fixture_path(with_uid(cases[i][1])));
        assert_int_equal(lstat(conf->store.dir, &status), -1);
        assert_int_equal(choose(cases[i][0], true), 0);
        assert_string_equal(conf->store.dir, conf_fixture_path(with_uid(cases[i][1])));
        assert_int_equal(lstat(conf->store.dir, &status), 0);
        assert_int_equal(status.st_mode, S_IFDIR | 0700);
    }
}

static void assert_store_refused(void)
{
    conf_defaults(conf);
    assert_int_equal(choose("missing/lib", true), -EEXIST);
    assert_string_equal(conf->store.dir, "");
    assert_error("remove it, or set store.dir");
}

static void a_planted_link_or_open_folder_is_refused(void **state)
{
    (void)state;
    assert_int_equal(mkdir("target", 0700) | symlink("target", with_uid("ringprof-")), 0);
    assert_store_refused();
    assert_int_equal(unlink(with_uid("ringprof-")), 0);
    assert_int_equal(rename("target", with_uid("ringprof-")), 0);
    assert_int_equal(chmod(with_uid("ringprof-"), 0777), 0);
    assert_store_refused();
}

static void another_users_folder_is_refused(void **state)
{
    (void)state;
    assert_int_equal(mkdir(with_uid("ringprof-"), 0700), 0);
    if (chown(with_uid("ringprof-"), geteuid() + 1, (gid_t)-1) != 0) {
        print_message("only root can make another user's folder\n");
        skip();
    }
    assert_store_refused();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(published_settings_read_back),
        CONF_TEST(other_releases_text_is_read),
        CONF_TEST(the_longest_settings_fit),
        CONF_TEST(changes_that_need_a_restart_are_told_apart),
        CONF_TEST(throttles_are_compared_without_their_padding),
        CONF_TEST(a_swapped_link_is_a_change),
        CONF_TEST(the_default_store_is_private_and_made_only_on_request),
        CONF_TEST(a_planted_link_or_open_folder_is_refused),
        CONF_TEST(another_users_folder_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
