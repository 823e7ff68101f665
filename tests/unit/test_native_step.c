/*
 * The agent's step, in this process. Code runs one instruction at a time, the calls and returns are noted as they
 * happen, and at every stop the walk must find exactly those callers.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "agent/base/guard/guard.h"
#include "agent/walk/native/native.h"
#include "exporter/unwind_tables.h"
#include "lib/util/array.h"
#include "lib/util/text.h"
#include "ring/names.h"
#include "schema/library.h"
#include "tests/unit/native_fixture.h"

static struct ring_file *file;
static struct native_tables *tables;

static struct native_walk walk_from(uintptr_t sp)
{
    return (struct native_walk){sp, sp + 1024 * 1024, file->state->generation, .interrupted = true};
}

static bool drained(void)
{
    return true;
}

static bool never_drained(void)
{
    return false;
}

static void *load(const char *path)
{
    void *library = dlopen(conf_fixture_path(path), RTLD_NOW);

    assert_non_null(library);
    return library;
}

#if defined(__x86_64__)
static const char source[] =
    "#include <stdlib.h>\n#include <time.h>\n"
    "#define APART __attribute__((noipa)) static\n"
    "__asm__(\".p2align 4; bare: pause; xor %eax, %eax; ret; .p2align 4\"); int bare(void);\n"
    "APART void use(char *bytes) { bytes[0] = (char)bare(); }\n"
    "APART int realigned(int n) { _Alignas(64) char a[64]; char b[n]; use(a); use(b); return a[0] + b[0]; }\n"
    "APART int big(int n) { char a[100000]; use(a); return a[0] + n; }\n"
    "APART int compare(const void *a, const void *b) { return big(*(int *)a) - *(int *)b; }\n"
    "APART int system_code(void) { int a[] = {3, 1, 2}; struct timespec now; qsort(a, 3, sizeof(int), compare);\n"
    "    return clock_gettime(CLOCK_MONOTONIC_COARSE, &now) + a[0]; }\n"
    "APART int framed(int n) { char a[32]; use(a); return n ? framed(n - 1) + a[0] : 0; }\n"
    "int everything(void) { return realigned(40) + system_code() + framed(2) + 1; }\n"
    "int own_code(void) { return framed(2) + big(1) + 1; }\n";

enum {
    TRAP_FLAG = 0x100,
    MAX_DEPTH = 128,
};

static struct {
    uintptr_t callers[MAX_DEPTH]; /* outermost first */
    size_t depth;
    uintptr_t entry, last_pc, last_sp;
    bool from_handler; /* walk from inside the handler, through the signal frame */
    unsigned stops, wrong, cut_short, unfinished, guessed;
} trace;

static struct registers registers_of(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;

    return (struct registers){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP], (uintptr_t)saved[REG_RBP], 0};
}

static void check_walk(struct registers frame, uintptr_t stopped_at)
{
    struct native_walk walk = walk_from(frame.sp);
    enum native_result result = NATIVE_STEPPED;
    size_t left = trace.depth;
    bool reached = false;
    uint32_t words[2];

    while (result == NATIVE_STEPPED || result == NATIVE_GUESSED) {
        if (reached && left && frame.pc != trace.callers[--left]) {
            trace.wrong++;
            return;
        }
        reached |= frame.pc == stopped_at && walk.interrupted;
        result = native_step(&walk, &frame, words);
        trace.guessed += result == NATIVE_GUESSED;
    }
    trace.cut_short += left > 0;
    trace.unfinished += result != NATIVE_OUTERMOST;
}

