#include "cli/commands/run/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/command.h"
#include "cli/common/hottest.h"
#include "cli/common/page/html.h"
#include "cli/common/settings.h"
#include "lib/formats/jfr/reader.h"
#include "lib/store/list.h"
#include "lib/store/pin.h"
#include "lib/util/file.h"

#define PAGE_NAME "last-run.html"

enum {
    HOTTEST_ROWS = 15,
};

/* A damaged file is named on stderr and skipped. */
static int print_hottest(const char *const *paths, size_t path_count)
{
    struct selection selection = {.files = paths, .file_count = path_count, .type = "cpu"};
    struct tally tally = {.by = TALLY_METHODS};
    int error = path_count ? selection_read(&selection, tally_add, &tally) : 0;
    if (!error && tally.all.value > 0) {
        tally_sort(&tally, false);
        fprintf(stderr, "Hottest methods, of %.2f s of CPU time:\n", tally.all.value / 1e9);
        error = hottest_print(stderr, &tally, UNIT_NANOSECONDS, false, HOTTEST_ROWS);
    } else if (!error) {
        fputs("No CPU samples were recorded.\n", stderr);
    }
    selection_release(&selection);
    tally_release(&tally);
    return error;
}

struct known_run {
    const uint8_t *id;
    bool is_ours;
};

struct search {
    const char *launch_id;
    ARRAY(struct known_run) runs;
    ARRAY(char *) paths;
};

/* Return: 1 or 0, or a negative errno if the window cannot be read. */
static int has_launch_id(const char *path, const char *launch_id)
{
    struct jfr_reader *reader = NULL;
    struct window *window = NULL;
    int result = jfr_reader_open(path, &reader);

    if (result == 0)
        result = jfr_reader_next(reader, &window) == 1 ? 0 : -EBADMSG;
    for (size_t i = 0; result == 0 && i < window->attributes.count; i++) {
        const struct window_property *attribute = &window->attributes.items[i];

        result = strcmp(window_string(window, attribute->key), RUN_ATTRIBUTE) == 0 &&
                 strcmp(window_string(window, attribute->value), launch_id) == 0;
    }
    window_free(window);
    jfr_reader_free(reader);
    return result;
}

/* One window answers for all of its JVM. */
static bool is_ours(struct search *search, const struct store_entry *entry, const char *path)
{
    for (size_t i = 0; i < search->runs.count; i++)
        if (memcmp(search->runs.items[i].id, entry->name.run_id, WINDOW_RUN_ID_SIZE) == 0)
            return search->runs.items[i].is_ours;

    int found = has_launch_id(path, search->launch_id);
    struct known_run *run = found >= 0 ? array_push(&search->runs) : NULL;
    if (run)
        *run = (struct known_run){entry->name.run_id, found == 1};
    return found == 1;
}

static int find_windows(struct search *search, const char *store_dir, int64_t start)
{
    struct store_listing listing = {0};
    int error = store_list(store_dir, &(struct store_query){.since = start}, &listing);

    for (size_t i = 0; !error && i < listing.entries.count; i++) {
        struct buffer path = {0};

        store_append_path(&path, store_dir, &listing.entries.items[i], STORE_JFR);
        if (is_ours(search, &listing.entries.items[i], buffer_text(&path))) {
            char **slot = array_push(&search->paths);

            if (!slot || !(*slot = strdup(buffer_text(&path))))
                error = -ENOMEM;
        }
        error = error ? error : buffer_status(&path);
        buffer_release(&path);
    }
    store_listing_release(&listing);
    return error == -ENOENT ? 0 : error;
}

static int folder_length(const char *path)
{
    return (int)(strrchr(path, '/') - path);
}

static bool in_same_folder(const char *a, const char *b)
{
    return folder_length(a) == folder_length(b) && strncmp(a, b, (size_t)folder_length(a)) == 0;
}

static void print_folders(char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        size_t windows = 0;

        while (!in_same_folder(paths[first], paths[i]))
            first++;
        if (first < i)
            continue;
        for (size_t j = i; j < count; j++)
            windows += in_same_folder(paths[j], paths[i]);
        cli_message("%zu window%s of this run in %.*s", windows, windows == 1 ? "" : "s", folder_length(paths[i]),
                    paths[i]);
    }
}

/* One page for each store, so that runs leave no litter. It is no more open to others than the windows are. */
static void write_page(const char *store_dir, char *const *paths, size_t count)
{
    struct selection selection = {.files = (const char *const *)paths, .file_count = count};
    char path[CONF_PATH_MAX + sizeof(PAGE_NAME)];
    struct file_draft draft;
    struct stat window;

    snprintf(path, sizeof(path), "%s/" PAGE_NAME, store_dir);
    int error = file_draft_open(&draft, path, stat(paths[0], &window) == 0 ? window.st_mode & 0666 : 0600);
    if (!error) {
        error = html_profile(&selection, draft.fd);
        if (error)
            file_draft_discard(&draft);
        else
            error = file_draft_commit(&draft);
    }
    if (!error)
        cli_message("open %s in a browser for the flame graphs", path);
    else if (error != -ENODATA && error != -ECANCELED)
        cli_message("cannot write %s: %s; try `ringprof dump -o FILE.html`", path, strerror(-error));
    selection_release(&selection);
}

void run_report(struct conf *conf, const char *launch_id, int64_t start)
{
    struct search search = {.launch_id = launch_id};

    if (!conf->enabled) {
        cli_message("nothing was profiled: `enabled` is false; `ringprof check` shows where that is set");
        return;
    }
    if (conf_resolve_store_dir(conf, false, &cli_error_printer) != 0)
        return;

    const int pin = store_pin_path(conf->store.dir, start, 0);
    int error = find_windows(&search, conf->store.dir, start);
    if (!error && search.paths.count > 0) {
        fputc('\n', stderr);
        error = print_hottest((const char *const *)search.paths.items, search.paths.count);
        fputc('\n', stderr);
        print_folders(search.paths.items, search.paths.count);
        write_page(conf->store.dir, search.paths.items, search.paths.count);
    }
    if (error)
        cli_message("cannot read the windows in %s: %s", conf->store.dir, strerror(-error));
    else if (search.paths.count == 0)
        cli_message("no window of this run is in %s; unless a message above says why, the program started no JVM, "
                    "only a JDK tool such as `java -version`, or kept JAVA_TOOL_OPTIONS from it",
                    conf->store.dir);
    for (size_t i = 0; i < search.paths.count; i++)
        free(search.paths.items[i]);
    free(search.paths.items);
    free(search.runs.items);
    if (pin >= 0)
        close(pin);
}
