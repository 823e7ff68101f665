/* What the agent makes of the JVM's log lines and of command lines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "agent/sources/events/text/collections.h"
#include "agent/sources/events/text/secrets.h"
#include "base/clock.h"
#include "lib/drain/vetted.h"
#include "lib/util/array.h"

#define MIB (INT64_C(1) << 20)

static void test_decorations_are_split_off(void **state)
{
    struct log_line line;

    (void)state;
    assert_true(log_line_split(slice_of("[4411223344556677ns   ][gc       ] GC(0) x"), &line));
    assert_int_equal(line.time, 4411223344556677);
    assert_true(slice_is(line.tags, "gc") && slice_is(line.text, "GC(0) x"));
    assert_true(log_line_split(slice_of("[5ns][    ]     17 messages dropped due to async logging"), &line));
    assert_int_equal(log_line_dropped(line.text), 17);
    assert_false(log_line_split(slice_of("[0.5s][gc] x"), &line));
    assert_false(log_line_split(slice_of("[5ns][gc"), &line));
    assert_false(log_line_split(slice_of("[99999999999999999999ns][gc] x"), &line));
    assert_true(slice_is(log_line_unloaded(slice_of("unloading class a.B$C 0x0000000800c01000")), "a.B$C"));
}

static void test_safepoint_in_one_line(void **state)
{
    struct safepoint safepoint = {0};

    (void)state;
    assert_true(
        log_line_safepoint(slice_of("Safepoint \"ThreadDump\", Time since last: 55 ns, Reaching safepoint: 2434 ns, "
                                    "At safepoint: 49082 ns, Leaving safepoint: 1292 ns, Total: 52808 ns, "
                                    "Threads: 0 runnable, 10 total"),
                           &safepoint));
    assert_string_equal(safepoint.operation, "ThreadDump");
    assert_int_equal(safepoint.time_to_safepoint, 2434);
    assert_int_equal(safepoint.pause, 52808);
    assert_false(log_line_safepoint(slice_of("Safepoint \"Cut\", Reaching safepoint: 24"), &safepoint));
}

static void test_safepoint_of_jdk11_with_decimal_commas(void **state)
{
    struct safepoint safepoint = {0};

    (void)state;
    assert_false(log_line_safepoint(slice_of("Entering safepoint region: RevokeBias"), &safepoint));
    assert_false(log_line_safepoint(slice_of("Leaving safepoint region"), &safepoint));
    assert_true(log_line_safepoint(slice_of("Total time for which application threads were stopped: 1,0018768 seconds, "
                                            "Stopping threads took: 0,0000417 seconds"),
                                   &safepoint));
    assert_string_equal(safepoint.operation, "RevokeBias");
    assert_int_equal(safepoint.pause, 1001876800);
    assert_int_equal(safepoint.time_to_safepoint, 41700);
}

static char heard[1024];
static struct textbuf report;

static void note_pause(const struct gc_pause *pause)
{
    textbuf_format(&report, "%u:%dus; ", pause->id, (int)(pause->duration / 1000));
}

static int mebibytes(int64_t bytes)
{
    return bytes == UNKNOWN ? -1 : (int)(bytes / MIB);
}

static void note_collection(const struct collection *collection)
{
    textbuf_format(&report, "%u %s (%s) %d>%d sum %dus max %dus; ", collection->id, collection->name, collection->cause,
                   mebibytes(collection->before.used), mebibytes(collection->after.used),
                   (int)(collection->sum_of_pauses / 1000), (int)(collection->longest_pause / 1000));
}

/* The lines come a second apart. */
static const char *hear(enum collector collector, const char *log)
{
    struct collections collections = {.collector = collector, .paused = note_pause, .collected = note_collection};
    uint64_t time = 0;

    report = textbuf_in(heard, sizeof(heard));
    for (struct slice rest = slice_of(log); rest.length;)
        collections_take(&collections, time += NS_PER_S, slice_take(&rest, "\n"));
    return heard;
}

