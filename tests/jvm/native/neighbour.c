/* What other native code in a JVM does to signals, descriptors and the process. Preloaded, it takes FIRST_STEP. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "steps.h"

enum {
    STACK_SIZE = 1 << 20,
    RINGS_SIZE = 4 << 20,
    PROFILING_PERIOD_US = 20000,
    BURN_NS = 1000000000,
};

typedef void handler_function(int, siginfo_t *, void *);

static struct sigaction before[NSIG];
static char *own_page;
static atomic_long own_faults;
static atomic_long ticks;
static int64_t ticking_since;

static void install(int number, handler_function *handler, int flags)
{
    const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART | flags};

    require(sigaction(number, &action, &before[number]) == 0);
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    if (before[number].sa_flags & SA_SIGINFO && before[number].sa_sigaction)
        before[number].sa_sigaction(number, info, context);
}

static void on_fault_to_jvm(int number, siginfo_t *info, void *context)
{
    static int (*jvm)(int, siginfo_t *, void *, int);

    if (!info)
        jvm = (int (*)(int, siginfo_t *, void *, int))dlsym(RTLD_DEFAULT, "JVM_handle_linux_signal");
    else if (own_page && info->si_addr == own_page)
        own_faults += mprotect(own_page, 1, PROT_READ | PROT_WRITE) == 0;
    else
        jvm(number, info, context, 1);
}

static void on_fault_chaining(int number, siginfo_t *info, void *context)
{
    if (own_page && info->si_addr == own_page)
        own_faults += mprotect(own_page, 1, PROT_READ | PROT_WRITE) == 0;
    else
        pass_on(number, info, context);
}

STEP(take_faults_and_chain)
{
    install(SIGSEGV, on_fault_chaining, 0);
}

STEP(take_faults_for_the_jvm_alone)
{
    on_fault_to_jvm(0, NULL, NULL);
    install(SIGSEGV, on_fault_to_jvm, 0);
}

STEP(take_one_fault)
{
    install(SIGSEGV, on_fault_chaining, (int)SA_RESETHAND);
}

STEP(give_faults_back)
{
    require(sigaction(SIGSEGV, &before[SIGSEGV], NULL) == 0);
}

STEP(fault_ten_times)
{
    own_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 10; i++) {
        require(mprotect(own_page, 1, PROT_NONE) == 0);
        *(volatile char *)own_page = 1;
    }
    print_fact("own_faults", own_faults);
}

static APART void burn_with_false_caller(void *forbidden)
{
    void *volatile *saved = (void *volatile *)__builtin_frame_address(0);
    void *const true_caller = *saved;

    *saved = forbidden;
    burn(BURN_NS);
    *saved = true_caller;
}

static void *mislead(void *forbidden)
{
    burn_with_false_caller(forbidden);
    return NULL;
}

static void run_thread(const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    pthread_t thread;

    require(pthread_create(&thread, attributes, routine, argument) == 0 && pthread_join(thread, NULL) == 0);
}

/* Each walk of this thread follows a frame pointer into memory that cannot be read. */
STEP(make_walks_fault)
{
    char *stack = mmap(NULL, 2UL * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;

    require(mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) == 0 && pthread_attr_init(&attributes) == 0 &&
            pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0);
    run_thread(&attributes, mislead, stack + STACK_SIZE);
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    ticks += number == SIGPROF;
    pass_on(number, info, context);
}

/* The kernel's CPUCLOCK_PROF of this process. It counts ticks as ITIMER_PROF does, which under load stray by 20%. */
#define PROFILING_CLOCK ((clockid_t)-8)

STEP(start_own_profiler)
{
    const struct timeval period = {0, PROFILING_PERIOD_US};

    ticking_since = nanos_on(PROFILING_CLOCK);
    install(SIGPROF, on_tick, 0);
    install(SIGVTALRM, on_tick, 0);
    require(setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL) == 0 &&
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL) == 0);
}

STEP(report_own_profiler)
{
    print_fact("own_profile", ticks * PROFILING_PERIOD_US * 1000);
    print_fact("own_clock", nanos_on(PROFILING_CLOCK) - ticking_since);
}

static void on_urgent(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    (void)context;
    ticks++;
}

STEP(take_sigurg)
{
    install(SIGURG, on_urgent, 0);
}

STEP(take_sigwinch)
{
    install(SIGWINCH, on_urgent, 0);
}

STEP(report_sigurg)
{
    print_fact("urgent", atomic_exchange(&ticks, 0));
}

