/* What the agent makes of the JVM's log lines and of command lines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "agent/events/text/collections.h"
#include "agent/events/text/secrets.h"
#include "exporter/util/array.h"
#include "ring/clock.h"

#define MIB (INT64_C(1) << 20)

static void test_decorations_are_split_off(void **state)
{
    struct log_line line;

    (void)state;
    assert_true(log_line_split(span_of("[4411223344556677ns   ][gc       ] GC(0) x"), &line));
    assert_int_equal(line.time, 4411223344556677);
    assert_true(span_is(line.tags, "gc") && span_is(line.text, "GC(0) x"));
    assert_true(log_line_split(span_of("[5ns][    ]     17 messages dropped due to async logging"), &line));
    assert_int_equal(log_line_dropped(line.text), 17);
    assert_false(log_line_split(span_of("[0.5s][gc] x"), &line));
    assert_false(log_line_split(span_of("[5ns][gc"), &line));
    assert_false(log_line_split(span_of("[99999999999999999999ns][gc] x"), &line));
    assert_true(span_is(log_line_unloaded(span_of("unloading class a.B$C 0x0000000800c01000")), "a.B$C"));
}

static void test_safepoint_in_one_line(void **state)
{
    struct safepoint safepoint = {0};

    (void)state;
    assert_true(
        log_line_safepoint(span_of("Safepoint \"ThreadDump\", Time since last: 55 ns, Reaching safepoint: 2434 ns, "
                                   "At safepoint: 49082 ns, Leaving safepoint: 1292 ns, Total: 52808 ns, "
                                   "Threads: 0 runnable, 10 total"),
                           &safepoint));
    assert_string_equal(safepoint.operation, "ThreadDump");
    assert_int_equal(safepoint.time_to_safepoint, 2434);
    assert_int_equal(safepoint.pause, 52808);
    assert_false(log_line_safepoint(span_of("Safepoint \"Cut\", Reaching safepoint: 24"), &safepoint));
}

static void test_safepoint_of_jdk11_with_decimal_commas(void **state)
{
    struct safepoint safepoint = {0};

    (void)state;
    assert_false(log_line_safepoint(span_of("Entering safepoint region: RevokeBias"), &safepoint));
    assert_false(log_line_safepoint(span_of("Leaving safepoint region"), &safepoint));
    assert_true(log_line_safepoint(span_of("Total time for which application threads were stopped: 1,0018768 seconds, "
                                           "Stopping threads took: 0,0000417 seconds"),
                                   &safepoint));
    assert_string_equal(safepoint.operation, "RevokeBias");
    assert_int_equal(safepoint.pause, 1001876800);
    assert_int_equal(safepoint.time_to_safepoint, 41700);
}

static char heard[1024];
static struct phrase report;

static void note_pause(const struct gc_pause *pause)
{
    phrase_format(&report, "%u:%dus; ", pause->id, (int)(pause->duration / 1000));
}

static int mebibytes(int64_t bytes)
{
    return bytes == UNKNOWN ? -1 : (int)(bytes / MIB);
}

static void note_collection(const struct collection *collection)
{
    phrase_format(&report, "%u %s (%s) %d>%d sum %dus max %dus; ", collection->id, collection->name, collection->cause,
                  mebibytes(collection->before.used), mebibytes(collection->after.used),
                  (int)(collection->sum_of_pauses / 1000), (int)(collection->longest_pause / 1000));
}

/* The lines come a second apart. */
static const char *hear(enum collector collector, const char *log)
{
    struct collections collections = {.collector = collector, .paused = note_pause, .collected = note_collection};
    uint64_t time = 0;

    report = phrase_in(heard, sizeof(heard));
    for (struct span rest = span_of(log); rest.length;)
        collections_take(&collections, time += NS_PER_S, span_take(&rest, "\n"));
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

static const char *masked(void (*mask)(struct span, struct phrase *), const char *text)
{
    report = phrase_in(heard, sizeof(heard));
    mask(span_of(text), &report);
    return heard;
}

static void test_secrets_in_arguments(void **state)
{
    static const char *const cases[][2] = {
        {"-Djson={\"user\":\"ann\",\"password\":\"a\"}", "-Djson={\"user\":\"ann\",\"password\":***"},
        {"-Djson={\"user\" : \"ann\", \"password\" : \"a\"}", "-Djson={\"user\" : \"ann\", \"password\" :***"},
        {"-Djson={'token'\n\t:'a'}", "-Djson={'token'\n\t:***"},
        {"-Dconfig=db.password = a", "-Dconfig=db.password =***"},
        {"-XX:OnError=report --token =a,b=c", "-XX:OnError=report --token ***"},
        {"-Dtitle=the secret garden : a novel", NULL},
        {"-Dapp.keys[0]=a", "-Dapp.keys[0]=***"},
        {"-Djavax.net.ssl.keyStorePassword=a,b=c d", "-Djavax.net.ssl.keyStorePassword=***"},
        {"-DAWS_ACCESS_KEY=x", "-DAWS_ACCESS_KEY=***"},
        {"-Durl=postgres://ann:p/a@ss@db:5432/shop", "-Durl=postgres://***@db:5432/shop"},
        {"-Durl=jdbc:oracle:thin:ann/tiger@db:1521", "-Durl=jdbc:oracle:thin:***@db:1521"},
        {"-Durl=jdbc:x://db?user=ann&password=a&b&ssl=true", "-Durl=jdbc:x://db?user=ann&password=***&ssl=true"},
        {"-agentpath:/a.so=otlp.headers=a=b,c=d", "-agentpath:/a.so=otlp.headers=***"},
        {"-javaagent:a.jar=token=YQ,Yg==,level=3", "-javaagent:a.jar=token=***,level=3"},
        {"-Dx=Bearer abc", "-Dx=Bearer ***"},
        {"-XX:OnError=report --token abc", "-XX:OnError=report --token ***"},
        {"-Dx=eyJhbGciOi.eyJzdWIiOi.SflKxwRJ", "-Dx=***"},
        {"-Dx=0f1e2d3c4b5a69788796a5b4c3d2e1f0", "-Dx=***"},
        {"-XX:G1MixedGCLiveThresholdPercent=85", NULL},
        {"-XX:+UseCompactObjectHeaders", NULL},
        {"-Xlog:gc*:file=/var/log/gc-2024-01-01.log:time", NULL},
        {"-Dendpoint=https://collector:4318/v1", NULL},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(masked(secrets_mask_argument, cases[i][0]), cases[i][cases[i][1] != NULL]);
    assert_string_equal(masked(secrets_mask_options, "secret=a,mode=b"), "secret=***,mode=b");
    assert_string_equal(masked(secrets_mask_command, "app.jar {\"token\": \"a\"} -v"), "app.jar {\"token\": -v");
    assert_string_equal(masked(secrets_mask_command, "app.jar --password two words --port 80 --api-key=a b -v"),
                        "app.jar --password *** --port 80 --api-key=*** -v");
}

static void test_secrets_with_blanks_before_their_separator(void **state)
{
    static const char *const cases[][2] = {
        {"app.jar {\"password\" : \"a b\"} -v", "app.jar {\"password\" : *** -v"},
        {"app.jar {\"id\":1,\"password\"  :\"a b\"} -v", "app.jar {\"id\":1,\"password\" :*** -v"},
        {"app.jar keys[0] = -a --port 80", "app.jar keys[0] = *** --port 80"},
        {"app.jar user : ann secret garden : 1", NULL},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(masked(secrets_mask_command, cases[i][0]), cases[i][cases[i][1] != NULL]);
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
        cmocka_unit_test(test_secrets_in_arguments),
        cmocka_unit_test(test_secrets_with_blanks_before_their_separator),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
