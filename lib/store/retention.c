#include "lib/store/retention.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/store/folder.h"
#include "lib/store/sweep.h"

#define LEDGER_NAME ".retention"
#define SWEEP_INTERVAL_NS (600 * (int64_t)NS_PER_S)

enum {
    LEDGER_VERSION = 1,
    SMALL_STORE = 16 << 20,
    LOCK_TRIES = 10,
    LOCK_PAUSE_US = 2000,
};

void retention_start(struct retention *retention, struct retention_time time)
{
    retention->offset = (int64_t)((uint64_t)time.epoch - (uint64_t)time.steady);
    retention->offset_seen_at = time.steady;
}

/* After the wall clock steps forward, windows keep ageing by the old clock until all that it dated are gone. */
static int64_t cautious_now(struct retention *retention, struct retention_time now, int64_t age)
{
    const int64_t by_old_clock = window_sum(now.steady, retention->offset);

    if (retention->offset_seen_at && now.epoch > window_sum(by_old_clock, NS_PER_S) &&
        now.steady - retention->offset_seen_at <= age)
        return by_old_clock;
    retention_start(retention, now);
    return now.epoch;
}

/* Return: the locked ledger, or a negative errno. */
static int lock_ledger(int store)
{
    const int fd = store_open_own(store, LEDGER_NAME);
    int err = fd;

    if (fd < 0)
        return err;
    for (int try = 0; try < LOCK_TRIES; try++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        err = -errno;
        usleep(LOCK_PAUSE_US);
    }
    close(fd);
    return err;
}

static bool sweep_is_due(const struct retention *retention, const struct conf *conf, const struct sweep *sweep)
{
    const struct retention_ledger *ledger = &retention->ledger;

    /* Files may have been copied in. Finding out delays a short-lived JVM's exit, so a large store is left to the
     * timer. */
    if (!retention->sweeps && ledger->bytes < SMALL_STORE)
        return true;
    return ledger->version != LEDGER_VERSION ||
           ledger->bytes > room_limit(sweep->room, sweep->ceiling, ledger->bytes) ||
           ledger->oldest < window_sum(sweep->expired_before, -(int64_t)(conf->retention.age_ns / SWEEP_SLACK_PARTS)) ||
           ledger->swept_at < window_sum(sweep->now, -SWEEP_INTERVAL_NS) ||
           ledger->swept_at > window_sum(sweep->now, SWEEP_INTERVAL_NS);
}

static void run_sweep(struct retention *retention, int store, struct sweep *sweep)
{
    if (sweep_store(store, sweep) != 0)
        return;
    retention->ledger = (struct retention_ledger){LEDGER_VERSION, sweep->bytes_left, sweep->oldest_left, sweep->now};
    retention->sweeps++;
}

/*
 * A store that is found too large, as after retention.size was lowered, gets time to be merged down. Meanwhile it may
 * grow by a twentieth of that size over the least that it has had, and never beyond the room on its file system.
 */
static uint64_t patient_size(struct retention *retention, uint64_t size, uint64_t used)
{
    const uint64_t mark = used + size / SWEEP_SLACK_PARTS;

    if (!retention->merging)
        return size;
    retention->patience = retention->patience ? MIN(retention->patience, mark) : mark;
    return MAX(size, retention->patience);
}

static void sweep_if_due(struct retention *retention, const struct conf *conf, int store, struct sweep *sweep)
{
    struct retention_ledger *ledger = &retention->ledger;

    sweep->room = room_measure(store);
    if (sweep->ceiling.size != retention->size)
        retention->patience = 0;
    retention->size = sweep->ceiling.size;
    /* How large the store is, only a sweep can tell for sure. */
    if (retention->merging && !retention->patience) {
        const struct room_ceiling ceiling = sweep->ceiling;

        sweep->ceiling.size = UINT64_MAX;
        if (sweep_is_due(retention, conf, sweep))
            run_sweep(retention, store, sweep);
        sweep->ceiling = ceiling;
    }
    sweep->ceiling.size = patient_size(retention, sweep->ceiling.size, ledger->bytes);
    if (sweep_is_due(retention, conf, sweep))
        run_sweep(retention, store, sweep);
}

uint64_t retention_apply(struct retention *retention, const struct conf *conf, int64_t bytes, struct retention_time now)
{
    const int64_t age = (int64_t)conf->retention.age_ns;
    struct sweep sweep = {
        .now = now.epoch,
        .expired_before = window_sum(cautious_now(retention, now, age), -age),
        .ceiling = room_ceiling_of(conf),
    };
    struct retention_ledger *ledger = &retention->ledger;
    struct retention_ledger shared;
    const int store = store_open(conf->store.dir);

    if (store < 0)
        return 0;

    /* Without the file, this exporter goes by its own copy. So it does while a stopped one holds the lock. */
    const int fd = lock_ledger(store);

    retention->unrecorded += bytes;
    if (fd >= 0 && pread(fd, &shared, sizeof(shared), 0) == (ssize_t)sizeof(shared)) {
        *ledger = shared;
        bytes = retention->unrecorded;
    }
    ledger->bytes = bytes < 0 ? ledger->bytes - MIN(ledger->bytes, (uint64_t)-bytes) : ledger->bytes + (uint64_t)bytes;
    sweep_if_due(retention, conf, store, &sweep);
    if (fd >= 0) {
        if (pwrite(fd, ledger, sizeof(*ledger), 0) == (ssize_t)sizeof(*ledger))
            retention->unrecorded = 0;
        close(fd);
    }
    close(store);
    return sweep.unsent_removed;
}
