/* Fails each allocation and each write of a seal in turn, once or for good. The linker wraps those calls. */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/drain/recover.h"
#include "lib/store/retention.h"
#include "ring/ring.h"
#include "tests/unit/run_fixture.h"

enum fault_kind {
    NO_FAULT,
    MEMORY,
    DISK,
};

static struct {
    enum fault_kind kind;
    bool lasting;
    unsigned countdown;
    bool met;
} fault;

static bool fails(enum fault_kind kind)
{
    if (kind != fault.kind || !(fault.countdown-- == 0 || (fault.met && fault.lasting)))
        return false;
    fault.met = true;
    errno = kind == MEMORY ? ENOMEM : ENOSPC;
    return true;
}

#define WRAP(kind, failure, type, name, parameters, arguments)    \
    type __real_##name parameters;                                \
    type __wrap_##name parameters;                                \
    type __wrap_##name parameters                                 \
    {                                                             \
        return fails(kind) ? (failure) : __real_##name arguments; \
    }

WRAP(MEMORY, NULL, void *, malloc, (size_t size), (size))
WRAP(MEMORY, NULL, void *, calloc, (size_t count, size_t size), (count, size))
WRAP(MEMORY, NULL, void *, realloc, (void *old, size_t size), (old, size))
WRAP(DISK, -1, ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size))
WRAP(DISK, -1, int, mkdir, (const char *path, mode_t mode), (path, mode))
WRAP(DISK, -1, int, mkdirat, (int at, const char *path, mode_t mode), (at, path, mode))
WRAP(DISK, -1, int, rename, (const char *from, const char *to), (from, to))
WRAP(DISK, -1, int, renameat, (int at, const char *from, int to_at, const char *to), (at, from, to_at, to))

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    const size_t count = glob(pattern, GLOB_PERIOD, NULL, &found) == 0 ? found.gl_pathc : 0;

    globfree(&found);
    return count;
}

static void record_two_samples(void)
{
    run_sample("first");
    run_sample("second");
}

/* Whatever happened, the store has only whole windows with the right names, and nothing half written. */
static size_t sound_windows(void)
{
    const size_t count = run_windows();

    assert_in_range(count, 0, 2);
    assert_int_equal(count_files("store/*/*.tmp"), 0);
    assert_true(count_files("store/shop/*.pb.gz") <= count && count_files("store/shop/*.unsent") <= count);
    if (count) {
        const struct window *window = run_window(0);

        assert_int_equal(run_total(SAMPLE_CPU), 2 * RUN_PERIOD);
        assert_string_equal(run_stack_text(window->samples.items[1].stack), "Shop.second");
        assert_string_equal(window_attribute(window, "service.name"), "shop");
    }
    return count;
}

static void seal_with_fault(enum fault_kind kind)
{
    struct retention retention = {0};
    struct delivery_status delivery;

    /* No sending thread is started. */
    run_configure("otlp.endpoint=http://127.0.0.1:9");
    record_two_samples();
    fault.kind = kind;

    const int err = journal_seal(&run.journal, (struct ending){0});

    (void)retention_apply(&retention, &run.conf, 0, (struct retention_time){(int64_t)clock_ns(CLOCK_REALTIME), 1});
    fault.kind = NO_FAULT;
    if (err) {
        assert_int_equal(err, -ENOMEM);
        assert_int_not_equal(ring_used(run.jvm), 0);
        assert_int_equal(journal_resume(&run.journal), 0);
    }
    assert_int_equal(ring_used(run.jvm), 0);
    delivery_get_status(run.journal.outbox.delivery, &delivery);
    /* It is in the store, or waits in memory, or is known to be lost. */
    if (!sound_windows())
        assert_int_equal(delivery.backlog_in_memory + ring_counter(run.jvm, RING_COUNTER_LOST_WINDOWS), 1);
    else if (!(kind == MEMORY && fault.lasting))
        assert_int_equal(count_files("store/shop/*.unsent") + delivery.backlog_in_memory, 1);
}

static void recover_with_fault(enum fault_kind kind)
{
    const struct recovery recovery = {run.journal.outbox, "", false};
    struct recovered recovered;

    record_two_samples();
    run_kill();
    fault.kind = kind;

    const int err = recover(&recovery, run.path, &recovered);

    fault.kind = NO_FAULT;
    if (err)
        assert_int_equal(recover(&recovery, run.path, &recovered), 0);
    assert_int_equal(sound_windows(), 1);
    assert_int_equal(access(run.path, F_OK), -1);
}

static void sweep(void (*attempt)(enum fault_kind), enum fault_kind kind, unsigned at_least)
{
    for (int lasting = 0; lasting <= 1; lasting++) {
        unsigned call = 0;

        do {
            fault = (typeof(fault)){.lasting = lasting, .countdown = call++};
            assert_int_equal(run_fixture_setup(NULL), 0);
            attempt(kind);
            assert_int_equal(run_fixture_teardown(NULL), 0);
        } while (fault.met);
        assert_true(call > at_least);
    }
}

static void a_seal_survives_each_failing_allocation(void **state)
{
    (void)state;
    sweep(seal_with_fault, MEMORY, 30);
}

static void a_seal_survives_each_failing_write(void **state)
{
    (void)state;
    sweep(seal_with_fault, DISK, 7);
}

static void recovery_loses_nothing_to_a_failing_allocation(void **state)
{
    (void)state;
    sweep(recover_with_fault, MEMORY, 30);
}

static void recovery_loses_nothing_to_a_failing_write(void **state)
{
    (void)state;
    sweep(recover_with_fault, DISK, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seal_survives_each_failing_allocation),
        cmocka_unit_test(a_seal_survives_each_failing_write),
        cmocka_unit_test(recovery_loses_nothing_to_a_failing_allocation),
        cmocka_unit_test(recovery_loses_nothing_to_a_failing_write),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
