#include "lib/store/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/store/cache.h"
#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/store/retention.h"
#include "schema/unwind_table.h"

/* Clocks of machines that share a store differ a little, and another exporter may have sealed since `now`. */
#define FUTURE_NS (60 * (int64_t)NS_PER_S)

enum {
    DRAFT_LIFE_S = 600,
};

/* One file at first, then one window. */
struct item {
    struct store_name name;
    uint64_t bytes;
    uint8_t files; /* a bit for each enum store_file */
    bool future;   /* dated by a clock that has since been set back */
    bool doomed;
    bool jvm; /* a chunk of the JVM's own recorder */
};

/* A service's STORE_JVM_FOLDER is one of its own, so that bulky chunks do not push out its windows. */
struct service {
    char folder[STORE_FOLDER_MAX];
    bool jvm;
    size_t first, next, end; /* its items; those before `next` are doomed */
    uint64_t bytes;          /* of those that are not */
};

struct census {
    struct sweep *sweep;
    ARRAY(struct item) items;
    ARRAY(struct service) services;
};

/* In the order in which windows give way. */
static int compare_items(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;

    return a->future != b->future ? COMPARE(b->future, a->future) : store_name_compare(&a->name, &b->name);
}

static int visit_file(void *context, int folder, const char *text)
{
    struct census *census = context;
    struct store_name name;
    struct stat status;
    const int file = store_name_parse(text, &name);

    if (file < 0 && !store_is_draft(text))
        return 0;
    if (fstatat(folder, text, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid != geteuid())
        return 0;
    if (file < 0) {
        if (status.st_mtime < time(NULL) - DRAFT_LIFE_S)
            (void)unlinkat(folder, text, 0);
        return 0;
    }

    struct item *item = array_push(&census->items);

    if (!item)
        return -ENOMEM;
    item->name = name;
    item->bytes = retention_footprint((uint64_t)status.st_size);
    item->files = (uint8_t)(1U << file);
    item->future = name.end > window_sum(census->sweep->now, FUTURE_NS);
    return 0;
}

/* Sorts the files that were found last, and joins those of each window. */
static void gather_windows(struct census *census, struct service *service)
{
    struct item *items = census->items.items;

    qsort(items + service->first, census->items.count - service->first, sizeof(*items), compare_items);
    for (size_t i = service->first; i < census->items.count; i++) {
        service->bytes += items[i].bytes;
        items[i].jvm = service->jvm;
        if (service->end > service->first && compare_items(&items[service->end - 1], &items[i]) == 0) {
            items[service->end - 1].bytes += items[i].bytes;
            items[service->end - 1].files |= items[i].files;
        } else {
            items[service->end++] = items[i];
        }
    }
    census->items.count = service->end;
}

static int open_service(int store, const char *text, bool jvm)
{
    return jvm ? store_open_jvm_folder(store, text) : store_open_folder(store, text);
}

static int count_service(struct census *census, int store, const char *text, bool jvm)
{
    const size_t first = census->items.count;
    const int folder = text[0] == '.' || strlen(text) >= STORE_FOLDER_MAX ? -1 : open_service(store, text, jvm);

    if (folder < 0)
        return 0;

    const int err = store_walk(folder, DT_REG, visit_file, census);

    close(folder);
    if (err == -ENOMEM)
        return err;
    if (census->items.count == first)
        return 0;

    struct service *service = array_push(&census->services);

    if (!service)
        return -ENOMEM;
    memcpy(service->folder, text, strlen(text));
    service->first = service->next = service->end = first;
    service->jvm = jvm;
    gather_windows(census, service);
    return 0;
}

static int visit_service(void *context, int store, const char *text)
{
    const int err = count_service(context, store, text, true);

    return err ? err : count_service(context, store, text, false);
}

static void doom(struct census *census, struct service *service, struct item *item)
{
    if (item->doomed)
        return;
    item->doomed = true;
    service->bytes -= item->bytes;
    census->sweep->bytes_left -= item->bytes;
}

static void doom_by_age(struct census *census)
{
    for (size_t s = 0; s < census->services.count; s++) {
        struct service *service = &census->services.items[s];

        for (size_t i = service->first; i < service->end; i++)
            if (census->items.items[i].name.end < census->sweep->expired_before)
                doom(census, service, &census->items.items[i]);
    }
}

static void doom_by_size(struct census *census, uint64_t limit)
{
    struct item *items = census->items.items;
    size_t newest = 0;

    if (census->sweep->bytes_left <= limit)
        return;
    for (size_t i = 1; i < census->items.count; i++)
        if (items[i].jvm == items[newest].jvm ? compare_items(&items[i], &items[newest]) > 0 : items[newest].jvm)
            newest = i;
    while (census->sweep->bytes_left > limit - limit / SWEEP_SLACK_PARTS) {
        struct service *largest = NULL;

        for (size_t s = 0; s < census->services.count; s++) {
            struct service *service = &census->services.items[s];

            if (service->next < service->end && service->next != newest &&
                (!largest || service->bytes > largest->bytes))
                largest = service;
        }
        if (!largest)
            return;
        doom(census, largest, &items[largest->next++]);
    }
}

/* Return: whether the window was committed and still to be sent. */
static bool remove_window(int folder, const struct item *item)
{
    bool removed[STORE_FILE_KINDS];

    for (int file = STORE_FILE_KINDS - 1; file >= 0; file--)
        removed[file] = (item->files & 1U << file) && store_remove(folder, &item->name, (enum store_file)file) == 0;
    return removed[STORE_MARKER] && removed[STORE_JFR];
}

/* Each removal fails, as it should, if anything else is in there. */
static void remove_folders(int store, const struct service *service)
{
    const int parent = service->jvm ? store_open_folder(store, service->folder) : -1;

    if (parent >= 0) {
        (void)unlinkat(parent, STORE_JVM_FOLDER, AT_REMOVEDIR);
        close(parent);
    }
    (void)unlinkat(store, service->folder, AT_REMOVEDIR);
}

static void remove_doomed(const struct census *census, int store, const struct service *service)
{
    struct sweep *sweep = census->sweep;
    const int folder = open_service(store, service->folder, service->jvm);

    if (folder < 0)
        return;
    for (size_t i = service->first; i < service->end; i++) {
        const struct item *item = &census->items.items[i];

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
    struct census census = {.sweep = sweep};
    const int err = store_walk(store, DT_DIR, visit_service, &census);

    sweep->bytes_left = 0;
    sweep->oldest_left = sweep->now;
    for (size_t s = 0; s < census.services.count; s++)
        sweep->bytes_left += census.services.items[s].bytes;

    const uint64_t tables = prune_tables(store, UINT64_MAX);
    const uint64_t limit = room_limit(sweep->room, sweep->ceiling, sweep->bytes_left + tables);

    sweep->bytes_left += !err && tables > limit / CACHE_PARTS ? prune_tables(store, limit / CACHE_PARTS) : tables;
    if (!err && census.items.count) {
        doom_by_age(&census);
        doom_by_size(&census, limit);
        for (size_t s = 0; s < census.services.count; s++)
            remove_doomed(&census, store, &census.services.items[s]);
    }
    free(census.items.items);
    free(census.services.items);
    return err;
}
