#include "lib/store/list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store/folder.h"

struct search {
    const struct store_query *query;
    struct store_listing *listing;
    char wanted[STORE_FOLDER_MAX];
    const char *folder;
};

static unsigned char type_of(int folder, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN || fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return entry->d_type;
    return (unsigned char)IFTODT(status.st_mode);
}

int store_walk(int folder, unsigned char type, int (*visit)(void *context, int folder, const char *text), void *context)
{
    int fd = store_open_folder(folder, ".");
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    int result = 0;

    if (fd < 0)
        return fd;
    if (!stream) {
        close(fd);
        return -ENOMEM;
    }
    while (!result) {
        errno = 0;

        const struct dirent *entry = readdir(stream);

        if (!entry) {
            result = -errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 && type_of(folder, entry) == type)
            result = visit(context, folder, entry->d_name);
    }
    closedir(stream);
    return result;
}

static int visit_file(void *context, int folder, const char *text)
{
    const struct search *search = context;
    const struct store_query *query = search->query;
    struct store_name name;

    if (store_name_parse(text, &name) != (query->unsent ? STORE_MARKER : STORE_JFR))
        return 0;
    if ((query->since && name.end <= query->since) || (query->until && name.start >= query->until))
        return 0;
    if (query->unsent && !store_has_file(folder, &name, STORE_JFR))
        return 0;

    struct store_entry *entry = array_push(&search->listing->entries);

    if (!entry)
        return -ENOMEM;
    *entry = (struct store_entry){name, search->folder};
    return 0;
}

static int visit_service(void *context, int store, const char *text)
{
    struct search *search = context;
    const char *service = search->query->service;

    if (text[0] == '.')
        return 0;

    uint32_t id = intern_add(&search->listing->folders, text, strlen(text));

    if (!id)
        return -ENOMEM;
    if (service && strcmp(text, search->wanted) != 0 && strcmp(text, service) != 0)
        return 0;
    search->folder = intern_key(&search->listing->folders, id);

    int folder = search->query->jvm ? store_open_jvm_folder(store, text) : store_open_folder(store, text);
    int err = folder < 0 ? folder : store_walk(folder, DT_REG, visit_file, search);

    if (folder >= 0)
        close(folder);
    if (err && err != -ENOENT)
        search->listing->unreadable++;
    return err == -ENOMEM ? err : 0;
}

static int compare_entries(const void *a, const void *b)
{
    return store_name_compare(&((const struct store_entry *)a)->name, &((const struct store_entry *)b)->name);
}

static int compare_in_run(const void *left, const void *right)
{
    const struct store_entry *a = left;
    const struct store_entry *b = right;

    return a->folder != b->folder ? strcmp(a->folder, b->folder) : store_name_compare_in_run(&a->name, &b->name);
}

/* A merged window is committed before its parts are removed. */
static void hide_replaced(struct store_listing *listing)
{
    struct store_entry *entries = listing->entries.items;
    size_t kept = 1;

    qsort(entries, listing->entries.count, sizeof(*entries), compare_in_run);
    for (size_t i = 1; i < listing->entries.count; i++)
        if (entries[i].folder != entries[kept - 1].folder ||
            !store_name_replaces(&entries[kept - 1].name, &entries[i].name))
            entries[kept++] = entries[i];
    listing->entries.count = kept;
}

int store_list(const char *store_dir, const struct store_query *query, struct store_listing *listing)
{
    struct search search = {.query = query, .listing = listing};
    int store = store_open(store_dir);

    if (store < 0)
        return store;
    if (query->service)
        store_service_folder(query->service, search.wanted);

    int err = store_walk(store, DT_DIR, visit_service, &search);

    close(store);
    if (listing->entries.count && !query->unsent && !query->jvm)
        hide_replaced(listing);
    if (listing->entries.count)
        qsort(listing->entries.items, listing->entries.count, sizeof(struct store_entry), compare_entries);
    return err;
}

void store_listing_release(struct store_listing *listing)
{
    free(listing->entries.items);
    intern_release(&listing->folders);
    *listing = (struct store_listing){0};
}

void store_append_path(struct buffer *out, const char *store_dir, const struct store_entry *entry, enum store_file file)
{
    char text[STORE_NAME_MAX];

    store_name_format(&entry->name, file, text);
    buffer_printf(out, "%s/%s/%s", store_dir, entry->folder, text);
}
