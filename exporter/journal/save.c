#include "exporter/journal/save.h"

#include <errno.h>
#include <unistd.h>

#include "exporter/encode/pprof.h"
#include "exporter/jfr/writer.h"
#include "exporter/store/folder.h"
#include "exporter/store/list.h"
#include "exporter/store/retention.h"

struct parcel {
    const struct save_target *target;
    const struct conf *origin;
    struct store_entry entry;
    struct buffer path, jfr, pprof;
    bool marked;
};

static int open_folder(const struct parcel *parcel)
{
    const enum conf_access access = parcel->target->conf->store.access;
    int store = store_make(parcel->target->store_dir, access);

    if (store < 0)
        return store;

    int folder = store_make_folder(store, parcel->entry.folder, access);

    close(store);
    return folder;
}

static int write_file(const struct parcel *parcel, int folder, enum store_file file, const struct buffer *bytes)
{
    return store_write(folder, &parcel->entry.name, file, bytes->data, bytes->size, parcel->target->conf->store.access);
}

static void write_files(struct parcel *parcel, int folder, struct save_outcome *outcome)
{
    struct delivery *delivery = parcel->target->delivery;
    const char *path = buffer_text(&parcel->path);
    const int pprof_error = parcel->pprof.size ? write_file(parcel, folder, STORE_PPROF, &parcel->pprof) : 0;

    parcel->marked = delivery_mark(delivery, path, parcel->origin) == 0;
    outcome->store_error = write_file(parcel, folder, STORE_JFR, &parcel->jfr);
    if (outcome->store_error) {
        (void)store_remove(folder, &parcel->entry.name, STORE_MARKER);
        (void)store_remove(folder, &parcel->entry.name, STORE_PPROF);
        parcel->marked = false;
        return;
    }
    outcome->stored = true;
    outcome->store_error = pprof_error;
    outcome->bytes = retention_footprint(parcel->jfr.size) + retention_footprint(parcel->pprof.size);
    if (store_has_file(folder, &parcel->entry.name, STORE_MARKER))
        outcome->bytes += retention_footprint(1);
    if (parcel->marked)
        delivery_committed(delivery, path);
}

static void store_parcel(struct parcel *parcel, struct save_outcome *outcome)
{
    int folder = open_folder(parcel);

    if (folder < 0) {
        outcome->store_error = folder;
        return;
    }
    if (store_has_file(folder, &parcel->entry.name, STORE_JFR)) {
        /* By a predecessor, whose marker is there too unless the window was sent. */
        *outcome = (struct save_outcome){.stored = true};
        parcel->marked = true;
    } else {
        write_files(parcel, folder, outcome);
    }
    close(folder);
}

int save_window(const struct save_target *target, const struct window *window, struct save_outcome *outcome)
{
    char folder[STORE_FOLDER_MAX];
    char name[STORE_NAME_MAX];
    struct parcel parcel = {
        .target = target,
        .origin = target->recovered ? target->conf : NULL,
        .entry = {store_name_of(window), folder},
    };
    int err = jfr_write_compressed(window, &parcel.jfr);

    *outcome = (struct save_outcome){0};
    store_service_folder(window_attribute(window, "service.name"), folder);
    store_name_format(&parcel.entry.name, STORE_JFR, name);
    store_append_path(&parcel.path, target->store_dir, &parcel.entry, STORE_JFR);
    if (!err && (target->conf->store.formats & CONF_FORMAT_PPROF))
        err = pprof_write_compressed(window, &parcel.pprof);
    if (!err && !*buffer_text(&parcel.path))
        err = -ENOMEM;
    if (err)
        goto out;
    store_parcel(&parcel, outcome);
    /* Another exporter's retention may have removed the folder as empty just after we opened it. */
    if (!outcome->stored && outcome->store_error == -ENOENT)
        store_parcel(&parcel, outcome);
    if (!parcel.marked)
        outcome->queued = delivery_keep(target->delivery, name, parcel.jfr.data, parcel.jfr.size, parcel.origin) == 0;
out:
    buffer_release(&parcel.path);
    buffer_release(&parcel.jfr);
    buffer_release(&parcel.pprof);
    return err;
}
