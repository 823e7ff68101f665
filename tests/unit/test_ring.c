/* The rings and names under many writers, nested signals, and a writer that is killed. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "ring/control.h"
#include "ring/names.h"
#include "ring/ring.h"

enum {
    MIB = 1 << 20,
    THREADS = 8,
    LEVELS = 3, /* the thread itself, and two signals that interrupt it and each other */
    WRITERS = THREADS * LEVELS,
    MOST_RECORDS = 1 << 18,
    DEEPEST_WORDS = 2 * RING_MAX_FRAMES,
};

static char folder[] = "/tmp/ringprof-test-XXXXXX";

static struct ring_file *create(uint32_t cpus, uint64_t size)
{
    const struct ring_plan plan = {size, 1 << 16, cpus, false};
    struct ring_file *file;

    assert_int_equal(ring_file_create(folder, &plan, &file), 0);
    return file;
}

static void destroy(struct ring_file *file)
{
    assert_int_equal(unlink(file->path), 0);
    ring_file_close(file);
}

struct deep_sample {
    struct ring_sample sample;
    uint32_t words[DEEPEST_WORDS];
};

static uint32_t word_of(uint32_t writer, uint64_t number, uint32_t index)
{
    return (uint32_t)((number * WRITERS + writer) * 2654435761U) + index;
}

static const struct ring_record *build(struct deep_sample *out, uint32_t writer, uint64_t number, uint32_t words)
{
    out->sample = (struct ring_sample){
        .record = {.size = (uint32_t)sizeof(out->sample) + 4 * words, .type = RING_RECORD_SAMPLE, .thread = writer},
        .weight = number,
        .word_count = words,
    };
    for (uint32_t i = 0; i < words; i++)
        out->words[i] = word_of(writer, number, i);
    return &out->sample.record;
}

/* What the writers share with the test, and what the test has read. */
static struct shared {
    _Atomic uint64_t committed[WRITERS];
    _Atomic uint64_t nested;
} * shared;
static uint8_t seen[WRITERS][MOST_RECORDS];
static uint64_t read_count[WRITERS];

static uint64_t drain(const struct ring_file *file)
{
    static union ring_record_buffer buffer;
    const struct deep_sample *record = (const struct deep_sample *)&buffer;
    uint64_t heads[RING_MAX_RINGS];
    uint64_t count = 0;

    ring_heads(file, heads);
    for (uint32_t ring = 0; ring < file->header.ring_count; ring++) {
        uint64_t position = atomic_load(&file->cursors[ring].tail);
        int result;

        while ((result = ring_read(file, ring, &position, heads[ring], &buffer)) == 1) {
            const uint32_t writer = record->sample.record.thread;
            uint32_t difference = 0;

            assert_true(writer < WRITERS && record->sample.weight < MOST_RECORDS);
            assert_int_equal(record->sample.record.size, sizeof(record->sample) + 4UL * record->sample.word_count);
            for (uint32_t i = 0; i < record->sample.word_count; i++)
                difference |= record->words[i] ^ word_of(writer, record->sample.weight, i);
            assert_int_equal(difference, 0);
            assert_int_equal(seen[writer][record->sample.weight]++, 0);
            read_count[writer]++;
            count++;
        }
        assert_int_equal(result, 0);
    }
    ring_release(file, heads);
    return count;
}

static struct ring_file *written;
static pthread_key_t thread_number;
static bool deep;
static _Atomic int inside[THREADS];

static void write_next(uint32_t level)
{
    static struct deep_sample buffers[WRITERS];
    const uintptr_t number_plus_one = (uintptr_t)pthread_getspecific(thread_number);

    if (!number_plus_one)
        return;

    const uint32_t thread = (uint32_t)number_plus_one - 1;
    const uint32_t writer = thread * LEVELS + level;
    const uint64_t number = shared->committed[writer];
    const uint32_t random = word_of(writer, number, 0) >> 8;
    const uint32_t words = deep && random % 4 == 0 ? DEEPEST_WORDS : random % 64 * 2;
    const struct ring_record *record = build(&buffers[writer], writer, number, words);

    shared->nested += inside[thread]++ > 0;
    if (number + 1 < MOST_RECORDS && ring_write(written, random % 192, record) == 0)
        shared->committed[writer]++;
    inside[thread]--;
}

static void on_signal(int number)
{
    write_next(number == SIGALRM ? 1 : 2);
}

