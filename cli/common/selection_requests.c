/* A request is recorded when it ends, often in a later window than its samples. So requests are read first. */
#include "cli/common/selection.h"

#include <string.h>

#include "base/clock.h"

/* How far beyond the period a request may reach, and still be found. */
#define MARGIN_NS ((int64_t)(300 * NS_PER_S))

int selection_find_requests(struct selection *selection)
{
    if (selection->has_requests || !filter_needs_requests(&selection->filter))
        return 0;
    /* Having been read before, it does not name what is damaged: the reading that follows does. */
    struct selection wider = {.files = selection->files,
                              .file_count = selection->file_count,
                              .query = selection->query,
                              .type = "",
                              .as_stored = selection->as_stored,
                              .one_run = selection->one_run,
                              .process = selection->process,
                              .glance_symbols = selection->glance_symbols,
                              .readings = 1,
                              .told_coarseness = true};
    memcpy(wider.store, selection->store, sizeof(wider.store));
    memcpy(wider.run_id, selection->run_id, sizeof(wider.run_id));
    int error = selection->glance_symbols ? 0 : selection_list(selection);
    wider.as_stored |= selection->listed;
    wider.query.since = wider.query.since > MARGIN_NS ? wider.query.since - MARGIN_NS : 0;
    wider.query.until = wider.query.until ? window_sum(wider.query.until, MARGIN_NS) : 0;
    if (!error)
        error = selection_read(&wider, requests_add, &selection->filter.requests);
    requests_finish(&selection->filter.requests);
    selection->has_requests = true;
    wider.process = NULL;
    wider.glance_symbols = NULL;
    selection_release(&wider);
    return error;
}
