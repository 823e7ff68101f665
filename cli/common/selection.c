#include "cli/common/selection.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/common/prefetch.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"
#include "lib/analysis/application.h"
#include "lib/analysis/overlap.h"
#include "lib/formats/jfr/reader.h"
#include "lib/store/pin.h"
#include "lib/symbols/symbols.h"
#include "lib/window/fields.h"
#include "lib/window/merge.h"
#include "lib/window/names.h"
#include "lib/window/period.h"
#include "lib/window/thin.h"
#include "ring/file.h"

struct reading {
    struct selection *selection;
    selection_visitor *visit;
    void *context;
    struct window *open;
    struct live_snapshots snapshots;
    struct overlap overlap;                              /* of files; a store has each moment of a run once */
    int64_t thinned_until, longest_slice, late_snapshot; /* 0 for none */
};

void selection_refresh(struct selection *selection)
{
    if (selection->is_pinned)
        close(selection->pin);
    selection->is_pinned = false;
    store_listing_release(&selection->listing);
    selection->listing = (struct store_listing){0};
    requests_release(&selection->filter.requests);
    selection->listed = selection->has_requests = false;
    selection->readings = 0;
}

void selection_release(struct selection *selection)
{
    selection_refresh(selection);
    intern_release(&selection->types);
    ring_file_close(selection->process);
    selection->process = NULL;
    native_symbols_free(selection->glance_symbols);
    selection->glance_symbols = NULL;
}

static bool is_other_run(const struct selection *selection, const uint8_t *run_id)
{
    return selection->one_run && memcmp(run_id, selection->run_id, sizeof(selection->run_id)) != 0;
}

static const char *type_of(const struct window *window, const struct window_sample *sample)
{
    return sample->type == SAMPLE_PROBE ? window_string(window, sample->subject) : profile_types[sample->type].name;
}

static void keep_type(struct selection *selection, struct window *window)
{
    const char *last_type = NULL;
    bool wanted = false;
    size_t kept = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        const char *type = type_of(window, &window->samples.items[i]);
        if (type != last_type) {
            intern_add(&selection->types, type, strlen(type));
            wanted = !selection->type || strcmp(type, selection->type) == 0;
            last_type = type;
        }
        if (wanted)
            window->samples.items[kept++] = window->samples.items[i];
    }
    window->samples.count = kept;
}

/* Counters have no times. A merged window can be hours long, so a part of it gets its share, and never none. */
static void share_counters(struct window *window, int64_t start, int64_t end)
{
    if (!window_counter(window, COUNTER_MERGED) || end - start >= window->end - window->start || end < start)
        return;
    for (size_t i = 0; i < window->counters.count; i++) {
        int64_t *value = &window->counters.items[i].value;
        if (*value > 0)
            *value = 1 + (int64_t)((__int128)(*value - 1) * (end - start) / (window->end - window->start));
    }
}

/* Return: whether any of the window is in the period. */
static bool keep_period(const struct store_query *query, struct window *window)
{
    int64_t until = query->until ? query->until : INT64_MAX;
    if (window->end < query->since || window->start >= until)
        return false;
    /* A sample can be a little older than its window, so only an edge that is inside the window cuts. */
    int64_t first = query->since > window->start ? query->since : INT64_MIN;
    int64_t last = until < window->end ? until - 1 : INT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        struct window_sample *sample = &window->samples.items[i];
        if (profile_is(sample->type, PROFILE_SNAPSHOT) || window_narrow_sample(window, sample, first, last))
            window->samples.items[kept++] = *sample;
    }
    window->samples.count = kept;
    kept = 0;
    for (size_t i = 0; i < window->events.count; i++) {
        struct window_event event = window->events.items[i];
        if ((event.time < first || event.time > last) && window_event_describes_jvm(&event))
            event.time = event.time < first ? first : last;
        if (event.time >= first && event.time <= last)
            window->events.items[kept++] = event;
    }
    window->events.count = kept;
    const int64_t start = query->since > window->start ? query->since : window->start;
    const int64_t end = until < window->end ? until : window->end;
    share_counters(window, start, end);
    window->start = start;
    window->end = end;
    return true;
}

