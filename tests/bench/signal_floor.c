/* Notes each interruption of a thread that spins under a CPU timer whose handler does nothing. floor.py calls it. */
#include <signal.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

/* Far longer than a turn of the loop. */
#define SHORTEST_GAP_NS 500

struct gap {
    int64_t start;
    int64_t length;
    int64_t has_signal;
};

/* Spins until it has had that many signals, or `gaps` is full. Return: the number of gaps, or -1 with errno. */
int spin_under_timer(int period_ns, int wanted, struct gap *gaps, int room);

static volatile sig_atomic_t signals;

static void count_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    (void)context;
    signals++;
}

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int spin(int wanted, struct gap *gaps, int room)
{
    int64_t last = now();
    int count = 0;

    for (int seen = 0; seen < wanted && count < room;) {
        const int64_t length = now() - last;

        if (length >= SHORTEST_GAP_NS) {
            gaps[count++] = (struct gap){last, length, signals != seen};
            seen = signals;
        }
        last += length;
    }
    return count;
}

int spin_under_timer(int period_ns, int wanted, struct gap *gaps, int room)
{
    const struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    const struct itimerspec period = {.it_value.tv_nsec = period_ns, .it_interval.tv_nsec = period_ns};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, ._sigev_un._tid = gettid()};
    timer_t timer;
    int count;

    if (sigaction(SIGURG, &action, NULL) != 0 || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return -1;
    signals = 0;
    count = timer_settime(timer, 0, &period, NULL) == 0 ? spin(wanted, gaps, room) : -1;
    timer_delete(timer);
    return count;
}