static void *write_for_ever(void *number)
{
    sigset_t none;

    sigemptyset(&none);
    pthread_setspecific(thread_number, number);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (;;) {
        write_next(0);
        if (ring_used(written) > MIB)
            sched_yield();
    }
    return NULL;
}

static __attribute__((noreturn)) void run_writers(const char *path)
{
    const struct itimerval often = {{0, 100}, {0, 100}};
    const struct sigaction action = {.sa_handler = on_signal};
    sigset_t all;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (ring_file_open(path, &written) != 0 || pthread_key_create(&thread_number, NULL) != 0)
        _exit(1);
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    setitimer(ITIMER_PROF, &often, NULL);
    for (uintptr_t i = 1; i <= THREADS; i++)
        pthread_create(&thread, NULL, write_for_ever, (void *)i);
    sleep(60);
    _exit(1);
}

static void kill_writers_at_random(uint32_t cpus, unsigned seed)
{
    struct ring_file *file = create(cpus, 4 * (uint64_t)MIB);
    const uint64_t wanted = 1 + (uint64_t)rand_r(&seed) % (deep ? 3000 : 30000);
    pid_t writers;
    int status;

    memset((void *)shared->committed, 0, sizeof(shared->committed));
    memset(seen, 0, sizeof(seen));
    memset(read_count, 0, sizeof(read_count));
    writers = fork();
    if (writers == 0)
        run_writers(file->path);
    for (uint64_t count = 0; count < wanted; sched_yield()) {
        assert_int_equal(waitpid(writers, &status, WNOHANG), 0);
        count += drain(file);
    }
    kill(writers, SIGKILL);
    assert_int_equal(waitpid(writers, &status, 0), writers);
    drain(file);
    for (size_t writer = 0; writer < WRITERS; writer++) {
        /* One more if it was killed between committing and saying so. */
        assert_in_range(read_count[writer], shared->committed[writer], shared->committed[writer] + 1);
        assert_null(memchr(seen[writer], 0, read_count[writer]));
    }
    destroy(file);
}

static void kill_repeatedly(uint32_t cpus)
{
    shared->nested = 0;
    for (unsigned seed = 1; seed <= 15 || (shared->nested < 10 && seed < 500); seed++)
        kill_writers_at_random(cpus, seed);
    assert_true(shared->nested >= 10);
}

static void each_committed_record_is_read_once_and_whole(void **state)
{
    (void)state;
    deep = false;
    kill_repeatedly(2);
}

static void the_same_holds_with_192_cpus_and_the_deepest_stacks(void **state)
{
    (void)state;
    deep = true;
    kill_repeatedly(192);
}

static void many_cpus_share_rings_and_cost_no_more(void **state)
{
    struct ring_file *few = create(2, 4 * (uint64_t)MIB);
    struct ring_file *many = create(192, 4 * (uint64_t)MIB);
    struct ring_file *roomy = create(192, 48 * (uint64_t)MIB);

    (void)state;
    assert_int_equal(few->header.ring_count, 8);
    assert_int_equal(many->header.ring_count, 16);
    assert_int_equal(roomy->header.ring_count, 192);
    assert_in_range(many->header.file_size, few->header.file_size, few->header.file_size + 4096);
    destroy(few);
    destroy(many);
    destroy(roomy);
}

static void preempted_writers_leave_rings_for_those_that_run(void **state)
{
    static struct deep_sample sample;
    struct ring_file *file = create(2, 4 * (uint64_t)MIB);

    (void)state;
    for (size_t ring = 0; ring < 7; ring++)
        atomic_store(&file->cursors[ring].claim, 1);
    assert_int_equal(ring_write(file, 0, build(&sample, 0, 0, DEEPEST_WORDS)), 0);
    destroy(file);
}

static void a_full_or_busy_ring_spills_and_then_loss_is_counted(void **state)
{
    static struct deep_sample sample;
    const struct ring_record *record = build(&sample, 0, 0, DEEPEST_WORDS);
    struct ring_file *file = create(4, MIB);
    uint32_t count = 0;

    (void)state;
    atomic_store(&file->cursors[1].claim, 1);
    assert_int_equal(ring_write(file, 1, record), 0);
    assert_int_equal(atomic_load(&file->cursors[2].head), record->size);
    atomic_store(&file->cursors[1].claim, 0);
    while (ring_write(file, 0, record) == 0)
        count++;
    assert_int_equal(count + 1, 4 * (MIB / 4 / record->size));
    assert_int_equal(ring_counter(file, RING_COUNTER_LOST_RING_FULL), 1);
    for (size_t ring = 0; ring < 4; ring++)
        atomic_store(&file->cursors[ring].claim, 1);
    assert_int_equal(ring_write(file, 0, record), -EBUSY);
    assert_int_equal(ring_counter(file, RING_COUNTER_LOST_RING_BUSY), 1);
    destroy(file);
}

