#include "tests/unit/conf_fixture.h"

#include <stdio.h>
#include <string.h>

#include "conf/quantity.h"
#include "conf/value.h"
#include "lib/util/array.h"

static struct conf *const conf = &conf_fixture.conf;

static void defaults_are_typed(void **state)
{
    (void)state;
    conf_defaults(conf);
    assert_true(conf->enabled && conf->cpu.enabled && conf->wall.enabled);
    assert_int_equal(conf->window_ns, 15000000000);
    assert_int_equal(conf->cpu.throttle.kind, CONF_THROTTLE_PERIOD);
    assert_int_equal(conf->cpu.throttle.value, 10000000);
    assert_int_equal(conf->budget.cpu_ppm, 10000);
    assert_int_equal(conf->ring.size, 4 << 20);
    assert_int_equal(conf->store.formats, CONF_FORMAT_JFR | CONF_FORMAT_PPROF);
    assert_int_equal(
        conf_override(conf, "cpu.engine=itimer,otlp.attach=pprof,otlp.compression=none,store.access=group", NULL), 0);
    assert_int_equal(conf->cpu.engine, CONF_ENGINE_ITIMER);
    assert_int_equal(conf->otlp.attach, CONF_ATTACH_PPROF);
    assert_int_equal(conf->otlp.compression, CONF_COMPRESSION_NONE);
    assert_int_equal(conf->store.access, CONF_ACCESS_GROUP);
}

static void every_row_fits_its_field(void **state)
{
    static const size_t sizes[] = {
        [CONF_SWITCH] = sizeof(bool),
        [CONF_DURATION] = sizeof(uint64_t),
        [CONF_SIZE] = sizeof(uint64_t),
        [CONF_SHARE] = sizeof(uint64_t),
        [CONF_PERIOD_OR_RATE] = sizeof(struct conf_throttle),
        [CONF_BYTES_OR_RATE] = sizeof(struct conf_throttle),
        [CONF_COUNT_OR_RATE] = sizeof(struct conf_throttle),
        [CONF_CHOICE] = sizeof(uint32_t),
        [CONF_SET] = sizeof(uint32_t),
    };

    (void)state;
    conf_defaults(conf);
    for (const struct conf_setting *setting = conf_settings; setting < conf_settings + conf_setting_count; setting++) {
        assert_ptr_equal(conf_find(slice_of(setting->key)), setting);
        assert_int_equal(strspn(setting->key, "abcdefghijklmnopqrstuvwxyz."), strlen(setting->key));
        assert_string_equal(conf_fixture_value(setting->key), setting->initial ? setting->initial : "");
        if (setting->kind < CONF_TEXT)
            assert_int_equal(setting->size, sizes[setting->kind]);
        else if (setting->kind < CONF_ATTRIBUTES)
            assert_in_range(setting->size, 2, CONF_PATH_MAX);
    }
}

