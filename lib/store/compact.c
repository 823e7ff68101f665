#include "lib/store/compact.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/pprof.h"
#include "lib/store/cache.h"
#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/store/pin.h"
#include "lib/store/plan.h"
#include "lib/store/retention.h"
#include "lib/util/file.h"
#include "lib/util/hash.h"
#include "lib/window/condense.h"
#include "schema/unwind_table.h"

#define LOCK_NAME ".merging"
#define WORTHWHILE 0.8 /* of its size, which a single window must shrink to */

enum {
    /* Bytes in a .jfr.zst. A merge can take 40 times as much memory, and the part may be a far larger JVM's. */
    PART_MAX = 16 << 20,
    PART_MAX_WHEN_TIGHT = 1 << 20,
    PARTS_OF_MEMORY = 1024,

    SINGLE_PARTS = 3, /* a single window is thinned to this part of itself */
    PLANS_TRIED = 256,
};

struct job {
    struct compactor *compactor;
    const struct merge_plan *plan;
    struct store_name name;
    int store, folder;
    struct buffer jfr, pprof;
};

void compactor_configure(struct compactor *compactor, const struct conf *conf)
{
    memcpy(compactor->store_dir, conf->store.dir, sizeof(compactor->store_dir));
    compactor->access = conf->store.access;
    compactor->ceiling = room_ceiling_of(conf);
    compactor->age = (int64_t)conf->retention.age_ns;
}

void compactor_release(struct compactor *compactor)
{
    intern_release(&compactor->refused);
}

static int take_pause(const struct compactor *compactor)
{
    return !compactor->pause || compactor->pause(compactor->context) ? 0 : -ECANCELED;
}

/* Return: -EAGAIN, since the next plan will be another. */
static int refuse(const struct job *job, const struct census_item *part)
{
    return intern_add(&job->compactor->refused, &part->name, sizeof(part->name)) ? -EAGAIN : -ENOMEM;
}

static size_t largest_part(void)
{
    const uint64_t memory = cgroup_memory_limit();

    return memory ? MIN(MAX(memory / PARTS_OF_MEMORY, PART_MAX_WHEN_TIGHT), PART_MAX) : PART_MAX;
}

/* The reader passes over events and fields that it does not know, so a merge would lose them. */
static bool is_of_later_release(const struct window *window)
{
    const char *version = window_attribute(window, "telemetry.sdk.version");

    return version && strverscmp(version, RINGPROF_VERSION) > 0;
}

/* A file that is damaged, of a later release, or anything but the one window that its name says, is left alone. */
static int read_part(const struct job *job, const struct census_item *part, struct window **window)
{
    const int fd = store_open_file(job->folder, &part->name, STORE_JFR, O_RDONLY);
    struct buffer packed = {0};
    struct window *second = NULL;

    if (fd < 0)
        return fd == -ENOENT ? -EAGAIN : refuse(job, part);

    int result = file_read_fd(fd, largest_part(), &packed);
    struct jfr_reader *reader = result ? NULL : jfr_reader_new(packed.data, packed.size);

    if (!result)
        result = reader ? jfr_reader_next(reader, window) : -ENOMEM;
    if (result == 1) {
        const struct store_name found =
            store_name_make((*window)->run_id, part->name.number, (*window)->start, (*window)->end);

        result = store_name_compare(&found, &part->name) == 0 && !is_of_later_release(*window) &&
                 jfr_reader_next(reader, &second) == 0;
    }
    window_free(second);
    jfr_reader_free(reader);
    buffer_release(&packed);
    close(fd);
    if (result == -ENOMEM)
        return result;
    return result == 1 ? 0 : refuse(job, part);
}

static int encode(struct job *job, const struct window *window)
{
    bool has_pprof = false;
    int err = take_pause(job->compactor);

    if (!err)
        err = jfr_write_compressed(window, &job->jfr);
    for (size_t i = 0; i < job->plan->count; i++)
        has_pprof |= census_has(&job->plan->parts[i], STORE_PPROF);
    if (!err && has_pprof)
        err = take_pause(job->compactor);
    if (!err && has_pprof)
        err = pprof_write_compressed(window, &job->pprof);
    return err == -EFBIG || err == -EINVAL ? refuse(job, job->plan->parts) : err;
}

