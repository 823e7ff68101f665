#include "lib/drain/journal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/drain/collect.h"
#include "lib/drain/describe.h"
#include "lib/drain/fill.h"
#include "lib/drain/health.h"
#include "lib/drain/save.h"
#include "lib/drain/spool.h"
#include "lib/drain/status.h"
#include "lib/drain/times.h"
#include "lib/store/unwind_cache.h"
#include "lib/util/say.h"
#include "ring/control.h"
#include "ring/seal.h"

bool journal_read_settings(const struct ring_file *file, struct conf *conf)
{
    char text[RING_TEXT_SIZE];
    const size_t length = ring_text_read(file->settings, text);

    return conf_read(conf, text, length) == 0;
}

void journal_remove(const struct ring_file *file)
{
    table_cache_remove_beside(file->path);
    spool_remove(file);
    (void)unlink(file->path);
}

bool journal_is_removed(const struct ring_file *file)
{
    struct stat status;

    return fstat(file->fd, &status) == 0 && status.st_nlink == 0;
}

static const char *cure_for(int err)
{
    switch (-err) {
    case ENOSPC:
    case EDQUOT:
        return "free some space or lower retention.size";
    case EPERM:
    case ENOTDIR:
        return "it and the service's folder must be real folders of this user's";
    case EFBIG:
        return "raise the limit on file sizes (ulimit -f)";
    default:
        return "set store.dir to a writable folder";
    }
}

static const char *fate_of(const struct journal *journal, const struct save_outcome *outcome)
{
    if (outcome->stored)
        return "Windows lack their .pb.gz";
    if (outcome->queued)
        return "Windows are sent from memory";
    return journal->recovering ? "A dead JVM's last window waits in its ring file" : "Windows are lost";
}

static void report(const struct journal *journal, const struct save_outcome *outcome)
{
    struct status_store *status = &exporter_status(journal->file)->store;
    const char *dir = journal->conf->store.dir;
    char text[STATUS_TEXT_SIZE];

    status->windows_stored += outcome->stored;
    if (!outcome->store_error) {
        if (status_failure_clear(&status->failure) && !journal->recovering)
            say("the store %s can be written again", dir);
        return;
    }
    (void)snprintf(text, sizeof(text), "cannot write to the store %.240s: %s; %s. %s until then",
                   dir[0] ? dir : "in any default place", strerror(-outcome->store_error),
                   cure_for(outcome->store_error), fate_of(journal, outcome));
    if (status_failure_set(&status->failure, text) && !journal->recovering)
        say("%s", text);
}

/* Return: 0 if the window is stored, queued or lost for good; else why it waits. */
static int store_window(struct journal *journal, const struct ring_seal *seal)
{
    const struct save_target target = {journal->conf->store.dir, journal->conf, journal->outbox, journal->recovering};
    struct window *window = window_new();
    struct save_outcome outcome;
    int err = window ? fill_window(window, journal->file, &journal->last, seal, journal->symbols) : -ENOMEM;

    native_symbols_rest(journal->symbols);
    if (!err)
        err = describe_window(window, journal->file, journal->conf, &journal->last, seal);
    if (err || (!journal->conf->enabled && !window->samples.count && !window->events.count))
        goto out;
    if (conf_sends(journal->conf, CONF_METRICS))
        health_describe(window, journal->file, seal, !journal->recovering);

    const int no_store = journal->store_is_settled ? 0 : conf_resolve_store_dir(journal->conf, true, NULL);
    const int64_t damaged = window_counter(window, ring_counter_name(RING_COUNTER_LOST_DAMAGED));

    err = save_window(&target, window, &outcome);
    window = NULL;
    if (err)
        goto out;
    if (no_store)
        outcome.store_error = no_store;
    report(journal, &outcome);
    journal->bytes += outcome.bytes;
    if (!outcome.stored && !outcome.queued && journal->recovering) {
        err = outcome.store_error;
        goto out;
    }
    ring_count(journal->file, RING_COUNTER_LOST_WINDOWS, !outcome.stored && !outcome.queued);
    ring_count(journal->file, RING_COUNTER_LOST_DAMAGED, (uint64_t)damaged);
out:
    window_free(window);
    return err;
}

