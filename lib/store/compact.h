/*
 * Replaces old windows by fewer and thinner ones, so that the store keeps every period within its size.
 *
 * A merged window is synced and committed by rename, and its name says which windows it replaces. From then on
 * store_list() hides those, and whoever comes next removes them. So a kill at any moment loses and doubles nothing.
 * Any number of exporters may do this at once: each holds a lock on the run that it works on.
 */
#pragma once

#include "lib/store/room.h"
#include "lib/util/intern.h"

/* The caller fills in the first two groups, and leaves zeros in the rest. */
struct compactor {
    char store_dir[CONF_PATH_MAX];
    enum conf_access access;
    struct room_ceiling ceiling;
    int64_t age; /* retention.age */

    /* Called between the steps of a merge, and may take its time. Return: whether to go on. NULL for no pauses. */
    bool (*pause)(void *context);
    void *context;

    int64_t growth;        /* of the store, as retention counts; for the caller to take */
    uint64_t limit;        /* of the store, at the last look */
    bool pressed;          /* it was then so full that detail had to go */
    struct intern refused; /* the names of windows that could not be read, or not be made smaller */
};

void compactor_configure(struct compactor *compactor, const struct conf *conf);
void compactor_release(struct compactor *compactor);

/*
 * compact_once() - remove what earlier merges left behind, and do the most urgent merge. `now` is epoch ns.
 * Return: 1 if there may be more to do; 0 if not; -EBUSY if all that is left is being merged or read by others;
 * -ECANCELED if `pause` said so; or another negative errno.
 */
int compact_once(struct compactor *compactor, int64_t now);