static void on_trap(int number, siginfo_t *info, void *untyped)
{
    const struct registers frame = registers_of(untyped);
    const uintptr_t top = guard_word(frame.sp);
    const bool called = frame.sp == trace.last_sp - sizeof(top) && top - trace.last_pc <= 8 && top > trace.last_pc;
    ucontext_t own;

    (void)number, (void)info;
    trace.last_pc = frame.pc;
    trace.last_sp = frame.sp;
    if (frame.pc == trace.entry || (trace.depth && called))
        trace.callers[trace.depth++] = top;
    else if (trace.depth && frame.pc == trace.callers[trace.depth - 1] && --trace.depth == 0)
        ((ucontext_t *)untyped)->uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    if (!trace.depth)
        return;
    trace.stops++;
    getcontext(&own);
    check_walk(trace.from_handler ? registers_of(&own) : frame, frame.pc);
}

static void start_tracing(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void run_traced(void *library, const char *name, bool from_handler)
{
    int (*function)(void) = (int (*)(void))dlsym(library, name);

    assert_non_null(function);
    function();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = start_tracing, .sa_flags = SA_SIGINFO}, NULL);
    trace = (typeof(trace)){.entry = (uintptr_t)function, .from_handler = from_handler};
    raise(SIGUSR1);
    function();
    assert_true(trace.stops > 50);
}

/* Each round can meet more libraries, as the walks get further. */
static void prepare_tables(void *library, const char *name)
{
    uint32_t wanted;

    do {
        wanted = file->state->tables_wanted;
        native_tables_poke(tables);
        await_tables(file, wanted);
        native_tend(drained);
        run_traced(library, name, true);
    } while (wanted != file->state->tables_wanted);
}

static void frame_pointers_serve_until_there_is_a_table(void **state)
{
    (void)state;
    build_library("framed.so", source, "-O0 -fcf-protection");
    run_traced(load("framed.so"), "own_code", false);
    assert_int_equal(trace.wrong, 0);
    assert_int_equal(trace.cut_short, 0);
    assert_true(trace.guessed >= trace.stops);
}

static void with_tables_no_instruction_has_a_wrong_caller(void **state)
{
    static const char *const flags[] = {"", "-fno-omit-frame-pointer -fcf-protection -Wl,--build-id=none"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        build_library("lib.so", source, flags[i]);
        void *library = load("lib.so");

        prepare_tables(library, "everything");
        for (int from_handler = 0; from_handler < 2; from_handler++) {
            run_traced(library, "everything", from_handler);
            print_message("%u stops, %u guesses, %u unfinished\n", trace.stops, trace.guessed, trace.unfinished);
            assert_int_equal(trace.wrong, 0);
            /* For a few instructions on the way in and out, realigned() has its CFA in a scratch register. */
            assert_in_range(trace.unfinished, 0, 16);
            assert_true(trace.guessed < trace.stops / 10);
        }
        dlclose(library);
    }
}
#else
static void skip_tracing(void)
{
    print_message("only on x86-64 can a process step through itself; test_arm64.py has the emulator do it\n");
    skip();
}

static void frame_pointers_serve_until_there_is_a_table(void **state)
{
    (void)state;
    skip_tracing();
}

static void with_tables_no_instruction_has_a_wrong_caller(void **state)
{
    (void)state;
    skip_tracing();
}
#endif

/* Return: the path in the mapping that a step names for `code`; "" if it finds no library. */
static const char *path_at(const void *code)
{
    static union ring_name_buffer name;
    uintptr_t stack[16] = {0};
    struct registers frame = {.pc = (uintptr_t)code, .sp = (uintptr_t)stack};
    struct native_walk walk = walk_from(frame.sp);
    uint32_t words[2];

    if (native_step(&walk, &frame, words) == NATIVE_UNKNOWN_CODE)
        return "";
    assert_int_equal(ring_names_read(file, walk.generation, words[0] & ~RING_WORD_TAG, &name), RING_NAME_MAPPING);
    assert_int_equal(library_bias(&name.mapping) + words[1], code);
    name.mapping.path[name.mapping.path_length] = '\0';
    return name.mapping.path;
}

static void *free_address(void)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    munmap(page, 1);
    return page;
}

