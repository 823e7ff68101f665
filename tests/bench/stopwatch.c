/*
 * Times a profiler's work in the application's threads, whichever profiler it is. Preloaded, it wraps the signal
 * handlers; loaded as the first agent too, the JVMTI callbacks for allocations and monitors.
 * STOPWATCH_FILE names a file of zeros, which takes a struct readings. stopwatch.py reads it.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <jvmti.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef void handler_fn(int, siginfo_t *, void *);
typedef int sigaction_fn(int, const struct sigaction *, struct sigaction *);

#define MOST_ENVIRONMENTS 64
/* A callback that takes longer was preempted, or held at a safepoint. */
#define LONGEST_CALLBACK_NS 500000

struct readings {
    _Atomic uint64_t signals;
    _Atomic uint64_t handler_ns;
    _Atomic uint64_t callback_ns;
    uint32_t each_signal_ns[];
};

static struct readings *readings;
static size_t slot_count;
static handler_fn *_Atomic handlers[NSIG];

static struct {
    jvmtiEnv *_Atomic jvmti;
    jvmtiEventCallbacks callbacks;
} environments[MOST_ENVIRONMENTS];
static jvmtiError(JNICALL *real_set_callbacks)(jvmtiEnv *, const jvmtiEventCallbacks *, jint);

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The monotonic clock is the cheap one to read. The thread's clock, read around it, stands in after a preemption. */
static void timed_handler(int number, siginfo_t *info, void *context)
{
    int64_t cpu_start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    int64_t start = nanoseconds(CLOCK_MONOTONIC);

    handlers[number](number, info, context);

    int64_t elapsed = nanoseconds(CLOCK_MONOTONIC) - start;
    int64_t cpu = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    uint32_t spent = (uint32_t)(cpu < elapsed ? cpu : elapsed);
    uint64_t slot = atomic_fetch_add(&readings->signals, 1);

    atomic_fetch_add(&readings->handler_ns, spent);
    if (slot < slot_count)
        readings->each_signal_ns[slot] = spent;
}

static bool is_timer_signal(int number)
{
    return number == SIGPROF || number == SIGVTALRM || number == SIGURG || (number >= SIGRTMIN && number <= SIGRTMAX);
}

static bool has_handler(const struct sigaction *action)
{
    return action && (action->sa_flags & SA_SIGINFO) && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Whoever asks for the handler in place is shown the real one. */
int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    sigaction_fn *real = (sigaction_fn *)dlsym(RTLD_NEXT, "sigaction");
    struct sigaction timed;

    if (!is_timer_signal(sig))
        return real(sig, act, oact);

    handler_fn *previous = handlers[sig];

    if (has_handler(act)) {
        handlers[sig] = act->sa_sigaction;
        timed = *act;
        timed.sa_sigaction = timed_handler;
        act = &timed;
    }

    int result = real(sig, act, oact);

    if (result == 0 && oact && oact->sa_sigaction == timed_handler)
        oact->sa_sigaction = previous;
    return result;
}

static jvmtiEventCallbacks *callbacks_of(jvmtiEnv *jvmti)
{
    for (size_t i = 0; i < MOST_ENVIRONMENTS; i++) {
        jvmtiEnv *owner = environments[i].jvmti;

        if (owner == jvmti || (!owner && atomic_compare_exchange_strong(&environments[i].jvmti, &owner, jvmti)))
            return &environments[i].callbacks;
    }
    abort();
}

/* Callbacks come too often to pay for the thread's clock, which is a system call. */
static void charge_callback(int64_t start)
{
    int64_t elapsed = nanoseconds(CLOCK_MONOTONIC) - start;

    if (elapsed < LONGEST_CALLBACK_NS)
        atomic_fetch_add(&readings->callback_ns, (uint64_t)elapsed);
}

static void JNICALL timed_alloc(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size)
{
    jvmtiEventSampledObjectAlloc real = callbacks_of(jvmti)->SampledObjectAlloc;
    int64_t start = nanoseconds(CLOCK_MONOTONIC);

    real(jvmti, jni, thread, object, class, size);
    charge_callback(start);
}

static void time_monitor(jvmtiEventMonitorContendedEnter real, jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
                         jobject object)
{
    int64_t start = nanoseconds(CLOCK_MONOTONIC);

    real(jvmti, jni, thread, object);
    charge_callback(start);
}

static void JNICALL timed_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object)
{
    time_monitor(callbacks_of(jvmti)->MonitorContendedEnter, jvmti, jni, thread, object);
}

static void JNICALL timed_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object)
{
    time_monitor(callbacks_of(jvmti)->MonitorContendedEntered, jvmti, jni, thread, object);
}

static jvmtiError JNICALL set_timed_callbacks(jvmtiEnv *jvmti, const jvmtiEventCallbacks *callbacks, jint size)
{
    jvmtiEventCallbacks timed = {0};

    if (!callbacks || size <= 0)
        return real_set_callbacks(jvmti, callbacks, size);
    memcpy(&timed, callbacks, (size_t)size < sizeof(timed) ? (size_t)size : sizeof(timed));
    *callbacks_of(jvmti) = timed;
    timed.SampledObjectAlloc = timed.SampledObjectAlloc ? timed_alloc : NULL;
    timed.MonitorContendedEnter = timed.MonitorContendedEnter ? timed_enter : NULL;
    timed.MonitorContendedEntered = timed.MonitorContendedEntered ? timed_entered : NULL;
    return real_set_callbacks(jvmti, &timed, sizeof(timed));
}

/* HotSpot's environments all share one writable table of functions. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    jvmtiEnv *jvmti;

    (void)options;
    (void)reserved;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    real_set_callbacks = (*jvmti)->SetEventCallbacks;
    ((struct jvmtiInterface_1_ *)*jvmti)->SetEventCallbacks = set_timed_callbacks;
    return JNI_OK;
}

__attribute__((constructor)) static void map_readings(void)
{
    const char *path = getenv("STOPWATCH_FILE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    struct stat file;

    readings = MAP_FAILED;
    if (fd >= 0 && fstat(fd, &file) == 0 && (size_t)file.st_size >= sizeof(*readings)) {
        slot_count = ((size_t)file.st_size - sizeof(*readings)) / sizeof(*readings->each_signal_ns);
        readings = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    }
    if (readings == MAP_FAILED) {
        perror("STOPWATCH_FILE");
        _exit(1);
    }
    close(fd);
}
