/* Whatever a ring file says, a window holds only what can be true; and all that can be true is kept. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/drain/journal.h"
#include "ring/ring.h"
#include "tests/unit/run_fixture.h"

#define MS NS_PER_MS
#define LENGTH (2500 * MS)
#define MIB (UINT64_C(1) << 20)

enum {
    THREADS = 2,
    TICKS = 25,
    SEEDS = 3000,
};

static void write_sample(struct ring_sample sample, struct ring_tally tally, uint32_t word)
{
    uint8_t rest[sizeof(tally) + sizeof(word)];
    const size_t size = tally.count ? sizeof(tally) : 0;

    memcpy(rest, &tally, size);
    memcpy(rest + size, &word, sizeof(word));
    sample.record.type = RING_RECORD_SAMPLE;
    sample.parts = tally.count ? RING_PART_TALLY : 0;
    sample.word_count = 1;
    run_record(0, &sample, sizeof(sample), rest, size + sizeof(word));
}

static void write_plain(enum ring_sample_kind kind, ring_ref thread, uint64_t weight, uint32_t word)
{
    write_sample((struct ring_sample){.record.thread = thread, .kind = kind, .weight = weight}, (struct ring_tally){0},
                 word);
}

/* Two busy threads for 2.5 s, with every type of sample, and pauses. */
static void write_run(void)
{
    const uint32_t frame = run_frame("Shop", "pay", 0);
    const ring_ref stack = run_stack(&frame, 1);
    const ring_ref threads[THREADS] = {run_thread("main", 1), run_thread("worker", 2)};
    const struct ring_live_site site = {stack, run_text("[B"), 4 * MIB, 1024};

    run_backdate(LENGTH);
    run.jvm->state->engine = RING_ENGINE_TIMER;
    run.jvm->state->heartbeat = run.jvm->header.start_time + LENGTH;
    run.jvm->counters[RING_COUNTER_SAMPLES_CPU] = THREADS * TICKS;
    for (uint64_t i = 0; i < THREADS * TICKS; i++) {
        const ring_ref thread = threads[i % THREADS];
        const uint64_t time = run.jvm->header.start_time + (i / THREADS + 1) * (LENGTH / TICKS);
        const struct ring_record at = {.thread = thread, .time = time};
        const struct ring_wall_repeat repeat = {thread, stack, .weight_us = 100000};
        const struct ring_event pause = {
            {.type = RING_RECORD_EVENT, .time = time}, .duration = MS, .type = EVENT_SAFEPOINT_BEGIN};

        write_sample((struct ring_sample){at, 100 * MS, .kind = RING_SAMPLE_CPU}, (struct ring_tally){0}, frame);
        write_sample((struct ring_sample){at, MIB, .kind = RING_SAMPLE_ALLOC}, (struct ring_tally){1024, 1024}, frame);
        write_sample((struct ring_sample){at, 4 * MS, .kind = RING_SAMPLE_LOCK}, (struct ring_tally){4, MS}, frame);
        write_sample((struct ring_sample){at, 1000, .kind = RING_SAMPLE_PROBE}, (struct ring_tally){0}, frame);
        run_record(1, &(struct ring_record){.type = RING_RECORD_WALL_REPEATS, .time = time}, sizeof(at), &repeat,
                   sizeof(repeat));
        run_record(1, &pause, sizeof(pause), NULL, 0);
    }
    run_record(1, &(struct ring_record){.type = RING_RECORD_LIVE, .time = run.jvm->state->heartbeat},
               sizeof(struct ring_record), &site, sizeof(site));
}

/* As recovery would, but without changing the file. */
static const struct window *peek(void)
{
    window_free(run.window);
    run.window = window_new();
    assert_int_equal(journal_peek(run.journal.file, 0, run.window), 0);
    return run.window;
}

static int64_t lost(void)
{
    return window_counter(run.window, "lost.damaged_records");
}

