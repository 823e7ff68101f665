/* The table of names: each once, found by its content, and never wrong when it is full or shared. */
#include "agent/walk/intern.h"
#include "base/thread.h"
#include "ring/names.h"
#include "tests/unit/agent/unit.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 4,
    SHARED_NAMES = 500,
};

static int set_up(void **state)
{
    char folder[] = "/tmp/ringprof-names-XXXXXX";
    static struct ring_file *file;

    (void)state;
    if (!mkdtemp(folder) || ring_file_create(folder, &(struct ring_plan){1 << 20, 1 << 20, 1, false}, &file) != 0)
        return -1;
    return unlink(file->path) || rmdir(folder) || scratch_start(file, THREADS) || intern_start();
}

static struct scratch *claim_in_new_generation(void)
{
    const uint32_t generation = scratch_generation() + 1;

    intern_forget(generation);
    ring_names_renew(ring_file, generation);
    scratch_set_generation(generation);
    return scratch_claim();
}

static struct symbol symbol_of(const char *text)
{
    return (struct symbol){(uintptr_t)text, (uint32_t)strlen(text)};
}

static ring_ref intern_number(struct scratch *scratch, int number)
{
    char text[32];

    (void)snprintf(text, sizeof(text), "name %d", number);
    return intern_text(scratch, symbol_of(text));
}

static void assert_is_number(const struct scratch *scratch, ring_ref ref, int number)
{
    const struct ring_name_text *name = scratch_name(scratch, ref);
    char text[32];

    assert_int_not_equal(ref, 0);
    assert_int_equal(name->length, snprintf(text, sizeof(text), "name %d", number));
    assert_memory_equal(name->text, text, name->length);
}

TEST(a_name_is_found_by_its_content_and_not_by_its_address)
{
    struct scratch *scratch = claim_in_new_generation();
    char text[] = "first";
    const ring_ref first = intern_text(scratch, symbol_of(text));

    text[4] = 'T';
    assert_int_not_equal(intern_text(scratch, symbol_of(text)), first);
    /* This leaves other bytes where the short one has its padding. */
    assert_int_not_equal(intern_text(scratch, symbol_of("first and longer")), first);
    assert_int_equal(intern_text(scratch, symbol_of("first")), first);
    scratch_release(scratch);
}

TEST(overloads_and_lines_are_told_apart)
{
    struct scratch *scratch = claim_in_new_generation();
    struct method_names names = {symbol_of("Shop"), symbol_of("buy"), symbol_of("()V")};
    const ring_ref method = intern_method(scratch, &names, 0);
    const ring_ref frame = intern_frame(scratch, RING_FRAME_STUB, method, 0, 7, 1);

    assert_int_equal(intern_method(scratch, &names, 0), method);
    names.descriptor = symbol_of("()I");
    assert_int_not_equal(intern_method(scratch, &names, 0), method);
    assert_int_equal(intern_frame(scratch, RING_FRAME_STUB, method, 0, 7, 1), frame);
    assert_int_not_equal(intern_frame(scratch, RING_FRAME_STUB, method, 0, 8, 1), frame);
    assert_int_equal(intern_frame(scratch, RING_FRAME_STUB, 0, 0, 7, 1), 0);
    scratch_release(scratch);
}

TEST(a_full_generation_refuses_new_names_and_keeps_its_own_beside_the_next)
{
    struct scratch *old = claim_in_new_generation(), *next;
    const ring_ref first = intern_number(old, 0);
    int count = 1;

    for (ring_ref ref; (ref = intern_number(old, count)); count++) {
        assert_false(intern_is_full(old->generation));
        assert_is_number(old, ref, count);
    }
    assert_true(intern_is_full(old->generation));
    assert_true(atomic_load(&ring_generation(ring_file, old->generation)->used) >= intern_renewal_mark());
    next = claim_in_new_generation();
    assert_false(intern_is_full(next->generation));
    assert_is_number(next, intern_number(next, count), count);
    assert_int_equal(intern_number(old, 0), first);
    assert_is_number(old, first, 0);
    scratch_release(old);
    scratch_release(next);
}

static void *intern_shared(void *refs)
{
    struct scratch *scratch = scratch_claim();

    for (int i = 0; i < SHARED_NAMES; i++)
        ((ring_ref *)refs)[i] = intern_number(scratch, i);
    scratch_release(scratch);
    return NULL;
}

TEST(threads_that_race_for_a_name_each_get_a_right_one)
{
    struct scratch *scratch = claim_in_new_generation();
    ring_ref refs[THREADS][SHARED_NAMES];
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        assert_int_equal(thread_start((struct thread_plan){.run = intern_shared, .argument = refs[i]}, &threads[i]), 0);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < THREADS * SHARED_NAMES; i++)
        assert_is_number(scratch, refs[i % THREADS][i / THREADS], i / THREADS);
    scratch_release(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_found_by_its_content_and_not_by_its_address),
        cmocka_unit_test(overloads_and_lines_are_told_apart),
        cmocka_unit_test(a_full_generation_refuses_new_names_and_keeps_its_own_beside_the_next),
        cmocka_unit_test(threads_that_race_for_a_name_each_get_a_right_one),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
