#include "lib/drain/collect.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/drain/describe.h"
#include "lib/drain/scrub.h"
#include "lib/drain/spool.h"
#include "lib/store/folder.h"
#include "lib/store/retention.h"
#include "lib/store/room.h"
#include "lib/util/compress.h"
#include "lib/util/say.h"

struct collection {
    struct journal *journal;
    int waiting; /* why a chunk was left in the spool */
};

static int make_below(int parent, const char *name, enum conf_access access)
{
    const int folder = parent < 0 ? parent : store_make_folder(parent, name, access);

    if (parent >= 0)
        close(parent);
    return folder;
}

static int make_folder(const struct journal *journal)
{
    struct conf *conf = journal->conf;
    char folder[STORE_FOLDER_MAX];
    const int err = journal->store_is_settled ? 0 : conf_resolve_store_dir(conf, true, NULL);

    if (err)
        return err;
    describe_folder(journal->file, conf, folder);

    const int service = make_below(store_make(conf->store.dir, conf->store.access), folder, conf->store.access);

    return make_below(service, STORE_JVM_FOLDER, conf->store.access);
}

/* A successor arrives at the same name, since it collects before it seals. */
static int store_chunk(struct journal *journal, const struct scrub_result *chunk, const struct buffer *packed)
{
    const struct store_name name =
        store_name_make(journal->file->header.run_id, atomic_load(&journal->file->seals->published) + 1, chunk->start,
                        window_sum(chunk->start, chunk->duration));
    const int folder = make_folder(journal);
    int err = 0;

    if (folder < 0)
        return folder;
    /* Retention would remove it at once, but by then a tmpfs could have used up the container's memory. */
    if (packed->size >
        room_limit(room_measure(folder), room_ceiling_of(journal->conf), journal->conf->retention.size)) {
        err = -ENOSPC;
    } else if (!store_has_file(folder, &name, STORE_JFR)) {
        err = store_write(folder, &name, STORE_JFR, packed->data, packed->size, journal->conf->store.access);
        journal->bytes += err ? 0 : retention_footprint(packed->size);
    }
    close(folder);
    return err;
}

static void report_loss(struct journal *journal, const char *cause)
{
    ring_count(journal->file, RING_COUNTER_LOST_JFR_CHUNKS, 1);
    if (!journal->losing_chunks)
        say("a chunk of the JFR bridge is lost: %s", cause);
    journal->losing_chunks = true;
}

static void report_unvetted(const char *event)
{
    static bool told;

    if (!told)
        say("%s is left out of the JFR bridge's chunks: its text is new to this release, and may be secret; list it "
            "in jvm.keep to store it",
            event);
    told = true;
}

static bool take(void *context, const struct buffer *raw, int error)
{
    struct collection *collection = context;
    struct journal *journal = collection->journal;
    struct scrub_result chunk = {0};
    struct buffer clean = {0};
    struct buffer packed = {0};
    bool done = true;

    if (!error)
        error = scrub_chunk(raw->data, raw->size, journal->conf->jvm.keep, &clean, &chunk);
    if (chunk.unvetted[0] && !journal->recovering)
        report_unvetted(chunk.unvetted);
    if (!error)
        error = compress_zstd(clean.data, clean.size, &packed);
    if (!error) {
        error = store_chunk(journal, &chunk, &packed);
        /* Another exporter's retention may have removed a folder as empty just after we opened it. */
        if (error == -ENOENT)
            error = store_chunk(journal, &chunk, &packed);
        done = !error || !journal->recovering;
    }
    if (!done)
        collection->waiting = error;
    else if (!error)
        journal->losing_chunks = false;
    else if (error == -ECANCELED)
        report_loss(journal, "the exporter died each time that it tried to store it; allow more memory");
    else if (error != -ENODATA)
        report_loss(journal, chunk.failure ? chunk.failure : strerror(-error));
    buffer_release(&clean);
    buffer_release(&packed);
    return done;
}

int bridge_collect(struct journal *journal, bool all)
{
    struct collection collection = {.journal = journal};

    spool_drain(journal->file, all, take, &collection);
    return collection.waiting;
}
