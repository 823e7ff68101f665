#include "lib/formats/jfr/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/formats/jfr/events.h"
#include "lib/formats/jfr/wrapping.h"
#include "lib/util/file.h"

/* A file above this size is mapped, not copied. */
#define LARGE_FILE (16 << 20)

/* Wrappings within each other, as in a .tar.gz. */
#define MAX_LAYERS 2

struct jfr_reader {
    const uint8_t *data;
    size_t size, offset;
    bool started;

    struct buffer contents; /* what `data` points to, unless that is mapped or the caller's */
    void *mapping;
    size_t mapping_size;

    struct jfr_recording recording;
    const char *failure;
};

struct jfr_reader *jfr_reader_new(const void *data, size_t size)
{
    struct jfr_reader *reader = malloc(sizeof(*reader));
    if (reader)
        *reader = (struct jfr_reader){.data = data, .size = size, .recording.catalog = &event_catalog, .failure = ""};
    return reader;
}

void jfr_reader_free(struct jfr_reader *reader)
{
    if (!reader)
        return;
    if (reader->mapping)
        munmap(reader->mapping, reader->mapping_size);
    buffer_release(&reader->contents);
    free(reader);
}

static int load(struct jfr_reader *reader, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    if (S_ISREG(status.st_mode) && status.st_size > LARGE_FILE) {
        void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (mapping == MAP_FAILED)
            return -errno;
        reader->data = reader->mapping = mapping;
        reader->size = reader->mapping_size = (size_t)status.st_size;
        return 0;
    }
    int error = file_read_fd(fd, JFR_MAX_UNPACKED, &reader->contents);
    reader->data = reader->contents.data;
    reader->size = reader->contents.size;
    return error;
}

int jfr_reader_open(const char *path, struct jfr_reader **reader)
{
    *reader = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    *reader = jfr_reader_new(NULL, 0);
    int error = *reader ? load(*reader, fd) : -ENOMEM;
    close(fd);
    if (error) {
        jfr_reader_free(*reader);
        *reader = NULL;
    }
    return error;
}

void jfr_reader_use_catalog(struct jfr_reader *reader, const struct event_catalog *catalog)
{
    reader->recording.catalog = catalog;
}

void jfr_reader_want_only(struct jfr_reader *reader, enum sample_type type)
{
    reader->recording.unwanted = ~(1U << type);
}

static int fail(struct jfr_reader *reader, int error, const char *failure)
{
    reader->failure = error == -ENOMEM ? "there is not enough memory" : failure;
    return error;
}

static int unwrap(struct jfr_reader *reader, const struct jfr_wrapping *wrapping)
{
    if (!wrapping->unpack)
        return fail(reader, -ENOTSUP, wrapping->refusal);
    struct buffer unpacked = {0};
    int error = wrapping->unpack(reader->data, reader->size, JFR_MAX_UNPACKED, &unpacked);
    buffer_release(&reader->contents);
    reader->contents = unpacked;
    reader->data = unpacked.data;
    reader->size = unpacked.size;
    if (error == -EFBIG)
        return fail(reader, error, wrapping->refusal);
    return error ? fail(reader, error, "its compressed data is damaged or cut short") : 0;
}

static int start(struct jfr_reader *reader)
{
    int error = 0;
    reader->started = true;
    for (int layer = 0; layer < MAX_LAYERS && !error; layer++) {
        const struct jfr_wrapping *wrapping = jfr_wrapping_of(reader->data, reader->size);
        error = wrapping ? unwrap(reader, wrapping) : 0;
    }
    if (error)
        reader->size = 0;
    return error || reader->size ? error : fail(reader, -EBADMSG, "the file is empty");
}

/* Without this, the pages of a large file would stay in our resident set to the end. */
static void drop_pages_read(const struct jfr_reader *reader)
{
    if (reader->data == reader->mapping)
        madvise(reader->mapping, reader->offset, MADV_DONTNEED);
}

int jfr_reader_next(struct jfr_reader *reader, struct window **window)
{
    *window = NULL;
    int result = reader->started ? 0 : start(reader);
    while (result == 0 && reader->offset < reader->size) {
        struct window *next = window_new();
        struct jfr_chunk chunk;
        result = jfr_chunk_open(&chunk, reader->data + reader->offset, reader->size - reader->offset);
        if (!result)
            result = next ? jfr_read_events(&chunk, &reader->recording, next) : -ENOMEM;
        if (result < 0)
            fail(reader, result, chunk.failure);
        reader->offset = chunk.size ? reader->offset + chunk.size : reader->size;
        jfr_chunk_close(&chunk);
        drop_pages_read(reader);
        if (result == 1)
            *window = next;
        else
            window_free(next);
    }
    return result;
}

enum jfr_origin jfr_reader_origin(const struct jfr_reader *reader)
{
    return reader->recording.origin;
}

double jfr_reader_progress(const struct jfr_reader *reader)
{
    return reader->size ? (double)reader->offset / (double)reader->size : 1;
}

const char *jfr_reader_failure(const struct jfr_reader *reader)
{
    return reader->failure;
}

int jfr_read(const void *data, size_t size, struct window **window)
{
    *window = NULL;
    struct jfr_reader *reader = jfr_reader_new(data, size);
    int result = reader ? jfr_reader_next(reader, window) : -ENOMEM;
    jfr_reader_free(reader);
    if (result < 0)
        return result;
    return result ? 0 : -EBADMSG;
}