static void spellings_mean_the_same(void **state)
{
    static const char *const cases[][3] = {
        {"window", "90 Seconds", "90s"},
        {"window", "1m30s", "90s"},
        {"window", "1.5 MIN", "90s"},
        {"window", "2M", "2min"},
        {"cpu.throttle", "10 ms", "10ms"},
        {"cpu.throttle", "10\u00a0ms", "10ms"},
        {"cpu.throttle", "250\u00b5s", "250us"},
        {"cpu.throttle", ".5ms", "500us"},
        {"cpu.throttle", "500 / s", "500/s"},
        {"cpu.throttle", "99Hz", "99/s"},
        {"retention.age", "1 day", "24h"},
        {"retention.age", "168h", "7d"},
        {"retention.size", "256M", "256MiB"},
        {"retention.size", "1.5 gb", "1536MiB"},
        {"retention.size", "268435456", "256MiB"},
        {"min.uptime", "0", "0"},
        {"budget.cpu", "0.25 %", "0.25%"},
        {"budget.cpu", "100.000%", "100%"},
        {"enabled", "OFF", "false"},
        {"otlp.thread.names", "Yes", "true"},
        {"cpu.engine", "Timer", "timer"},
        {"store.formats", "PPROF, jfr", "jfr+pprof"},
        {"store.formats", "jfr", "jfr"},
        {"store.dir", "/a b/c//", "/a b/c"},
        {"otlp.endpoint", "HTTPS://[::1]:4318/x", "HTTPS://[::1]:4318/x"},
        {"otlp.endpoint", "none", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        conf_defaults(conf);
        if (conf_override_one(conf, cases[i][0], cases[i][1], &conf_fixture.reporter) != 0)
            fail_msg("%s", buffer_text(&conf_fixture.errors));
        assert_string_equal(conf_fixture_value(cases[i][0]), cases[i][2]);
    }
}

static void bad_values_name_their_cause_and_change_nothing(void **state)
{
    static const char *const cases[][3] = {
        {"window", "15", "no unit is ambiguous; write a duration from 1s to 10min, such as 15s"},
        {"window", "1,5s", "comma"},
        {"window", "999ms", "out of range"},
        {"window", "601s", "out of range"},
        {"window", "18446744073709551617s", "out of range"},
        {"window", "18446744075s", "out of range"},
        {"window", "-5s", "not a number"},
        {"window", "1m30", "not a number"},
        {"window", "1s1m", "not a number"},
        {"window", "", "needs a value"},
        {"cpu.throttle", "100", "ambiguous"},
        {"cpu.throttle", "0", "out of range"},
        {"cpu.throttle", "0/s", "out of range"},
        {"cpu.throttle", "1.5/s", "whole number a second"},
        {"cpu.throttle", "5/min", "whole number a second"},
        {"cpu.throttle", "4KiB", "known unit"},
        {"ring.size", "4", "ambiguous"},
        {"ring.names", "257MiB", "from 64KiB to 256MiB"},
        {"budget.cpu", "0.01", "ambiguous"},
        {"enabled", "maybe", "true or false"},
        {"cpu.engine", "timers", "one of auto, timer, perf, itimer"},
        {"store.formats", "pprof", "always needed"},
        {"store.formats", "jfr+html", "unknown item"},
        {"store.dir", "~/profiles", "not expanded"},
        {"ring.dir", "", "needs a value"},
        {"service.name", "a\nb", "control character"},
        {"service.name", "caf\xe9", "UTF-8"},
        {"otlp.endpoint", "collector:4318", "http://"},
        {"otlp.endpoint", "grpc://collector:4317", "gRPC"},
        {"otlp.endpoint", "http://:4318", "no host"},
        {"otlp.endpoint", "http://[::1", "no host"},
        {"otlp.endpoint", "http://collector:65536", "port"},
        {"otlp.endpoint", "http://${HOST}:4318", "percent-encode"},
    };
    static struct conf defaults;

    (void)state;
    conf_defaults(&defaults);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        conf_defaults(conf);
        buffer_release(&conf_fixture.errors);
        assert_int_equal(conf_override_one(conf, cases[i][0], cases[i][1], &conf_fixture.reporter), 1);
        assert_error(cases[i][2]);
        assert_memory_equal((const void *)conf, (const void *)&defaults, sizeof(defaults));
    }
}

static void long_text_is_refused_with_its_limit(void **state)
{
    char name[CONF_NAME_MAX + 1] = "";

    (void)state;
    conf_defaults(conf);
    memset(name, 'x', CONF_NAME_MAX - 1);
    assert_int_equal(conf_override_one(conf, "service.name", name, NULL), 0);
    name[CONF_NAME_MAX - 1] = 'x';
    assert_int_equal(conf_override_one(conf, "service.name", name, &conf_fixture.reporter), 1);
    assert_error("up to 255 bytes");
}

static void assert_read_as(const struct conf_setting *setting, const char *typed, const char *expected)
{
    uint64_t field[8] = {0};
    char buffer[CONF_WHY_MAX];
    struct textbuf out = textbuf_in(buffer, sizeof(buffer));

    assert_true(conf_parse_value(setting, slice_of(typed), &conf_plain_syntax, field, &out));
    conf_format_value(setting, field, &out);
    assert_string_equal(buffer, expected);
}

static void byte_throttles_sets_and_lists_are_read(void **state)
{
    const struct conf_setting bytes = {"bytes", CONF_BYTES_OR_RATE, .min = 1024, .max = 1 << 30};
    const struct conf_setting set = {"set", CONF_SET, .words = "gc safepoint class"};
    const struct conf_setting list = {"list", CONF_LIST, .size = 64};

    (void)state;
    assert_read_as(&bytes, "512k", "512KiB");
    assert_read_as(&bytes, "100/s", "100/s");
    assert_read_as(&set, "class + GC", "gc+class");
    assert_read_as(&set, "None", "none");
    assert_read_as(&list, "jdk.G1* , jdk.Tenuring+", "jdk.G1*+jdk.Tenuring");
}

static void quantities_survive_writing(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (unsigned i = 0; i < 20000; i++) {
        enum quantity_kind kind = (enum quantity_kind)(i % (QUANTITY_NUMBER + 1));
        char buffer[48];
        struct textbuf text = textbuf_in(buffer, sizeof(buffer));
        uint64_t read = 0;

        seed = (seed * 6364136223846793005) + 1442695040888963407;
        uint64_t value = (seed >> (i % 64)) * (i % 3 ? 1 : 1024000);
        quantity_format(kind, value, &text);
        assert_int_equal(quantity_parse(kind, slice_of(buffer), &read), 0);
        assert_int_equal(read, value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(defaults_are_typed),
        CONF_TEST(every_row_fits_its_field),
        CONF_TEST(spellings_mean_the_same),
        CONF_TEST(bad_values_name_their_cause_and_change_nothing),
        CONF_TEST(long_text_is_refused_with_its_limit),
        CONF_TEST(byte_throttles_sets_and_lists_are_read),
        CONF_TEST(quantities_survive_writing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