static int condense(struct job *job)
{
    const struct merge_plan *plan = job->plan;
    struct condenser condenser = {.start = job->name.start, .end = job->name.end, .memory = plan->memory};
    int err = 0;

    for (size_t i = 0; i < plan->count && !err; i++) {
        struct window *window = NULL;

        err = take_pause(job->compactor);
        if (!err)
            err = read_part(job, &plan->parts[i], &window);
        if (!err && !plan->memory)
            condenser.memory = window_memory(window) / SINGLE_PARTS;
        if (!err)
            err = condenser_add(&condenser, window);
        window_free(window);
    }
    if (!err)
        err = condenser_finish(&condenser);
    if (!err)
        err = encode(job, condenser.window);
    condenser_release(&condenser);
    return err;
}

/* The .jfr.zst goes last: without it, nothing would tell that the .pb.gz is left over. */
static void remove_part(struct compactor *compactor, int folder, const struct census_item *part)
{
    (void)store_remove(folder, &part->name, STORE_PPROF);
    if (store_remove(folder, &part->name, STORE_JFR) == 0 || !census_has(part, STORE_JFR))
        compactor->growth -= (int64_t)part->bytes;
}

static bool is_pinned(int store, const struct store_name *name)
{
    return store_is_pinned(store, name->start, name->end);
}

static int commit(const struct job *job)
{
    const struct merge_plan *plan = job->plan;
    struct compactor *compactor = job->compactor;
    const uint64_t bytes = retention_footprint(job->jfr.size) + retention_footprint(job->pprof.size);

    if (plan->count == 1 && (double)bytes > WORTHWHILE * (double)plan->parts->bytes)
        return refuse(job, plan->parts);
    if (is_pinned(job->store, &job->name))
        return -EBUSY;

    int err = job->pprof.size ? store_write(job->folder, &job->name, STORE_PPROF, job->pprof.data, job->pprof.size,
                                            compactor->access)
                              : 0;

    if (!err)
        err = store_write_synced(job->folder, &job->name, STORE_JFR, job->jfr.data, job->jfr.size, compactor->access);
    if (err && plan->count > 1)
        (void)store_remove(job->folder, &job->name, STORE_PPROF);
    if (err)
        return err;
    compactor->growth += (int64_t)bytes;
    if (plan->count == 1)
        compactor->growth -= (int64_t)plan->parts->bytes;
    else if (!is_pinned(job->store, &job->name))
        for (size_t i = 0; i < plan->count; i++)
            remove_part(compactor, job->folder, &plan->parts[i]);
    return 0;
}

/* Return: a descriptor, whose closing ends the lock; or -EBUSY. Where there are no locks, nothing is merged. */
static int lock_run(int store, const struct store_name *name)
{
    const off_t byte = (off_t)(hash64(name->run_id, sizeof(name->run_id), 0) >> 2);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    const int fd = store_open_own(store, LOCK_NAME);

    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return fd;

    const int err = errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;

    close(fd);
    return err;
}

/* Another exporter may have merged some of the parts between our census and our lock. */
static int check_parts(const struct job *job)
{
    const struct store_query query = {job->plan->service->folder, job->name.start - 1, job->name.end + 1, false, false};
    struct store_listing listing = {0};
    const int err = store_list(job->compactor->store_dir, &query, &listing);
    size_t found = 0;

    for (size_t i = 0; i < listing.entries.count; i++)
        for (size_t j = 0; j < job->plan->count; j++)
            found += strcmp(listing.entries.items[i].folder, query.service) == 0 &&
                     store_name_compare(&listing.entries.items[i].name, &job->plan->parts[j].name) == 0;
    store_listing_release(&listing);
    if (err)
        return err;
    return found == job->plan->count ? 0 : -EBUSY;
}

