#include "lib/store/sweep.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "lib/store/cache.h"
#include "lib/store/census.h"
#include "lib/store/folder.h"
#include "schema/unwind_table.h"

enum {
    HISTORY_PARTS = 3, /* merged windows are spared while they take this part of their service's bytes, or less */
};

static void doom(struct sweep *sweep, struct census_service *service, struct census_item *item)
{
    if (item->doomed)
        return;
    item->doomed = true;
    service->bytes -= item->bytes;
    service->merged_bytes -= store_name_is_merged(&item->name) ? item->bytes : 0;
    sweep->bytes_left -= item->bytes;
}

static void doom_by_age(struct sweep *sweep, struct census *census)
{
    for (size_t s = 0; s < census->services.count; s++) {
        struct census_service *service = &census->services.items[s];

        service->next = service->next_unmerged = service->first;
        for (size_t i = service->first; i < service->end; i++) {
            struct census_item *item = &census->items.items[i];

            service->merged_bytes += store_name_is_merged(&item->name) ? item->bytes : 0;
            if (item->name.end < sweep->expired_before)
                doom(sweep, service, item);
        }
    }
}

/* Windows that cannot be merged, as when no backend takes them, must not push out days for the sake of minutes. */
static struct census_item *next_to_go(struct census_item *items, struct census_service *service, size_t newest)
{
    while (service->next_unmerged < service->end && store_name_is_merged(&items[service->next_unmerged].name))
        service->next_unmerged++;
    if (service->merged_bytes <= service->bytes / HISTORY_PARTS && service->next_unmerged < service->end &&
        service->next_unmerged != newest)
        return &items[service->next_unmerged++];
    return &items[service->next++];
}

static void doom_by_size(struct sweep *sweep, struct census *census, uint64_t limit)
{
    struct census_item *items = census->items.items;
    size_t newest = 0;

    if (sweep->bytes_left <= limit)
        return;
    for (size_t i = 1; i < census->items.count; i++)
        if (items[i].jvm == items[newest].jvm ? census_compare_items(&items[i], &items[newest]) > 0 : items[newest].jvm)
            newest = i;
    while (sweep->bytes_left > limit - limit / SWEEP_SLACK_PARTS) {
        struct census_service *largest = NULL;

        for (size_t s = 0; s < census->services.count; s++) {
            struct census_service *service = &census->services.items[s];

            if (service->next < service->end && service->next != newest &&
                (!largest || service->bytes > largest->bytes))
                largest = service;
        }
        if (!largest)
            return;
        doom(sweep, largest, next_to_go(items, largest, newest));
    }
}

/* Return: whether the window was committed and still to be sent. */
static bool remove_window(int folder, const struct census_item *item)
{
    bool removed[STORE_FILE_KINDS];

    for (int file = STORE_FILE_KINDS - 1; file >= 0; file--)
        removed[file] =
            census_has(item, (enum store_file)file) && store_remove(folder, &item->name, (enum store_file)file) == 0;
    return removed[STORE_MARKER] && removed[STORE_JFR];
}

/* Each removal fails, as it should, if anything else is in there. */
static void remove_folders(int store, const struct census_service *service)
{
    const int parent = service->jvm ? store_open_folder(store, service->folder) : -1;

    if (parent >= 0) {
        (void)unlinkat(parent, STORE_JVM_FOLDER, AT_REMOVEDIR);
        close(parent);
    }
    (void)unlinkat(store, service->folder, AT_REMOVEDIR);
}

static void remove_doomed(struct sweep *sweep, const struct census *census, int store,
                          const struct census_service *service)
{
    const int folder = census_open_service(store, service->folder, service->jvm);

    if (folder < 0)
        return;
    for (size_t i = service->first; i < service->end; i++) {
        const struct census_item *item = &census->items.items[i];

        if (item->doomed)
            sweep->unsent_removed += remove_window(folder, item);
        else if (item->name.end < sweep->oldest_left)
            sweep->oldest_left = item->name.end;
    }
    close(folder);
    if (!service->bytes)
        remove_folders(store, service);
}

/* Return: the bytes that are left. */
static uint64_t prune_tables(int store, uint64_t max_size)
{
    const int folder = store_open_folder(store, &UNWIND_STORE_FOLDER[strlen("/")]);

    if (folder < 0)
        return 0;

    const uint64_t left = cache_prune(folder, max_size, UINT64_MAX);

    close(folder);
    return left;
}

int sweep_store(int store, struct sweep *sweep)
{
    struct census census;
    const int err = census_take(store, sweep->now, &census);

    sweep->bytes_left = census.bytes;
    sweep->oldest_left = sweep->now;

    const uint64_t tables = prune_tables(store, UINT64_MAX);
    const uint64_t limit = room_limit(sweep->room, sweep->ceiling, sweep->bytes_left + tables);

    sweep->bytes_left += !err && tables > limit / CACHE_PARTS ? prune_tables(store, limit / CACHE_PARTS) : tables;
    if (!err && census.items.count) {
        doom_by_age(sweep, &census);
        doom_by_size(sweep, &census, limit);
        for (size_t s = 0; s < census.services.count; s++)
            remove_doomed(sweep, &census, store, &census.services.items[s]);
    }
    census_release(&census);
    return err;
}