static void a_sound_run_is_kept_whole(void **state)
{
    const int64_t expected[SAMPLE_TYPE_COUNT] = {
        [SAMPLE_CPU] = 5000 * MS, [SAMPLE_WALL] = 5000 * MS, [SAMPLE_ALLOC] = 50 * MIB,
        [SAMPLE_LIVE] = 4 * MIB,  [SAMPLE_LOCK] = 200 * MS,  [SAMPLE_PROBE] = 50000,
    };

    (void)state;
    write_run();
    assert_int_equal(peek()->end - run.window->start, LENGTH);
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++)
        assert_int_equal(run_total(type), expected[type]);
    assert_int_equal(lost(), 0);
}

static void an_impossible_weight_costs_only_its_own_sample(void **state)
{
    const uint32_t frame = run_frame("Shop", "damaged", 0);
    const ring_ref thread = run_thread("main", 1);

    (void)state;
    write_run();
    for (enum ring_sample_kind kind = 0; kind <= RING_SAMPLE_PROBE; kind++)
        write_plain(kind, thread, (UINT64_C(1) << 49) + RUN_PERIOD, frame);
    write_plain(RING_SAMPLE_CPU, thread, 2000 * MS, frame);
    write_sample((struct ring_sample){.kind = RING_SAMPLE_ALLOC, .weight = 64 * MIB}, (struct ring_tally){8, 16},
                 frame);
    run_seal();
    assert_int_equal(run_total(SAMPLE_CPU), 5000 * MS);
    assert_int_equal(run_total(SAMPLE_WALL), 5000 * MS);
    assert_int_equal(run_total(SAMPLE_ALLOC), 50 * MIB);
    assert_int_equal(run_total(SAMPLE_LOCK), 200 * MS);
    assert_int_equal(run_total(SAMPLE_PROBE), 50000);
    assert_int_equal(lost(), 6 + 2);
}

static void true_weights_beyond_the_window_are_kept(void **state)
{
    const uint32_t frame = run_frame("Shop", "pay", 0);

    (void)state;
    run_backdate(LENGTH);
    run_seal();
    /* A host that worked before it made its JVM. */
    run.jvm->counters[RING_COUNTER_PROCESS_CPU_NS] = 5000 * MS;
    write_plain(RING_SAMPLE_CPU, run_thread("host", 1), 5000 * MS, RING_WORD_MARK | RING_MARK_BEFORE_SAMPLING);
    /* A wait that began in the window before, and many short ones that one sample stands for. */
    write_sample((struct ring_sample){.kind = RING_SAMPLE_PARK, .weight = 2400 * MS}, (struct ring_tally){1, 2400 * MS},
                 frame);
    write_sample((struct ring_sample){.kind = RING_SAMPLE_PARK, .weight = 60000 * MS},
                 (struct ring_tally){6000, 10 * MS}, frame);
    /* A round that visits 16 of 16,000 threads, and what a thousand threads lost to full rings. */
    for (uint32_t i = 0; i < 16; i++)
        write_plain(RING_SAMPLE_WALL, run_thread("worker", 2 + i), 100000 * MS, frame);
    write_plain(RING_SAMPLE_WALL, 0, 1000 * LENGTH, RING_WORD_MARK | RING_MARK_LOST);
    run_seal();
    assert_int_equal(lost(), 0);
    assert_int_equal(run_total(SAMPLE_CPU), 5000 * MS);
    assert_int_equal(run_total(SAMPLE_LOCK), 62400 * MS);
    assert_int_equal(run_total(SAMPLE_WALL), 1600000 * MS + 1000 * LENGTH);
}

/* Flipping a high bit of any one clock, or of a period, changes nothing. */
static void one_damaged_time_is_outvoted(void **state)
{
    struct ring_state *shared = run.jvm->state;
    struct ring_seal *start = &run.jvm->seals->slots[0];
    void *const fields[] = {&shared->heartbeat, &shared->epoch_offset, &shared->cpu_period_ns, &shared->wall_period_ns,
                            &start->end_time,   &start->end_epoch_ns,  &start->cpu_period_ns};

    (void)state;
    write_run();
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (unsigned bit = 47; bit < 64; bit++) {
            *(uint64_t *)fields[i] ^= UINT64_C(1) << bit;
            assert_int_equal(peek()->start, run.jvm->header.start_epoch_ns);
            assert_int_equal(run.window->end - run.window->start, LENGTH);
            assert_int_equal(run_total(SAMPLE_CPU), 5000 * MS);
            assert_int_equal(run_total(SAMPLE_WALL), 5000 * MS);
            *(uint64_t *)fields[i] ^= UINT64_C(1) << bit;
        }
    }
}