/* `whole` is the window's period before it was cut. */
static void note_coarseness(struct reading *reading, const struct window *window, int64_t whole_start,
                            int64_t whole_end)
{
    const char *type = reading->selection->type;
    if (window_counter(window, COUNTER_THINNED)) {
        reading->thinned_until = MAX(reading->thinned_until, window->end);
        reading->longest_slice = MAX(reading->longest_slice, thinning_slice(whole_end - whole_start));
    }
    if (window_counter(window, COUNTER_MERGED) && window->end < whole_end && type &&
        profile_is(profile_type_named(type), PROFILE_SNAPSHOT))
        reading->late_snapshot = whole_end;
}

static void tell_coarseness(const struct reading *reading)
{
    if (reading->selection->told_coarseness)
        return;
    if (reading->thinned_until)
        cli_message("up to %s the store has thinned its samples: totals hold for each %s, and the rest is an estimate",
                    label_moment(reading->thinned_until).text, label_duration((double)reading->longest_slice).text);
    if (reading->late_snapshot)
        cli_message("the store has merged that time, and kept only the last snapshot before %s",
                    label_moment(reading->late_snapshot).text);
    reading->selection->told_coarseness = reading->thinned_until || reading->late_snapshot;
}

static int offer(struct reading *reading, struct window *window, enum jfr_origin origin)
{
    struct selection *selection = reading->selection;
    const int64_t whole_start = window->start;
    const int64_t whole_end = window->end;
    if (selection->file_count && overlap_identify(&reading->overlap, window, origin) != 0)
        return -ENOMEM;
    if (!selection->earliest || window->start < selection->earliest)
        selection->earliest = window->start;
    if (window->end > selection->latest)
        selection->latest = window->end;
    const char *service = window_attribute(window, "service.name");
    if (selection->file_count && selection->query.service &&
        (!service || strcmp(service, selection->query.service) != 0)) {
        selection->other_services++;
        return 0;
    }
    if (selection->glanced_number && window->number >= selection->glanced_number && window != reading->open)
        return 0;
    if (is_other_run(selection, window->run_id) || !keep_period(&selection->query, window))
        return 0;
    if (selection->file_count && overlap_remove(&reading->overlap, window) != 0)
        return -ENOMEM;
    if (selection->app_packages[0])
        window_set_setting(window, APPLICATION_SETTING, selection->app_packages);
    keep_type(selection, window);
    note_coarseness(reading, window, whole_start, whole_end);
    size_t unfiltered = window->samples.count;
    int error = filter_apply(&selection->filter, window);
    if (error)
        return error;
    selection->filtered_out += unfiltered - window->samples.count;
    selection->windows += !window->repeated || window->repeated < window->end - window->start;
    selection->samples += window->samples.count;
    error = selection->every_snapshot ? 0 : live_snapshots_take(&reading->snapshots, window);
    return error ? error : reading->visit(reading->context, window);
}

static void skip(struct selection *selection, const char *path, bool whole, const char *reason)
{
    selection->damaged++;
    if (selection->readings == 1)
        cli_message("skipped %s%s: %s", whole ? "" : "part of ", path, reason);
}

/* The file is number `index` of `count`. */
static int read_file(struct reading *reading, const char *path, struct opened file, size_t index, size_t count)
{
    struct selection *selection = reading->selection;
    struct jfr_reader *reader = file.reader;
    int error = file.error;
    path = is_standard_input(path) ? "standard input" : path;
    reading->overlap.current = 0;
    if (error && selection->file_count) {
        cli_message("cannot read %s: %s%s", path, strerror(-error),
                    error == -EISDIR ? "; name a store with --store" : "");
        return -ECANCELED;
    }
    /* Retention may have removed a window since it was listed. */
    if (error && error != -ENOENT)
        skip(selection, path, true, strerror(-error));
    if (error)
        return 0;

    const char *failure = NULL;
    bool any_read = false;
    struct window *window = file.window;
    for (int result = file.result; result != 0; result = error ? 0 : jfr_reader_next(reader, &window)) {
        if (result > 0 || result == -ENOMEM)
            error = result > 0 ? offer(reading, window, jfr_reader_origin(reader)) : result;
        else if (!failure)
            failure = jfr_reader_failure(reader);
        any_read |= result > 0;
        window_free(window);
        terminal_progress(((double)index + jfr_reader_progress(reader)) / (double)count);
    }
    if (failure)
        skip(selection, path, !any_read, failure);
    jfr_reader_free(reader);
    return error;
}