static void give_up(const struct journal *journal)
{
    static const char text[] = "a window is lost: the exporter died or ran out of memory each time that it tried to "
                               "store it; allow more memory, or lower ring.size";

    ring_count(journal->file, RING_COUNTER_LOST_WINDOWS, 1);
    if (status_failure_set(&exporter_status(journal->file)->store.failure, text))
        say("%s", text);
}

static int finish(struct journal *journal, const struct ring_seal *seal)
{
    struct status_store *status = &exporter_status(journal->file)->store;
    int err = 0;

    if (atomic_exchange(&status->attempted_window, seal->number) != seal->number)
        status->attempts = 0;
    if (status->attempts++ < JOURNAL_ATTEMPTS)
        err = store_window(journal, seal);
    else
        give_up(journal);
    /* No JVM needs the room, so a dead one's window can wait for as long as it kills nobody. */
    if (err && journal->recovering)
        status->attempts--;
    if (err)
        return err;
    ring_seal_finish(journal->file, seal);
    journal->last = *seal;
    return 0;
}

int journal_resume(struct journal *journal)
{
    struct ring_seal pending;

    /* The records of a seal that cannot be true go into the next one, which gets its number. */
    if (!ring_seal_pending(journal->file, &journal->last, &pending) ||
        !seal_times_are_possible(journal->file, &journal->last, &pending))
        return 0;
    return finish(journal, &pending);
}

int journal_seal(struct journal *journal, struct ending ending)
{
    struct ring_seal seal;
    int err = journal_resume(journal);

    if (!err && ending.kind == ENDING_NONE)
        spool_rotate(journal->file);
    if (!err)
        err = bridge_collect(journal, ending.kind != ENDING_NONE);
    if (err || journal->last.ending != ENDING_NONE)
        return err;

    ring_seal_begin(journal->file, &journal->last, &seal);
    seal_set_times(journal->file, &journal->last, &seal, !journal->recovering);
    seal.ending = ending.kind;
    seal.ending_detail = ending.detail;
    ring_seal_publish(journal->file, &seal);
    return finish(journal, &seal);
}

int journal_peek(const struct ring_file *file, uint64_t stored, struct window *window)
{
    struct journal journal = {.file = file, .symbols = native_symbols_new(0)};
    struct ring_seal seal;
    struct conf conf;

    if (!journal.symbols)
        return -ENOMEM;
    if (ring_seal_pending(file, &journal.last, &seal) && seal.number <= stored)
        journal.last = seal;
    (void)journal_read_settings(file, &conf);
    ring_seal_begin(file, &journal.last, &seal);
    seal_set_times(file, &journal.last, &seal, false);

    const int err = fill_window(window, file, &journal.last, &seal, journal.symbols);

    native_symbols_free(journal.symbols);
    return err ? err : describe_window(window, file, &conf, &journal.last, &seal);
}

int journal_glance(const struct ring_file *file, struct native_symbols *symbols, struct window *window)
{
    const uint64_t stored = atomic_load(&file->seals->stored);
    struct ring_seal last = file->seals->slots[stored % 2];
    struct ring_seal seal;
    struct conf conf;

    last.number = stored;
    (void)journal_read_settings(file, &conf);
    ring_seal_begin(file, &last, &seal);
    /* The JVM may have another clock than we, in a container. */
    seal_set_times(file, &last, &seal, false);

    int err = fill_window(window, file, &last, &seal, symbols);

    if (!err)
        err = describe_window(window, file, &conf, &last, &seal);
    /* Pairs with ring_seal_finish(): no record or name is written over before `stored` has moved. */
    atomic_thread_fence(memory_order_acquire);
    return atomic_load(&file->seals->stored) == stored ? err : -EAGAIN;
}

int journal_end(struct journal *journal, struct ending ending)
{
    int err = -ENOMEM;

    /* Enough for a half-done window and the last one. */
    for (int try = 0; err == -ENOMEM && try <= 2 * JOURNAL_ATTEMPTS; try++)
        err = journal_seal(journal, ending);
    return err;
}