static void a_half_done_seal_with_impossible_times_is_made_anew(void **state)
{
    (void)state;
    write_run();
    run.jvm->seals->slots[1] = (struct ring_seal){.end_time = ring_now(), .end_epoch_ns = UINT64_C(1) << 61};
    run.jvm->seals->published = 1;
    assert_int_equal(run_seal()->start, run.jvm->header.start_epoch_ns);
    assert_int_equal(run_total(SAMPLE_CPU), 5000 * MS);
    assert_int_equal(run_windows(), 1);
}

static void assert_possible(const struct window *window)
{
    /* Time goes on while the test runs, and a damaged clock that is not in the future cannot be told from a sound one.
     */
    const int64_t age = (int64_t)(ring_now() - run.jvm->header.start_time + 2000 * MS);
    const int64_t processors = sysconf(_SC_NPROCESSORS_CONF) + THREADS;

    assert_in_range(window->end - window->start, 0, age);
    assert_in_range(run_total(SAMPLE_CPU), 0, 2 * processors * age);
    assert_in_range(run_total(SAMPLE_WALL), 0, 4 * THREADS * age);
    assert_in_range(run_total(SAMPLE_LOCK), 0, 4 * THREADS * age);
    assert_in_range(run_total(SAMPLE_ALLOC), 0, 100 * processors * age);
    assert_in_range(run_total(SAMPLE_LIVE), 0, 100 * processors * age);
    assert_in_range(run_total(SAMPLE_PROBE), 0, 4 * 64 * processors * age);
    assert_in_range(window_counter(window, "samples.cpu"), 0, processors * age);
    for (size_t i = 0; i < window->samples.count; i++)
        assert_in_range(window->samples.items[i].count, 0, 100 * processors * age);
    for (size_t i = 0; i < window->events.count; i++)
        assert_in_range(window->events.items[i].duration, 0, age);
}

static void seeded_damage_never_gives_an_impossible_window(void **state)
{
    (void)state;
    write_run();

    const struct ring_file *file = run.jvm;
    const struct {
        void *start;
        size_t size;
    } areas[] = {
        {file->data, file->cursors[0].head},
        {file->data, file->cursors[0].head},
        {file->data + file->header.ring_size, file->cursors[1].head},
        {file->state, offsetof(struct ring_state, tables_wanted)},
        {(void *)file->counters, RING_COUNTER_COUNT * sizeof(uint64_t)},
        {file->seals->slots, offsetof(struct ring_seal, ending)},
    };
    unsigned noticed = 0;

    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        unsigned dice = seed;
        const size_t area = (size_t)rand_r(&dice) % COUNT_OF(areas);
        uint64_t *word = (uint64_t *)areas[area].start + (size_t)rand_r(&dice) % (areas[area].size / sizeof(*word));
        const uint64_t sound = *word;
        const uint64_t noise = (uint64_t)rand_r(&dice) << 33 ^ (uint64_t)rand_r(&dice);

        *word = seed % 2 ? sound ^ UINT64_C(1) << rand_r(&dice) % 64 : noise >> rand_r(&dice) % 40;
        assert_possible(peek());
        noticed += lost() > 0;
        *word = sound;
    }
    assert_true(noticed > SEEDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_sound_run_is_kept_whole),
        RUN_TEST(an_impossible_weight_costs_only_its_own_sample),
        RUN_TEST(true_weights_beyond_the_window_are_kept),
        RUN_TEST(one_damaged_time_is_outvoted),
        RUN_TEST(a_half_done_seal_with_impossible_times_is_made_anew),
        RUN_TEST(seeded_damage_never_gives_an_impossible_window),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
