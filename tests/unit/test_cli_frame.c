/* What the subcommands share: options, times, tables and JSON. */
#include "tests/unit/conf_fixture.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/json.h"
#include "cli/common/settings.h"
#include "cli/common/table.h"
#include "cli/common/times.h"
#include "lib/util/array.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

static const int64_t second = 1000000000;
static const int64_t now = 1772359200; /* 2026-03-01 10:00 UTC */

static const struct cli_command sample = {
    .name = "sample",
    .usage = "[FILE]",
    .options = {{"output", 'o', "FILE", ""}, {"json", 0, NULL, ""}, {"since", 0, "TIME", ""}, {"until", 0, "TIME", ""}},
    .max_operands = 1,
};

static void options_and_operands_mix(void **state)
{
    struct cli_arguments args;
    int64_t since = 0;
    int64_t until = 7;

    (void)state;
    assert_int_equal(cli_parse(&sample, WORDS("-o", "-", "file", "--since=@5", "--json"), &args), CLI_OK);
    assert_string_equal(cli_value(&args, "output"), "-");
    assert_string_equal(cli_value(&args, "json"), "");
    assert_int_equal(args.operand_count, 1);
    assert_string_equal(args.operands[0], "file");
    assert_int_equal(cli_period(&args, &since, &until), CLI_OK);
    assert_true(since == 5 * second && until == 7);

    assert_int_equal(cli_parse(&sample, WORDS("--since", "-1m", "--until", "1h", "--", "--json"), &args), CLI_OK);
    assert_null(cli_value(&args, "json"));
    assert_int_equal(cli_period(&args, &since, &until), CLI_USAGE);
}

static void misuse_is_refused(void **state)
{
    char **cases[] = {WORDS("--out", "x"), WORDS("--output"),           WORDS("--output", "--json"),
                      WORDS("--json=no"),  WORDS("-o", "a", "-o", "b"), WORDS("a", "b")};
    struct cli_arguments args;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(cli_parse(&sample, cases[i], &args), CLI_USAGE);
}

static void times_are_read_in_the_local_zone(void **state)
{
    static const struct {
        const char *text;
        int64_t seconds_ago;
    } cases[] = {
        {"now", 0},
        {"10m", 600},
        {"1h 30min ago", 5400},
        {"10:30", 1800},
        {"11:00:01", 86399},
        {"9:00Z", 3600},
        {"23:00-01:00", 10 * 3600},
        {"2026-03-01", 11 * 3600},
        {"2026-03-01 10:59:30", 30},
        {"2026-03-01t15:00+0530", 1800},
        {"2026-03-01T09:00:00 UTC", 3600},
        {"2026-07-01T12:00", -122 * 86400},
        {"@1772359100", 100},
    };
    int64_t time = 0;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(cli_parse_time(cases[i].text, now * second, &time));
        assert_int_equal(time, (now - cases[i].seconds_ago) * second);
    }
    assert_null(cli_parse_time("2026-03-01T10:00:00.25Z", 0, &time));
    assert_int_equal(time, (now * second) + (second / 4));
}

static void unclear_times_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"10", "ambiguous"},
        {"01/02/2026", "not a time"},
        {"3:12 pm", "not a time"},
        {"25:00", "no such"},
        {"2026-02-30", "no such"},
        {"2026-10-25 02:30", "twice"},
        {"2026-03-29 02:30", "skipped"},
        {"9999-01-01", "out of range"},
    };
    int64_t time = 0;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *why = cli_parse_time(cases[i][0], now * second, &time);

        assert_true(why && strstr(why, cases[i][1]));
    }
}

static void tool_options_are_split_as_the_jvm_does(void **state)
{
    struct buffer options = {0};
    struct buffer others = {0};

    (void)state;
    cli_split_tool_options("-Da='b c'\t-agentpath:'/a b'/libringprof.so=x=\"1 2\" -agentpath:/libringprof/other.so "
                           "-agentlib:ringprof=y=2 ",
                           &options, &others);
    assert_string_equal(buffer_text(&options), "x=1 2");
    assert_string_equal(buffer_text(&others), " -Da='b c' -agentpath:/libringprof/other.so");
    buffer_release(&options);
    buffer_release(&others);
}

static void tables_and_json_keep_text_as_text(void **state)
{
    static const char *const cells[] = {"NAME", "N", "NOTE", "caf\u00e9", "1000", "", "\x1b[1m", "7", "x"};
    struct cli_table table = {.columns = "lrl"};
    struct cli_json json = cli_json_start();
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    (void)state;
    assert_non_null(out);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        cli_table_cell(&table, "%s", cells[i]);
    assert_int_equal(cli_table_finish(&table, out), 0);
    cli_json_text(&json, json.root, "t", "\"\xff");
    cli_json_count(&json, json.root, "n", UINT64_MAX);
    assert_int_equal(cli_json_finish(&json, out), 0);
    assert_int_equal(fclose(out), 0);
    assert_string_equal(text, "NAME        N  NOTE\n"
                              "caf\u00e9     1000\n"
                              "\\x1b[1m     7  x\n"
                              "{\n\t\"t\":\t\"\\\"\ufffd\",\n\t\"n\":\t18446744073709551615\n}\n");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_operands_mix),
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(times_are_read_in_the_local_zone),
        cmocka_unit_test(unclear_times_are_refused),
        cmocka_unit_test(tool_options_are_split_as_the_jvm_does),
        cmocka_unit_test(tables_and_json_keep_text_as_text),
    };

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