int selection_list(struct selection *selection)
{
    if (selection->listed || selection->file_count)
        return 0;
    if (!selection->as_stored)
        selection_seal(selection);
    /* Where a folder cannot be locked, nothing is merged either. */
    selection->pin = store_pin_path(selection->store, selection->query.since, selection->query.until);
    selection->is_pinned = selection->pin >= 0;
    int error = store_list(selection->store, &selection->query, &selection->listing);
    selection->listed = true;
    size_t kept = 0;
    for (size_t i = 0; i < selection->listing.entries.count; i++) {
        if (!is_other_run(selection, selection->listing.entries.items[i].name.run_id))
            selection->listing.entries.items[kept++] = selection->listing.entries.items[i];
    }
    selection->listing.entries.count = kept;
    /* A JVM makes its store only when it has something to put there. */
    if (error == -ENOENT && selection->process)
        return 0;
    if (error == -ENOENT)
        cli_message("there is no store at %s; name one with --store, or try `ringprof run -- java ...`",
                    selection->store);
    else if (error)
        cli_message("cannot read the store %s: %s", selection->store, strerror(-error));
    else if (selection->listing.unreadable)
        cli_message("skipped %u of the services in %s, which this user may not read", selection->listing.unreadable,
                    selection->store);
    return error ? -ECANCELED : 0;
}

static int read_store(struct reading *reading)
{
    struct selection *selection = reading->selection;
    int error = selection_list(selection);
    struct prefetch *prefetch = error ? NULL : prefetch_new(selection->store, &selection->listing, selection->type);
    if (!prefetch)
        return error ? error : -ENOMEM;
    struct buffer path = {0};
    for (size_t i = 0; i < selection->listing.entries.count && !error; i++) {
        path.size = 0;
        store_append_path(&path, selection->store, &selection->listing.entries.items[i], STORE_JFR);
        const char *text = buffer_text(&path);
        error = path.failed ? -ENOMEM
                            : read_file(reading, text, prefetch_next(prefetch), i, selection->listing.entries.count);
    }
    prefetch_free(prefetch);
    buffer_release(&path);
    return error;
}

int selection_read(struct selection *selection, selection_visitor *visit, void *context)
{
    struct reading reading = {.selection = selection, .visit = visit, .context = context};
    int error = selection_find_requests(selection);
    selection->readings++;
    selection->windows = selection->samples = selection->damaged = selection->other_services = selection->filtered_out =
        0;
    /* Before the store is listed, so that a window that is stored in between is not missed. */
    reading.open = selection_glance(selection);
    if (!error && !selection->file_count)
        error = read_store(&reading);
    if (!error && reading.open)
        error = offer(&reading, reading.open, JFR_FROM_RINGPROF);
    window_free(reading.open);
    for (size_t i = 0; i < selection->file_count && !error; i++)
        error = read_file(&reading, selection->files[i], opened_from(selection->files[i]), i, selection->file_count);
    terminal_progress_end();
    if (reading.overlap.dropped && selection->readings == 1)
        cli_message("the recordings have some of one JVM's time more than once; it counts once");
    overlap_release(&reading.overlap);
    tell_coarseness(&reading);
    for (size_t i = 0; i < reading.snapshots.windows.count && !error; i++)
        error = visit(context, reading.snapshots.windows.items[i]);
    live_snapshots_release(&reading.snapshots);
    return error;
}
