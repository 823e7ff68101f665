#include "cli/common/dump/jvm.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/formats/jfr/reader.h"
#include "lib/store/folder.h"
#include "lib/store/jvm_chunks.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

enum {
    SHORT_ID_SIZE = 4,
    MOST_RUNS_SHOWN = 10,
};

static bool same_run(const struct store_entry *a, const struct store_entry *b)
{
    return memcmp(a->name.run_id, b->name.run_id, sizeof(a->name.run_id)) == 0;
}

static const struct store_entry *latest_of(const struct store_listing *listing, const char *run)
{
    const struct store_entry *latest = NULL;
    struct buffer id = {0};

    for (size_t i = listing->entries.count; i > 0 && !latest; i--) {
        id.size = 0;
        buffer_append_hex(&id, listing->entries.items[i - 1].name.run_id, WINDOW_RUN_ID_SIZE);
        if (!run || text_starts_with(buffer_text(&id), run))
            latest = &listing->entries.items[i - 1];
    }
    buffer_release(&id);
    return latest;
}

/* Newest first. Return: how many there are. */
static uint32_t append_runs(struct buffer *out, const struct store_listing *listing)
{
    struct intern runs = {0};

    for (size_t i = listing->entries.count; i > 0; i--) {
        const struct store_entry *entry = &listing->entries.items[i - 1];
        const uint32_t known = runs.count;

        if (intern_add(&runs, entry->name.run_id, WINDOW_RUN_ID_SIZE) <= known || known >= MOST_RUNS_SHOWN)
            continue;
        buffer_append_text(out, known ? ", " : "");
        buffer_append_hex(out, entry->name.run_id, SHORT_ID_SIZE);
        buffer_printf(out, " (%s)", entry->folder);
    }

    const uint32_t count = runs.count;

    if (count > MOST_RUNS_SHOWN)
        buffer_printf(out, " and %u more", count - MOST_RUNS_SHOWN);
    intern_release(&runs);
    return count;
}

static const struct store_entry *choose_run(const struct selection *selection, const char *run)
{
    const struct store_entry *chosen = latest_of(&selection->listing, run);
    struct buffer runs = {0};
    const uint32_t count = append_runs(&runs, &selection->listing);

    if (!count)
        cli_message("no chunk of the JVM's own recorder is selected in %s; a JVM stores them while jfr.events is set",
                    selection->store);
    else if (!chosen)
        cli_message("no selected chunk is of the run %s; --run can be %s", run, buffer_text(&runs));
    else if (count > 1 && !run)
        cli_message("a file holds the chunks of one run, so this is the latest of %u; --run can be %s", count,
                    buffer_text(&runs));
    buffer_release(&runs);
    return chosen;
}

static int write_run(const struct store_listing *listing, const struct store_entry *run, int folder, int fd)
{
    struct buffer chunk = {0};
    size_t written = 0;
    int error = 0;

    for (size_t i = 0; i < listing->entries.count && !error; i++) {
        const struct store_entry *entry = &listing->entries.items[i];
        char name[STORE_NAME_MAX];

        if (!same_run(entry, run))
            continue;
        chunk.size = 0;
        error = stored_chunk_read(folder, &entry->name, JFR_MAX_CHUNK, &chunk);
        if (!error) {
            error = file_write_all(fd, chunk.data, chunk.size);
            written++;
        } else if (error != -ENOMEM) {
            store_name_format(&entry->name, STORE_JFR, name);
            /* Retention may have removed it since it was listed. */
            if (error != -ENOENT)
                cli_message("skipped %s: %s", name, error == -EBADMSG ? "it is damaged" : strerror(-error));
            error = 0;
        }
    }
    buffer_release(&chunk);
    if (error || written)
        return error;
    cli_message("no selected chunk could be read");
    return -ECANCELED;
}

int dump_jvm(struct selection *selection, const char *run, int fd)
{
    selection->query.jvm = true;

    const struct store_entry *chosen = selection_list(selection) == 0 ? choose_run(selection, run) : NULL;

    if (!chosen)
        return -ECANCELED;

    const int store = store_open(selection->store);
    const int folder = store < 0 ? store : store_open_jvm_folder(store, chosen->folder);
    const int error = folder < 0 ? folder : write_run(&selection->listing, chosen, folder, fd);

    if (folder >= 0)
        close(folder);
    if (store >= 0)
        close(store);
    if (folder < 0)
        cli_message("cannot read the store %s: %s", selection->store, strerror(-folder));
    return folder < 0 ? -ECANCELED : error;
}
