#include "tests/unit/conf_fixture.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <uchar.h>

#include "lib/util/array.h"
#include "lib/util/file.h"

static struct conf *const conf = &conf_fixture.conf;
static struct buffer printed;

static void assert_setting(const char *key, const char *value, enum conf_level level)
{
    assert_string_equal(conf_fixture_value(key), value);
    assert_int_equal(conf_level_of(conf, key), level);
}

static void the_strongest_valid_level_wins(void **state)
{
    const char *file = "[otlp]\ntimeout = 1s\n";
    char **both = VARIABLES("RINGPROF_OTLP_TIMEOUT=3s", "OTEL_EXPORTER_OTLP_TIMEOUT=2000");

    (void)state;
    assert_int_equal(conf_fixture_load(file, VARIABLES("RINGPROF_OTLP_TIMEOUT="), NULL), 0);
    assert_setting("otlp.timeout", "1s", CONF_LEVEL_FILE);
    assert_int_equal(conf_fixture_load(file, both + 1, NULL), 0);
    assert_setting("otlp.timeout", "2s", CONF_LEVEL_OTEL);
    assert_int_equal(conf_fixture_load(file, both, "otlp.timeout=4s"), 0);
    assert_setting("otlp.timeout", "4s", CONF_LEVEL_OPTION);
    assert_int_equal(conf_fixture_load(file, both, "otlp.timeout=4"), 1);
    assert_setting("otlp.timeout", "3s", CONF_LEVEL_VARIABLE);
    assert_int_equal(conf_override(conf, "otlp.timeout=5s", NULL), 0);
    assert_setting("otlp.timeout", "5s", CONF_LEVEL_OVERRIDE);
}

static void the_file_is_named_by_option_or_variable(void **state)
{
    (void)state;
    conf_fixture_write("a.conf", "window=2s");
    conf_fixture_write("b.conf", "window=3s\nconfig=a.conf");
    assert_int_equal(conf_load(conf, NULL, VARIABLES("RINGPROF_CONFIG=a.conf"), NULL), 0);
    assert_setting("window", "2s", CONF_LEVEL_FILE);
    assert_int_equal(conf_load(conf, "config=b.conf", VARIABLES("RINGPROF_CONFIG=a.conf"), &conf_fixture.reporter), 1);
    assert_setting("window", "3s", CONF_LEVEL_FILE);
    assert_error("b.conf:2: config is ignored");
    assert_int_equal(conf_load(conf, "config=/dev/null", NULL, NULL), 0);
}

static void unusable_files_are_named(void **state)
{
    static char huge[(256 * 1024) + 2];
    static const char *const cases[][2] = {
        {"missing", "No such file"}, {"pipe", "not a regular file"}, {".", "not a regular file"},
        {"huge", "256KiB"},          {"binary", "not text"},
    };

    (void)state;
    memset(huge, '#', sizeof(huge) - 1);
    conf_fixture_write("huge", huge);
    assert_int_equal(file_write_atomic("binary", "window=2s\n\0\0", 12, 0600), 0);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer_release(&conf_fixture.errors);
        assert_int_equal(conf_load_file(conf, cases[i][0], NULL, NULL, &conf_fixture.reporter), 1);
        assert_error(cases[i][1]);
        assert_setting("window", "15s", CONF_LEVEL_DEFAULT);
    }
}

static void the_wrong_file_is_given_up(void **state)
{
    struct buffer log = {0};

    (void)state;
    for (unsigned i = 0; i < 5000; i++)
        buffer_printf(&log, "INFO request %u done\n", i);
    assert_int_equal(conf_fixture_load(buffer_text(&log), NULL, NULL), 101);
    assert_error("test.conf:101: the rest is ignored");
    buffer_release(&log);
}

static void assert_sample_was_read(void)
{
    assert_setting("service.name", "caf\u00e9#\U0001F600", CONF_LEVEL_FILE);
    assert_setting("cpu.throttle", "5ms", CONF_LEVEL_FILE);
}

static void files_mean_the_same_however_they_were_saved(void **state)
{
    static const char *const files[] = {
        "service.name = caf\u00e9#\U0001F600\n[cpu]\nthrottle = 5ms\n",
        "\ufeffservice.name=caf\u00e9#\U0001F600\r\n\r\n[cpu]\r\nthrottle=5ms",
        "service.name=caf\u00e9#\U0001F600\u00a0# ours\rcpu.throttle=5ms\r",
        "; ours\n\tService.Name\t=\t'caf\u00e9#\U0001F600' # why\n [ CPU ] ; hot\nTHROTTLE = 5 MS;why\n",
        "\"service.name\" = \u201ccaf\u00e9#\U0001F600\u201d\ncpu.throttle\u00a0=\u00a0\"5ms\"#why\n",
        "service.name = caf\u00e9#\U0001F600\t# it's ours\ncpu.throttle = 1ms\n[wall]\n[]\ncpu.throttle = 5ms\n",
    };
    static const char16_t wide[] = u"\ufeffservice.name = caf\u00e9#\U0001F600\r\ncpu.throttle = 5ms\r\n";

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(conf_fixture_load(files[i], NULL, NULL), 0);
        assert_sample_was_read();
    }
    for (unsigned form = 0; form < 4; form++) {
        uint8_t bytes[sizeof(wide)];
        size_t size = 0;
        unsigned first_shift = form & 1 ? 8 : 0;

        for (const char16_t *unit = wide + (form & 2 ? 1 : 0); *unit; unit++) {
            bytes[size++] = (uint8_t)(*unit >> first_shift);
            bytes[size++] = (uint8_t)(*unit >> (8 - first_shift));
        }
        assert_int_equal(file_write_atomic("wide.conf", bytes, size, 0600), 0);
        assert_int_equal(conf_load_file(conf, "wide.conf", NULL, NULL, NULL), 0);
        assert_sample_was_read();
    }
}

