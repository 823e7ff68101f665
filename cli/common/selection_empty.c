/* Why a selection came to nothing. */
#include "cli/common/selection.h"

#include "cli/common/units.h"

enum {
    MAX_NAMES_SHOWN = 12,
};

static void append_names(struct buffer *out, const struct intern *names)
{
    for (uint32_t id = 1; id <= names->count && id <= MAX_NAMES_SHOWN; id++)
        buffer_printf(out, "%s%s", id > 1 ? ", " : "", (const char *)intern_key(names, id));
    if (names->count > MAX_NAMES_SHOWN)
        buffer_printf(out, " and %u more", names->count - MAX_NAMES_SHOWN);
}

/* Return: false, with nothing appended, if there is no window of `service`. */
static bool append_coverage(struct buffer *out, const char *store, const char *service)
{
    struct store_listing listing = {0};
    bool found = store_list(store, &(struct store_query){.service = service}, &listing) == 0 && listing.entries.count;
    if (found) {
        int64_t end = 0;
        for (size_t i = 0; i < listing.entries.count; i++)
            end = listing.entries.items[i].name.end > end ? listing.entries.items[i].name.end : end;
        buffer_printf(out, "; the store %s covers ", store);
        buffer_append_text(out, label_period(listing.entries.items[0].name.start, end).text);
        if (service)
            buffer_printf(out, " for %s", service);
    }
    store_listing_release(&listing);
    return found;
}

static void explain_samples(struct buffer *out, const struct selection *selection)
{
    buffer_printf(out, "no %s%ssamples in the %zu selected window%s", selection->type ? selection->type : "",
                  selection->type ? " " : "", selection->windows, selection->windows == 1 ? "" : "s");
    if (selection->filtered_out && filter_needs_requests(&selection->filter)) {
        const struct intern *endpoints = &selection->filter.requests.names;
        buffer_printf(out, "; the filters left out all %zu: %s", selection->filtered_out,
                      endpoints->count ? "the endpoints are " : SELECTION_NO_REQUESTS);
        append_names(out, endpoints);
    } else if (selection->filtered_out && filter_is_by_link(&selection->filter)) {
        buffer_printf(out,
                      "; the filters left out all %zu: a short span may have had no sample, and only a JVM with "
                      "ringprof-otel.jar links samples to spans",
                      selection->filtered_out);
    } else if (selection->filtered_out) {
        buffer_printf(out, "; --thread, --state and --frame left out all %zu", selection->filtered_out);
    } else if (selection->types.count) {
        buffer_append_text(out, "; --type can be ");
        append_names(out, &selection->types);
    }
}

static void explain_files(struct buffer *out, const struct selection *selection)
{
    if (selection->other_services)
        buffer_printf(out, "no recording of the service %s in that period", selection->query.service);
    else
        buffer_append_text(out,
                           selection->latest ? "nothing was recorded in that period" : "no recording could be read");
}

static void explain_store(struct buffer *out, const struct selection *selection)
{
    struct buffer coverage = {0};
    const char *service = selection->query.service;
    if (append_coverage(&coverage, selection->store, service)) {
        buffer_append_text(out,
                           selection->damaged ? "no selected window could be read" : "no window is in that period");
    } else if (service && append_coverage(&coverage, selection->store, NULL)) {
        buffer_printf(out, "no window is of the service %s; --service can be ", service);
        append_names(out, &selection->listing.folders);
    } else {
        buffer_printf(out, "the store %s has no windows yet; a JVM stores one at the end of each `window`, and at exit",
                      selection->store);
    }
    buffer_append_text(out, buffer_text(&coverage));
    buffer_release(&coverage);
}

int selection_explain_empty(const struct selection *selection)
{
    struct buffer text = {0};
    if (selection->windows)
        explain_samples(&text, selection);
    else if (selection->file_count)
        explain_files(&text, selection);
    else
        explain_store(&text, selection);

    if (selection->file_count && selection->latest) {
        buffer_append_text(&text, "; the files cover ");
        buffer_append_text(&text, label_period(selection->earliest, selection->latest).text);
    } else if (selection->windows) {
        append_coverage(&text, selection->store, selection->query.service);
    }
    int status = cli_fail("%s", buffer_text(&text));
    buffer_release(&text);
    return status;
}