static void a_name_of_a_reused_generation_is_refused(void **state)
{
    static union ring_name_buffer buffer;
    const struct ring_name_frame frame = {{RING_NAME_FRAME, 0, sizeof(frame) / 4}, 64, 0, 7, 3};
    struct ring_file *file = create(2, MIB);
    const ring_ref ref = ring_names_append(file, 1, &frame.name);
    uint32_t count = 1;

    (void)state;
    while (ring_names_append(file, 1, &frame.name))
        count++;
    assert_int_equal(count, (file->header.generation_size - sizeof(struct ring_generation)) / sizeof(frame));
    ring_names_renew(file, 2);
    assert_int_equal(ring_names_read(file, 1, ref, &buffer), RING_NAME_FRAME);
    assert_memory_equal(&buffer.frame, &frame, sizeof(frame));
    ring_names_renew(file, 3);
    assert_int_equal(ring_names_read(file, 1, ref, &buffer), -ESTALE);
    assert_int_equal(ring_names_read(file, 3, file->header.generation_size, &buffer), -EPROTO);
    destroy(file);
}

static void the_lock_tells_whether_the_jvm_lives(void **state)
{
    struct ring_file *jvm = create(2, MIB);
    struct ring_file *exporter;
    struct ring_file *rival;

    (void)state;
    assert_true(ring_file_name_matches(strrchr(jvm->path, '/') + 1));
    assert_int_equal(ring_file_open(jvm->path, &exporter), 0);
    assert_int_equal(ring_file_open(jvm->path, &rival), 0);
    assert_true(ring_file_is_locked(exporter, RING_LOCK_JVM));
    assert_int_equal(ring_file_try_lock(exporter, RING_LOCK_DRAIN), 0);
    assert_int_equal(ring_file_try_lock(rival, RING_LOCK_DRAIN), -EAGAIN);
    ring_file_close(jvm);
    assert_int_equal(ring_file_await_death(exporter), 0);
    assert_false(ring_file_is_locked(rival, RING_LOCK_JVM));
    ring_file_close(exporter);
    assert_int_equal(ring_file_try_lock(rival, RING_LOCK_DRAIN), 0);
    destroy(rival);
}

static void *answer_one_request(void *file)
{
    struct ring_letter request;

    while (!ring_request_take(file, &request))
        sched_yield();
    ring_request_answer(file, &request, -EINVAL, request.text);
    return NULL;
}

static void a_request_gets_its_own_reply_or_times_out(void **state)
{
    struct ring_file *file = create(2, MIB);
    struct ring_letter letter = {.kind = RING_REQUEST_OVERRIDE, .text = "cpu.throttle=1ms"};
    pthread_t agent;

    (void)state;
    assert_int_equal(pthread_create(&agent, NULL, answer_one_request, file), 0);
    assert_int_equal(ring_request(file, &letter, ring_now() + 60 * NS_PER_S), 0);
    pthread_join(agent, NULL);
    assert_int_equal(letter.result, -EINVAL);
    assert_string_equal(letter.text, "cpu.throttle=1ms");
    assert_int_equal(ring_request(file, &letter, ring_now() + NS_PER_MS), -ETIMEDOUT);
    destroy(file);
}

static int set_up(void **state)
{
    (void)state;
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared == MAP_FAILED || !mkdtemp(folder);
}

static int tear_down(void **state)
{
    (void)state;
    return rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_committed_record_is_read_once_and_whole),
        cmocka_unit_test(the_same_holds_with_192_cpus_and_the_deepest_stacks),
        cmocka_unit_test(many_cpus_share_rings_and_cost_no_more),
        cmocka_unit_test(preempted_writers_leave_rings_for_those_that_run),
        cmocka_unit_test(a_full_or_busy_ring_spills_and_then_loss_is_counted),
        cmocka_unit_test(a_name_of_a_reused_generation_is_refused),
        cmocka_unit_test(the_lock_tells_whether_the_jvm_lives),
        cmocka_unit_test(a_request_gets_its_own_reply_or_times_out),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
