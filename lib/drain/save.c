#include "lib/drain/save.h"

#include <errno.h>
#include <unistd.h>

#include "lib/formats/jfr/writer.h"
#include "lib/formats/pprof.h"
#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/store/retention.h"

struct saving {
    const struct save_target *target;
    const struct conf *origin;
    struct window *window;
    struct store_entry entry;
    struct buffer path, jfr, pprof;
    bool marked;
};

static int open_folder(const struct saving *saving)
{
    const enum conf_access access = saving->target->conf->store.access;
    int store = store_make(saving->target->store_dir, access);

    if (store < 0)
        return store;

    int folder = store_make_folder(store, saving->entry.folder, access);

    close(store);
    return folder;
}

static int write_file(const struct saving *saving, int folder, enum store_file file, const struct buffer *bytes)
{
    return store_write(folder, &saving->entry.name, file, bytes->data, bytes->size, saving->target->conf->store.access);
}

static void write_files(struct saving *saving, int folder, struct save_outcome *outcome)
{
    const struct outbox *outbox = &saving->target->outbox;
    const char *path = buffer_text(&saving->path);
    const int pprof_error = saving->pprof.size ? write_file(saving, folder, STORE_PPROF, &saving->pprof) : 0;

    saving->marked = outbox->mark(outbox->delivery, path, saving->origin) == 0;
    outcome->store_error = write_file(saving, folder, STORE_JFR, &saving->jfr);
    if (outcome->store_error) {
        (void)store_remove(folder, &saving->entry.name, STORE_MARKER);
        (void)store_remove(folder, &saving->entry.name, STORE_PPROF);
        saving->marked = false;
        return;
    }
    outcome->stored = true;
    outcome->store_error = pprof_error;
    outcome->bytes = retention_footprint(saving->jfr.size) + retention_footprint(saving->pprof.size);
    if (store_has_file(folder, &saving->entry.name, STORE_MARKER))
        outcome->bytes += retention_footprint(1);
    if (!saving->marked)
        return;
    outbox->hand_over(outbox->delivery, path, saving->window);
    saving->window = NULL;
    outbox->committed(outbox->delivery, path);
}

static void store_files(struct saving *saving, struct save_outcome *outcome)
{
    int folder = open_folder(saving);

    if (folder < 0) {
        outcome->store_error = folder;
        return;
    }
    if (store_has_file(folder, &saving->entry.name, STORE_JFR)) {
        /* By a predecessor, whose marker is there too unless the window was sent. */
        *outcome = (struct save_outcome){.stored = true};
        saving->marked = true;
    } else {
        write_files(saving, folder, outcome);
    }
    close(folder);
}

int save_window(const struct save_target *target, struct window *window, struct save_outcome *outcome)
{
    char folder[STORE_FOLDER_MAX];
    char name[STORE_NAME_MAX];
    struct saving saving = {
        .target = target,
        .origin = target->recovered ? target->conf : NULL,
        .window = window,
        .entry = {store_name_of(window), folder},
    };
    int err = jfr_write_compressed(window, &saving.jfr);

    *outcome = (struct save_outcome){0};
    store_service_folder(window_attribute(window, "service.name"), folder);
    store_name_format(&saving.entry.name, STORE_JFR, name);
    store_append_path(&saving.path, target->store_dir, &saving.entry, STORE_JFR);
    if (!err && (target->conf->store.formats & CONF_FORMAT_PPROF))
        err = pprof_write_compressed(window, &saving.pprof);
    if (!err && !*buffer_text(&saving.path))
        err = -ENOMEM;
    if (err)
        goto out;
    store_files(&saving, outcome);
    /* Another exporter's retention may have removed the folder as empty just after we opened it. */
    if (!outcome->stored && outcome->store_error == -ENOENT)
        store_files(&saving, outcome);
    if (!saving.marked)
        outcome->queued =
            target->outbox.keep(target->outbox.delivery, name, saving.jfr.data, saving.jfr.size, saving.origin) == 0;
out:
    window_free(saving.window);
    buffer_release(&saving.path);
    buffer_release(&saving.jfr);
    buffer_release(&saving.pprof);
    return err;
}
