#include "lib/store/census.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/store/retention.h"

/* Clocks of machines that share a store differ a little, and another exporter may have sealed since `now`. */
#define FUTURE_NS (60 * (int64_t)NS_PER_S)

enum {
    DRAFT_LIFE_S = 600,
};

int census_compare_items(const void *left, const void *right)
{
    const struct census_item *a = left;
    const struct census_item *b = right;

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

    struct census_item *item = array_push(&census->items);

    if (!item)
        return -ENOMEM;
    item->name = name;
    item->bytes = retention_footprint((uint64_t)status.st_size);
    item->jfr_size = file == STORE_JFR ? (uint64_t)status.st_size : 0;
    item->files = (uint8_t)(1U << file);
    item->future = name.end > window_sum(census->now, FUTURE_NS);
    return 0;
}

/* Sorts the files that were found last, and joins those of each window. */
static void gather_windows(struct census *census, struct census_service *service)
{
    struct census_item *items = census->items.items;

    qsort(items + service->first, census->items.count - service->first, sizeof(*items), census_compare_items);
    for (size_t i = service->first; i < census->items.count; i++) {
        service->bytes += items[i].bytes;
        items[i].jvm = service->jvm;
        if (service->end > service->first && census_compare_items(&items[service->end - 1], &items[i]) == 0) {
            items[service->end - 1].bytes += items[i].bytes;
            items[service->end - 1].jfr_size += items[i].jfr_size;
            items[service->end - 1].files |= items[i].files;
        } else {
            items[service->end++] = items[i];
        }
    }
    census->items.count = service->end;
}

int census_open_service(int store, const char *text, bool jvm)
{
    return jvm ? store_open_jvm_folder(store, text) : store_open_folder(store, text);
}

static int count_service(struct census *census, int store, const char *text, bool jvm)
{
    const size_t first = census->items.count;
    const int folder = text[0] == '.' || strlen(text) >= STORE_FOLDER_MAX ? -1 : census_open_service(store, text, jvm);

    if (folder < 0)
        return 0;

    const int err = store_walk(folder, DT_REG, visit_file, census);

    close(folder);
    if (err == -ENOMEM)
        return err;
    if (census->items.count == first)
        return 0;

    struct census_service *service = array_push(&census->services);

    if (!service)
        return -ENOMEM;
    memcpy(service->folder, text, strlen(text));
    service->first = service->end = first;
    service->jvm = jvm;
    gather_windows(census, service);
    return 0;
}

static int visit_service(void *context, int store, const char *text)
{
    const int err = count_service(context, store, text, true);

    return err ? err : count_service(context, store, text, false);
}

int census_take(int store, int64_t now, struct census *census)
{
    *census = (struct census){.now = now};

    const int err = store_walk(store, DT_DIR, visit_service, census);

    for (size_t s = 0; s < census->services.count; s++)
        census->bytes += census->services.items[s].bytes;
    return err;
}

void census_release(struct census *census)
{
    free(census->items.items);
    free(census->services.items);
}
