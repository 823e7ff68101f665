#include "lib/otlp/backlog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store/list.h"

static int add_window(struct backlog *backlog, const char *path, uint32_t attempts)
{
    if (intern_find(&backlog->paths, path, strlen(path)))
        return 0;
    uint32_t *slot = array_push(&backlog->attempts);
    if (!slot)
        return -ENOMEM;
    *slot = attempts;
    if (intern_add(&backlog->paths, path, strlen(path)))
        return 0;
    backlog->attempts.count--;
    return -ENOMEM;
}

static int visit(struct backlog *backlog, const char *path, const struct destination *destinations, size_t count)
{
    struct marker marker;
    bool is_ours = false;
    int error = marker_read(path, &marker);

    for (size_t i = 0; i < count && error == 0; i++) {
        if (marker_is_for(&marker, destinations[i])) {
            error = add_window(&backlog[i], path, marker.attempts);
            is_ours = true;
        }
    }
    if (error == 0)
        backlog->foreign += !is_ours && (marker.signals & MARKER_ANY_WAITS || (marker.signals && destinations->again));
    else if (error == -ENOTSUP || error == -EPERM || error == -EACCES)
        backlog->foreign++;
    else if (error == -EBADMSG)
        backlog->damaged += marker_remove(path) == 0;
    else if (error != -ENOENT)
        return error;
    return 0;
}

int backlog_find(struct backlog *backlog, const char *store, const struct destination *destinations, size_t count)
{
    struct store_listing listing = {0};
    struct buffer path = {0};
    int error = store_list(store, &(struct store_query){.unsent = true}, &listing);

    for (size_t i = 0; i < listing.entries.count; i++) {
        path.size = 0;
        store_append_path(&path, store, &listing.entries.items[i], STORE_JFR);
        const char *text = buffer_text(&path);
        int result = path.failed ? -ENOMEM : visit(backlog, text, destinations, count);
        error = error ? error : result;
    }
    buffer_release(&path);
    store_listing_release(&listing);
    return error == -ENOENT ? 0 : error;
}

void backlog_release(struct backlog *backlog)
{
    intern_release(&backlog->paths);
    free(backlog->attempts.items);
    *backlog = (struct backlog){0};
}