static void errors_name_the_line_and_the_nearest_key(void **state)
{
    (void)state;
    assert_int_equal(conf_fixture_load("\r\nwindow = 15\r\nendpoint = x\nservice.name = \"a\nring.size: 8M\n"
                                       "[cpu]\nthrotle = 1ms\nwindow = 5s\n\x1b[2J = 1\nenabled = no\n",
                                       VARIABLES("RINGPROF_WINDWO=5s"),
                                       "store.formats=jfr,pprof,retention=1h,interval=1ms"),
                     11);
    assert_error("test.conf:2: window = 15 is ignored");
    assert_error("test.conf:3: unknown setting \"endpoint\"; did you mean otlp.endpoint?");
    assert_error("test.conf:4: service.name is ignored: its quote is not closed");
    assert_error("test.conf:5: the line is ignored: it is not \"key = value\"; write it as ring.size = ");
    assert_error("test.conf:7: unknown setting \"cpu.throtle\"; did you mean cpu.throttle?");
    assert_error("test.conf:8: unknown setting \"cpu.window\"; for window, move the line above");
    assert_error("RINGPROF_WINDWO: unknown setting; did you mean RINGPROF_WINDOW?");
    assert_error("agent options: pprof is ignored: it has no =");
    assert_error("\"retention\"; did you mean retention.age?");
    assert_error("\"interval\"; did you mean cpu.throttle?");
    assert_no_error_shows("\x1b");
    assert_true(conf->enabled && !conf->cpu.enabled);
}

static void relative_paths_start_where_they_were_written(void **state)
{
    (void)state;
    assert_int_equal(mkdir("etc", 0700), 0);
    conf_fixture_write("etc/a.conf", "otlp.ca = ./ca.pem");
    assert_int_equal(conf_load(conf, "config=etc/a.conf, store.dir=\"a,b\" ,window=2s,", NULL, NULL), 0);
    assert_string_equal(conf->otlp.ca, conf_fixture_path("etc/ca.pem"));
    assert_string_equal(conf->store.dir, conf_fixture_path("a,b"));
    assert_setting("window", "2s", CONF_LEVEL_OPTION);
}

static void others_variables_are_no_errors(void **state)
{
    (void)state;
    assert_int_equal(conf_fixture_load(NULL,
                                       VARIABLES("RINGPROF_INTERNAL_X=1", "RINGPROF_SERVICE_HOST=10.0.0.1",
                                                 "RINGPROF_SERVICE_PORT=80", "RINGPROF_SERVICE_PORT_HTTP=80",
                                                 "RINGPROF_PORT=tcp://10.0.0.1:80", "RINGPROF_PORT_80_TCP_PROTO=tcp",
                                                 "RINGPROF_SINK_PORT=udp://10.0.0.1:80", "RINGPROF_SERVICE_NAME=\"a\"",
                                                 "RINGPROFILE=1", "RINGPROF_PORT=80"),
                                       NULL),
                     1);
    assert_error("RINGPROF_PORT: unknown");
    assert_string_equal(conf->service_name, "a");
}

static void print_line(const char *line)
{
    buffer_printf(&printed, "%.24s|", line);
}

static void the_agent_prints_five_errors_and_a_count(void **state)
{
    struct conf_printer printer;
    struct conf_reporter reporter = conf_printer_start(&printer, print_line);

    (void)state;
    conf_defaults(conf);
    conf_override(conf, "a,b,c,d,e", &reporter);
    conf_printer_finish(&printer);
    assert_int_equal(printed.size, 5 * 25);
    conf_override(conf, "f,g", &reporter);
    conf_printer_finish(&printer);
    assert_string_equal(buffer_text(&printed) + (5 * 25), "2 more faults in the set|");
    buffer_release(&printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(the_strongest_valid_level_wins),
        CONF_TEST(the_file_is_named_by_option_or_variable),
        CONF_TEST(unusable_files_are_named),
        CONF_TEST(the_wrong_file_is_given_up),
        CONF_TEST(files_mean_the_same_however_they_were_saved),
        CONF_TEST(errors_name_the_line_and_the_nearest_key),
        CONF_TEST(relative_paths_start_where_they_were_written),
        CONF_TEST(others_variables_are_no_errors),
        CONF_TEST(the_agent_prints_five_errors_and_a_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