static void test_g1_cycle_around_a_young_collection(void **state)
{
    (void)state;
    assert_string_equal(
        hear(COLLECTOR_G1,
             "GC(5) Pause Young (Concurrent Start) (G1 Humongous Allocation) 29M->28M(48M) 2.000ms\n"
             "GC(6) Concurrent Mark Cycle\n"
             "GC(7) To-space exhausted\n"
             "GC(7) Pause Young (Normal) (GCLocker Initiated GC) (Evacuation Failure) 32M->33M(48M) 3,000ms\n"
             "GC(6) Pause Remark 34M->22M(48M) 1.500ms\n"
             "GC(6) Pause Cleanup 23M->21M(48M) 0.250ms\n"
             "GC(6) Concurrent Mark Cycle 69.781ms\n"
             "GC(8) Pause Full (System.gc()) 2G->12M(48M) 9.000ms"),
        "5 G1New (G1 Humongous Allocation) 29>28 sum 2000us max 2000us; "
        "7 G1New (GCLocker Initiated GC) 32>33 sum 3000us max 3000us; 6:1500us; 6:250us; "
        "6 G1Old (G1 Humongous Allocation) 34>21 sum 1750us max 1500us; "
        "8 G1Full (System.gc()) 2048>12 sum 9000us max 9000us; ");
}

static void test_zgc_minor_within_major(void **state)
{
    (void)state;
    assert_string_equal(hear(COLLECTOR_Z, "GC(1) Major Collection (Warmup)\n"
                                          "GC(1) Y: Pause Mark Start (Major) 0.032ms\n"
                                          "GC(1) Y: Young Generation 8M(17%)->22M(46%) 0.113s\n"
                                          "GC(2) Minor Collection (Allocation Rate)\n"
                                          "GC(2) y: Pause Mark Start 0.016ms\n"
                                          "GC(1) O: Pause Mark End 0.043ms\n"
                                          "GC(2) Minor Collection (Allocation Rate) 22M(46%)->9M(20%) 0.122s\n"
                                          "GC(1) Major Collection (Warmup) Aborted"),
                        "1:32us; 2:16us; 1:43us; 2 ZGC Minor (Allocation Rate) 22>9 sum 16us max 16us; "
                        "1 ZGC Major (Warmup) -1>-1 sum 75us max 43us; ");
}

static void test_the_ends_of_shenandoah_cycles(void **state)
{
    (void)state;
    assert_string_equal(hear(COLLECTOR_SHENANDOAH, "Trigger (Global): GC request (System.gc())\n"
                                                   "GC(0) Concurrent cleanup (unload classes) 15M->14M(48M) 0.010ms\n"
                                                   "GC(0) Pause Final Update Refs 0.025ms\n"
                                                   "GC(0) Concurrent cleanup (unload classes) 16M->9M(48M) 0.006ms\n"
                                                   "GC(0) Concurrent reset after collect 0.049ms\n"
                                                   "Trigger: Free (4539K) is below minimum threshold (4915K)\n"
                                                   "GC(1) Pause Init Mark 0.008ms\n"
                                                   "Trigger: Handle Allocation Failure\n"
                                                   "GC(2) Pause Degenerated GC (Mark) 47M->13M(48M) 5.000ms"),
                        "0:25us; 0 Shenandoah (System.gc()) 15>9 sum 25us max 25us; 1:8us; 2:5000us; "
                        "1 Shenandoah (Concurrent GC) -1>-1 sum 8us max 8us; "
                        "2 Shenandoah (Allocation Failure) 47>13 sum 5000us max 5000us; ");
}

static void test_cms_cycle(void **state)
{
    (void)state;
    assert_string_equal(hear(COLLECTOR_CMS, "GC(2) Pause Initial Mark 28M->28M(46M) 0.300ms\n"
                                            "GC(2) Pause Remark 34M->34M(46M) 1.000ms\n"
                                            "GC(2) Concurrent Reset\n"
                                            "GC(2) Concurrent Reset 0.040ms"),
                        "2:300us; 2:1000us; 2 ConcurrentMarkSweep (CMS Initial Mark) 28>34 sum 1300us max 1000us; ");
}

static bool is_number(struct slice flag)
{
    return slice_is(flag, "MaxRAMPercentage");
}