static void a_successor_at_the_same_address_is_told_apart(void **state)
{
    static const char *const flags[] = {"", "-Wl,--build-id=none"};
    static const char *const paths[] = {"one.so", "two.so"};
    const void *last = NULL;
    const void *freed = free_address();
    unsigned same_address = 0;

    (void)state;
    if (free_address() != freed) {
        print_message("no address is used twice here, as under an emulator\n");
        skip();
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        build_library(paths[0], "int work(void) { return 1; }", flags[i]);
        build_library(paths[1], "int work(void) { return 2; }", flags[i]);
        /* More rounds than there are slots. */
        for (unsigned round = 0; round < 1000; round++) {
            void *library = load(paths[round % 2]);
            const void *code = dlsym(library, "work");

            assert_true(text_ends_with(path_at(code), paths[round % 2]));
            same_address += code == last;
            last = code;
            dlclose(library);
            assert_string_equal(path_at(code), "");
            if (round % 3 == 0)
                native_tend(round % 2 ? drained : never_drained);
        }
    }
    assert_true(same_address > 0);
}

static void a_mapping_is_appended_once_in_each_generation(void **state)
{
    const uint32_t wanted = file->state->tables_wanted;
    const void *code = (const void *)drained;

    (void)state;
    ring_names_renew(file, 2);
    assert_true(text_ends_with(path_at(code), "/test_native_step"));
    assert_true(text_ends_with(path_at(code), "/test_native_step"));
    assert_int_equal(file->state->tables_wanted, wanted + 1);
}

static void rubbish_registers_end_the_walk(void **state)
{
    const uintptr_t code = (uintptr_t)qsort;
    uintptr_t stack[256];
    unsigned seed = 1;

    (void)state;
    assert_string_equal(path_at(NULL), "");
    assert_string_equal(path_at(stack), "");
    assert_string_equal(path_at(&tables), "");
    for (unsigned round = 0; round < 2000; round++) {
        struct native_walk walk = {(uintptr_t)stack, (uintptr_t)(stack + COUNT_OF(stack)), file->state->generation,
                                   .interrupted = true};
        struct registers frame;
        uint32_t words[2];

        for (size_t i = 0; i < COUNT_OF(stack); i++) {
            const uintptr_t origins[] = {code, code, (uintptr_t)stack, 0};

            stack[i] = origins[rand_r(&seed) % 4] + (uintptr_t)(rand_r(&seed) % 4096);
        }
        frame = (struct registers){code + round, (uintptr_t)stack, stack[9], 0};
        for (uintptr_t sp = frame.sp; native_step(&walk, &frame, words) <= NATIVE_GUESSED; sp = frame.sp)
            assert_in_range(frame.sp, sp + 1, walk.stack_high);
    }
}

static int start(void **state)
{
    if (conf_fixture_setup(state) != 0)
        return -1;
    file = ring_in_folder();
    return native_start(file, conf_fixture_path("store")) ||
           native_tables_start(file, conf_fixture_path("store"), CONF_ACCESS_OWNER,
                               (struct room_ceiling){.size = UINT64_MAX}, 0, &tables);
}

static int end(void **state)
{
    native_tables_stop(tables);
    ring_file_close(file);
    return conf_fixture_teardown(state);
}

/* cmocka puts its own fault handlers in place around each test, so the guard goes in from within. */
static void run_guarded(void **state)
{
    assert_int_equal(guard_install(), 0);
    ((CMUnitTestFunction)*state)(NULL);
}

#define GUARDED_TEST(test)                             \
    {                                                  \
#test, run_guarded, NULL, NULL, (void *)(test) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(frame_pointers_serve_until_there_is_a_table),
        GUARDED_TEST(with_tables_no_instruction_has_a_wrong_caller),
        GUARDED_TEST(a_successor_at_the_same_address_is_told_apart),
        GUARDED_TEST(a_mapping_is_appended_once_in_each_generation),
        GUARDED_TEST(rubbish_registers_end_the_walk),
    };

    return cmocka_run_group_tests(tests, start, end);
}