static int carry_out(struct compactor *compactor, int store, const struct merge_plan *plan)
{
    struct job job = {
        .compactor = compactor,
        .plan = plan,
        .name = store_name_merge(&plan->parts[0].name, &plan->parts[plan->count - 1].name),
        .store = store,
    };
    const int lock = is_pinned(store, &job.name) ? -EBUSY : lock_run(store, &job.name);

    if (lock < 0)
        return lock;
    job.folder = store_make_folder(store, plan->service->folder, compactor->access);

    int err = job.folder < 0 ? refuse(&job, plan->parts) : check_parts(&job);

    if (!err)
        err = condense(&job);
    if (!err)
        err = commit(&job);
    if (job.folder >= 0)
        close(job.folder);
    close(lock);
    buffer_release(&job.jfr);
    buffer_release(&job.pprof);
    return err;
}

/* A merged .pb.gz without its window is a killed merge's, unless one is just now being committed. */
static void remove_orphan(struct compactor *compactor, int store, int folder, const struct census_item *item)
{
    const int lock = lock_run(store, &item->name);

    if (lock < 0)
        return;
    if (!store_has_file(folder, &item->name, STORE_JFR))
        remove_part(compactor, folder, item);
    close(lock);
}

/* Return: whether there was anything to remove. */
static bool remove_leftovers(struct compactor *compactor, int store, const struct census *census)
{
    const int64_t before = compactor->growth;

    for (size_t s = 0; s < census->services.count; s++) {
        const struct census_service *service = &census->services.items[s];
        int folder = -1;

        for (size_t i = service->first; i < service->end && !service->jvm; i++) {
            const struct census_item *item = &census->items.items[i];
            const bool is_orphan = store_name_is_merged(&item->name) && !census_has(item, STORE_JFR);

            if (!is_orphan && (!item->doomed || census_has(item, STORE_MARKER) || is_pinned(store, &item->name)))
                continue;
            if (folder < 0 && (folder = store_open_folder(store, service->folder)) < 0)
                break;
            if (is_orphan)
                remove_orphan(compactor, store, folder, item);
            else
                remove_part(compactor, folder, item);
        }
        if (folder >= 0)
            close(folder);
    }
    return compactor->growth != before;
}

/* Return: what the windows may take, which is the store's limit less the unwind tables. */
static uint64_t limit_of(struct compactor *compactor, int store, const struct census *census)
{
    const int folder = store_open_folder(store, &UNWIND_STORE_FOLDER[strlen("/")]);
    const uint64_t tables = folder < 0 ? 0 : cache_prune(folder, UINT64_MAX, UINT64_MAX);

    if (folder >= 0)
        close(folder);
    compactor->limit = room_limit(room_measure(store), compactor->ceiling, census->bytes + tables);
    return compactor->limit - MIN(tables, compactor->limit / CACHE_PARTS);
}

/* Work on the same run's younger windows would spend detail that the store may not have to give. */
static bool is_held_up(const struct planning *planning, size_t index)
{
    const struct store_name *name = &planning->plans.items[index].parts->name;

    for (size_t i = 0; i < index; i++) {
        const struct store_name *blocked = &planning->plans.items[i].parts->name;

        if (memcmp(blocked->run_id, name->run_id, sizeof(name->run_id)) == 0 && blocked->start <= name->start)
            return true;
    }
    return false;
}

static int follow_plans(struct compactor *compactor, int store, const struct planning *planning)
{
    int err = planning->plans.count ? -EBUSY : 0;

    for (size_t i = 0; i < planning->plans.count && i < PLANS_TRIED && err == -EBUSY; i++)
        if (!is_held_up(planning, i))
            err = carry_out(compactor, store, &planning->plans.items[i]);
    return planning->plans.count && (!err || err == -EAGAIN) ? 1 : err;
}

int compact_once(struct compactor *compactor, int64_t now)
{
    const int store = store_open(compactor->store_dir);
    struct planning planning = {.age = compactor->age, .refused = &compactor->refused};
    struct census census;

    if (store < 0)
        return store == -ENOENT ? 0 : store;

    int result = census_take(store, now, &census);

    if (!result) {
        planning.limit = limit_of(compactor, store, &census);
        result = plan_merges(&census, &planning);
        compactor->pressed = planning.pressed;
    }
    if (!result)
        result = remove_leftovers(compactor, store, &census) ? 1 : follow_plans(compactor, store, &planning);
    free(planning.plans.items);
    census_release(&census);
    close(store);
    return result;
}
