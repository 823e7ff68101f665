#include "lib/store/jvm_chunks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/store/folder.h"
#include "lib/store/list.h"
#include "lib/util/compress.h"
#include "lib/util/file.h"
#include "ring/bridge.h"

struct search {
    struct store_name window;
    ARRAY(struct store_name) found;
};

int stored_chunk_read(int folder, const struct store_name *name, size_t limit, struct buffer *out)
{
    const int fd = store_open_file(folder, name, STORE_JFR, O_RDONLY);
    const size_t before = out->size;
    struct buffer packed = {0};

    if (fd < 0)
        return fd;

    int err = file_read_fd(fd, limit, &packed);

    if (!err)
        err = packed.size ? decompress_zstd(packed.data, packed.size, limit, out) : -EBADMSG;
    if (err)
        out->size = before;
    close(fd);
    buffer_release(&packed);
    return err;
}

static int visit(void *context, int folder, const char *text)
{
    struct search *search = context;
    struct store_name name;

    (void)folder;
    if (store_name_parse(text, &name) != STORE_JFR || name.number != search->window.number ||
        memcmp(name.run_id, search->window.run_id, sizeof(name.run_id)) != 0)
        return 0;

    struct store_name *slot = array_push(&search->found);

    if (slot)
        *slot = name;
    return slot ? 0 : -ENOMEM;
}

static int compare_names(const void *a, const void *b)
{
    return store_name_compare(a, b);
}

static int append_chunks(int folder, struct search *search, size_t limit, struct buffer *out)
{
    int err = store_walk(folder, DT_REG, visit, search);

    if (search->found.count)
        qsort(search->found.items, search->found.count, sizeof(struct store_name), compare_names);
    for (size_t i = 0; i < search->found.count && err != -ENOMEM && out->size < limit; i++)
        err = stored_chunk_read(folder, &search->found.items[i], limit - out->size, out);
    return err == -ENOMEM ? err : 0;
}

int stored_chunks_of_window(const char *path, size_t limit, struct buffer *out)
{
    const char *slash = strrchr(path, '/');
    struct buffer folder_path = {0};
    struct search search = {0};

    if (!slash || store_name_parse(slash + 1, &search.window) != STORE_JFR)
        return 0;
    buffer_printf(&folder_path, "%.*s/" STORE_JVM_FOLDER, (int)(slash - path), path);

    const int folder = ring_bridge_open(buffer_text(&folder_path));
    const int err = folder < 0 ? buffer_status(&folder_path) : append_chunks(folder, &search, limit, out);

    if (folder >= 0)
        close(folder);
    free(search.found.items);
    buffer_release(&folder_path);
    return err;
}
