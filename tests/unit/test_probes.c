/* The setting `probe`, and the ring file's section on probes. */
#include "tests/unit/conf_fixture.h"

#include "conf/probe.h"
#include "lib/util/array.h"
#include "ring/probes.h"

static struct conf_probe parsed(const char *text)
{
    char buffer[256];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));
    struct conf_probe probe;

    if (!conf_parse_probe(slice_of(text), &probe, &why))
        fail_msg("%s: %s", text, buffer);
    assert_string_equal(probe.name, text);
    return probe;
}

static void each_kind_is_told_by_its_form(void **state)
{
    static const struct {
        const char *text, *kind, *scope, *symbol;
        uint64_t number;
        uint32_t length, access;
    } cases[] = {
        {"LLC-load-misses", "perf", "", "", 0, 0, 0},
        {"trace:syscalls:sys_enter_read", "tracepoint", "syscalls", "sys_enter_read", 0, 0, 0},
        {"trace:9p:9p_client_req", "tracepoint", "9p", "9p_client_req", 0, 0, 0},
        {"trace:832", "tracepoint", "", "", 832, 0, 0},
        {"mem:0x7F00/8:w", "breakpoint", "", "", 0x7f00, 8, 2},
        {"mem:4097", "breakpoint", "", "", 4097, 1, 3},
        {"mem:Universe::_heap/8", "breakpoint", "", "Universe::_heap", 0, 8, 3},
        {"mem:Point::x", "breakpoint", "", "Point::x", 0, 1, 3},
        {"mem:step.part.0:x", "breakpoint", "", "step.part.0", 0, 0, 4},
        {"malloc", "native", "", "malloc", 0, 0, 4},
        {"inflate@libz.so.1", "native", "libz.so.1", "inflate", 0, 0, 4},
        {"Deoptimization::uncommon_trap", "native", "", "Deoptimization::uncommon_trap", 0, 0, 4},
        {"com.acme.Cart$Line.<init>(Ljava/lang/String;)V", "java", "com.acme.Cart$Line", "<init>", 0, 0, 0},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct conf_probe probe = parsed(cases[i].text);

        assert_string_equal(conf_probe_kind_name(probe.kind), cases[i].kind);
        assert_string_equal(probe.scope, cases[i].scope);
        assert_string_equal(probe.symbol, cases[i].symbol);
        assert_int_equal(probe.number, cases[i].number);
        assert_int_equal(probe.length, cases[i].length);
        assert_int_equal(probe.access, cases[i].access);
    }
}

static void faults_name_their_cure(void **state)
{
    static const char *const cases[][2] = {
        {"probe=page-fault", "the nearest is page-faults"},
        {"probe=malloc+malloc*", "in item 2, a probe takes no pattern"},
        {"probe=trace:../../etc:passwd", "trace:GROUP:EVENT"},
        {"probe=sched:sched_switch", "start a tracepoint with trace:"},
        {"probe=mem:0x1001/8", "multiple of the length"},
        {"probe=mem:0x1000/3", "1, 2, 4 or 8"},
        {"probe=mem:0x1000:wx", ":r, :w, :rw or :x"},
        {"probe=mem:0x10000000000000000", "hexadecimal"},
        {"probe=mem:", "not the name of a symbol"},
        {"probe=Cart::add(int)", "leave out a native function's parameters"},
        {"probe=com/acme/Cart.total", "com.acme.Cart.total"},
        {"probe=alloc", "set alloc.enabled"},
        {"probe=a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p+q", "keep to 16"},
        {"probe.throttle=0", "a count from 1"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(conf_fixture_load(NULL, NULL, cases[i][0]), 1);
        assert_error(cases[i][1]);
        assert_string_equal(conf_fixture.conf.probe.list, "");
    }
}

static void a_file_without_the_section_has_no_probes(void **state)
{
    const struct ring_probe_status status = {.state = RING_PROBE_WAITING, .name = "inflate", .detail = "not loaded"};
    struct ring_probe_report reports[RING_MAX_PROBES];
    struct ring_file *made, *opened;

    (void)state;
    assert_int_equal(ring_file_create(conf_fixture_path("."), &(struct ring_plan){0}, &made), 0);
    ring_probe_publish(&made->probes->probes[3], &status);
    assert_int_equal(ring_file_open(made->path, &opened), 0);
    assert_int_equal(ring_probes_read(opened, reports), 1);
    assert_memory_equal(&reports[0].status, &status, sizeof(status));
    ring_file_close(opened);

    struct ring_header *header = made->mapping;

    header->sections[RING_SECTION_PROBES] = (struct ring_section){0};
    assert_int_not_equal(ring_file_open(made->path, &opened), 0);
    header->section_count = RING_SECTION_COUNT;
    assert_int_equal(ring_file_open(made->path, &opened), 0);
    assert_int_equal(ring_probes_read(opened, reports), 0);
    ring_file_close(opened);
    ring_file_close(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(each_kind_is_told_by_its_form),
        CONF_TEST(faults_name_their_cure),
        CONF_TEST(a_file_without_the_section_has_no_probes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