static void test_options_keep_only_harmless_and_listed_values(void **state)
{
    static const char *const cases[][2] = {
        {"-Xmx2g", NULL},
        {"-XX:+UseZGC", NULL},
        {"-XX:-TieredCompilation", NULL},
        {"-XX:MaxRAMPercentage=62.5", NULL},
        {"MaxRAMPercentage=62.5", NULL},
        {"-XX:NativeMemoryTracking=summary", NULL},
        {"--add-opens=java.base/java.io=ALL-UNNAMED", NULL},
        {"-Dflag", NULL},
        {"-Dregion=a b", NULL},
        {"-Dapp.mode=a", NULL},
        {"-Xlog:gc", NULL},
        {"-javaagent:/lib/kept.jar=a=b", NULL},
        {"-Dregions=a", "-Dregions=***"},
        {"-Ddb.pw=a", "-Ddb.pw=***"},
        {"-Ddb.pw:a", "-Ddb.pw:***"},
        {"-Ddb.pw a", "-Ddb.pw***"},
        {"-Djson={\"a\":1}", "-Djson=***"},
        {"-XX:OnError=1234", "-XX:OnError=***"},
        {"-XX:StartFlightRecording:name=a", "-XX:StartFlightRecording:***"},
        {"OnError=a", "OnError=***"},
        {"-Xrunjdwp:a", "-Xrunjdwp:***"},
        {"-javaagent:/lib/other.jar=YQ==,b=c", "-javaagent:/lib/other.jar=***"},
        {"-agentlib:name=a", "-agentlib:name=***"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        report = textbuf_in(heard, sizeof(heard));
        secrets_mask_option(slice_of(cases[i][0]), "region+app.*+Xlog+kept.jar", is_number, &report);
        assert_string_equal(heard, cases[i][cases[i][1] != NULL]);
    }
}

/* In `process`, '|' ends each argument. */
static const char *masked_command(const char *command, const char *process, const char *keep)
{
    char arguments[256];

    for (size_t i = 0; process[i]; i++)
        arguments[i] = (char)(process[i] == '|' ? '\0' : process[i]);
    report = textbuf_in(heard, sizeof(heard));
    secrets_mask_command(slice_of(command), (struct slice){arguments, strlen(process)}, keep, &report);
    return heard;
}

static void test_arguments_keep_only_sure_names_and_listed_values(void **state)
{
    static const char *const cases[][3] = {
        {"Main", "java|Main|", "Main"},
        {"my app.jar a -p b -pc d", "java|-jar|my app.jar|a|-p|b|-pc|d|", "my app.jar *** -p *** -p*** ***"},
        {"Main --note=a --b -Dc=d e=f", "java|Main|--note=a --b|-Dc=d|e=f|", "Main --note=*** -Dc=*** ***"},
        {"Main --key --a b -- c --d", "java|Main|--key|--a|b|--|c|--d|", "Main --key *** *** *** *** ***"},
        {"Main -v --port 80 a --port=81", "java|Main|-v|--port|80|a|--port=81|", "Main -v --port 80 *** --port=81"},
        {"m/Main --a=b", "java|--module=m/Main|--a=b|", "m/Main --a=***"},
        {"Main --a b", "java|@file|", "Main ***"},
        {"Main --a b", "", "Main ***"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(masked_command(cases[i][0], cases[i][1], "port"), cases[i][2]);
    assert_string_equal(masked_command("Main a", "", "*"), "Main a");
}

static void test_an_unknown_event_of_the_jdk_is_not_vetted(void **state)
{
    (void)state;
    assert_true(bridge_text_is_vetted("jdk.ZThreadPhase") && bridge_text_is_vetted("shop.Order"));
    assert_false(bridge_text_is_vetted("jdk.ProcessStart") || bridge_text_is_vetted("jdk.OfALaterRelease"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_decorations_are_split_off),
        cmocka_unit_test(test_safepoint_in_one_line),
        cmocka_unit_test(test_safepoint_of_jdk11_with_decimal_commas),
        cmocka_unit_test(test_g1_cycle_around_a_young_collection),
        cmocka_unit_test(test_zgc_minor_within_major),
        cmocka_unit_test(test_the_ends_of_shenandoah_cycles),
        cmocka_unit_test(test_cms_cycle),
        cmocka_unit_test(test_options_keep_only_harmless_and_listed_values),
        cmocka_unit_test(test_arguments_keep_only_sure_names_and_listed_values),
        cmocka_unit_test(test_an_unknown_event_of_the_jdk_is_not_vetted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
