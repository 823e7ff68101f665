/*
 * Recovers a ring file, and reads back what was stored. A ring file is large and mostly zeros, so the input is a list
 * of patches to an empty one: a section (or the header), a 16-bit offset, an 8-bit length, and that many bytes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/drain/recover.h"
#include "lib/formats/jfr/reader.h"
#include "lib/otlp/delivery.h"
#include "lib/store/list.h"
#include "lib/util/file.h"
#include "ring/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    PATCH_HEAD = 4,
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void ignore(void *context, const char *line)
{
    (void)context;
    (void)line;
}

static void patch(const struct ring_file *file, const uint8_t *data, size_t size)
{
    while (size >= PATCH_HEAD && data[3] <= size - PATCH_HEAD) {
        const size_t section = data[0] % (RING_SECTION_COUNT + 1);
        const size_t start = section < RING_SECTION_COUNT ? file->header.sections[section].offset : 0;
        const size_t offset = start + (size_t)(data[1] | data[2] << 8);
        const size_t length = data[3];

        if (offset + length <= file->header.file_size)
            memcpy((uint8_t *)file->mapping + offset, data + PATCH_HEAD, length);
        data += PATCH_HEAD + length;
        size -= PATCH_HEAD + length;
    }
}

static void read_and_remove(const char *store, const struct store_entry *entry)
{
    struct buffer path = {0};
    struct buffer bytes = {0};
    struct window *window = NULL;

    store_append_path(&path, store, entry, STORE_JFR);
    require(file_read(buffer_text(&path), JFR_MAX_CHUNK, &bytes) == 0);
    require(jfr_read(bytes.data, bytes.size, &window) == 0 && window->start <= window->end);
    for (enum store_file file = 0; file < STORE_FILE_KINDS; file++) {
        path.size = 0;
        store_append_path(&path, store, entry, file);
        (void)unlink(buffer_text(&path));
    }
    *strrchr((char *)path.data, '/') = '\0';
    (void)rmdir((char *)path.data);
    window_free(window);
    buffer_release(&path);
    buffer_release(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct conf conf;
    char dir[] = "/dev/shm/ringprof-fuzz-XXXXXX";
    struct store_listing listing = {0};
    struct recovered recovered;
    struct ring_file *file;

    conf_defaults(&conf);
    require(mkdtemp(dir) && ring_file_create(dir, &(struct ring_plan){.names_size = 32768}, &file) == 0);

    /* With no endpoint, nothing that the input says can make this send. */
    const struct recovery recovery = {delivery_outbox(delivery_new(&conf, ignore, NULL)), dir, true};

    patch(file, data, size);
    ring_file_unlock(file, RING_LOCK_JVM);
    if (recover(&recovery, file->path, &recovered) != 0)
        require(unlink(file->path) == 0);
    ring_file_close(file);
    delivery_stop(recovery.outbox.delivery, 0);
    require(store_list(dir, &(struct store_query){0}, &listing) == 0);
    for (size_t i = 0; i < listing.entries.count; i++)
        read_and_remove(dir, &listing.entries.items[i]);
    store_listing_release(&listing);
    /* Anything left is a file that the store does not know as its own. */
    require(rmdir(dir) == 0);
    return 0;
}