STEP(reset_unknown_signals)
{
    (void)signal(SIGURG, SIG_DFL);
    (void)signal(SIGWINCH, SIG_DFL);
    (void)signal(SIGPROF, SIG_DFL);
    for (int number = SIGRTMIN; number < SIGRTMAX - 2; number++)
        (void)signal(number, SIG_DFL);
}

STEP(burn_with_signals_masked)
{
    sigset_t all;
    sigset_t usual;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    burn(2LL * BURN_NS);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

STEP(exec_a_busy_shell)
{
    execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; exit 7", NULL);
}

STEP(fork_a_child_that_exits)
{
    const pid_t child = fork();
    int status = 0;

    if (child == 0) {
        burn(BURN_NS / 10);
        exit(0); /* NOLINT(concurrency-mt-unsafe) */
    }
    require(waitpid(child, &status, 0) == child);
    print_fact("child_status", status);
}

static JavaVM *java_vm(void)
{
    JavaVM *vm = NULL;

    ((jint(*)(JavaVM **, jsize, jsize *))dlsym(RTLD_DEFAULT, "JNI_GetCreatedJavaVMs"))(&vm, 1, NULL);
    return vm;
}

static JNIEnv *attach(void)
{
    JNIEnv *jni = NULL;

    require((*java_vm())->AttachCurrentThread(java_vm(), (void **)&jni, NULL) == JNI_OK);
    return jni;
}

static void detach(void *vm)
{
    require((*(JavaVM *)vm)->DetachCurrentThread(vm) == JNI_OK);
}

static void *burn_attached(void *key)
{
    (void)attach();
    require(pthread_setspecific(*(pthread_key_t *)key, java_vm()) == 0);
    burn(BURN_NS);
    return NULL;
}

STEP(detach_in_a_destructor)
{
    pthread_key_t key;

    require(pthread_key_create(&key, detach) == 0);
    run_thread(NULL, burn_attached, &key);
    print_fact("process", nanos_on(CLOCK_PROCESS_CPUTIME_ID));
}

STEP(fork_a_child_that_allocates)
{
    JNIEnv *jni = attach();
    const pid_t child = fork();
    int status = 0;

    if (child == 0) {
        alarm(20);
        for (int i = 0; i < 256; i++)
            (*jni)->DeleteLocalRef(jni, (*jni)->NewByteArray(jni, 1 << 16));
        _exit(0);
    }
    require(waitpid(child, &status, 0) == child);
    print_fact("child_status", status);
}

STEP(fork_a_child_that_stays)
{
    if (fork() == 0)
        for (;;)
            pause();
}

/* All but those of the class files, without which the JVM itself cannot go on. */
STEP(close_descriptors)
{
    char path[32];
    char target[4096];

    for (int fd = 3; fd < 1024; fd++) {
        (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

        const ssize_t length = readlink(path, target, sizeof(target));

        if (length > 0 && !memmem(target, (size_t)length, "/modules", 8) && !memmem(target, (size_t)length, ".jar", 4))
            close(fd);
    }
}

/* Files of its own then take the numbers. */
STEP(replace_perf_events)
{
    char path[32];
    char target[64];
    int replaced = 0;

    for (int fd = 3; fd < 1024; fd++) {
        (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

        const ssize_t length = readlink(path, target, sizeof(target));

        if (length > 0 && memmem(target, (size_t)length, "perf_event", 10))
            replaced += dup2(STDOUT_FILENO, fd) == fd;
    }
    print_fact("replaced", replaced);
}

STEP(exit_here)
{
    exit(3); /* NOLINT(concurrency-mt-unsafe) */
}

STEP(abort_here)
{
    abort();
}

STEP(crash_here)
{
    *(volatile int *)(intptr_t)getpagesize() = 1; /* NOLINT(clang-analyzer-core.FixedAddressDereference) */
}

STEP(crash_in_the_agent)
{
    void *agent = dlopen(getenv("AGENT"), RTLD_NOW | RTLD_NOLOAD);

    ((jint(*)(JavaVM *, char *, void *))dlsym(agent, "Agent_OnAttach"))(NULL, NULL, NULL);
}

/* The next sample then crashes in libc, as it is copied to its ring. */
STEP(protect_the_rings)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[1024];

    require(maps != NULL);
    while (fgets(line, sizeof(line), maps) && !strstr(line, ".ring") && !strstr(line, "/#"))
        continue;
    require(fclose(maps) == 0);
    require(mprotect((char *)strtoul(strchr(line, '-') + 1, NULL, 16) - RINGS_SIZE, RINGS_SIZE, PROT_READ) == 0);
}

static __attribute__((constructor)) void take_first_step(void)
{
    const char *name = getenv("FIRST_STEP");

    if (name)
        ((void (*)(void))dlsym(RTLD_DEFAULT, name))();
}
