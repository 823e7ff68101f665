/* Reads a text file as any editor may have saved it. iconv is no option: it loads modules into the JVM. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utf8.h"
#include "conf/loader.h"

enum {
    FILE_MAX = 256 * 1024,
    /* The wrong file, such as a log, must not slow the start of a JVM. */
    ERRORS_MAX = 100,
};

static int read_content(int fd, struct conf_content *content)
{
    content->bytes = malloc(FILE_MAX + 1);
    if (!content->bytes)
        return -ENOMEM;
    while (content->length <= FILE_MAX) {
        ssize_t count = read(fd, content->bytes + content->length, FILE_MAX + 1 - content->length);

        if (count == 0)
            return 0;
        if (count > 0)
            content->length += (size_t)count;
        else if (errno != EINTR)
            return -errno;
    }
    return -EFBIG;
}

/* Only a regular file: a pipe would stall the JVM, or give up text that was meant for another reader. */
int conf_read_content(const char *path, struct conf_content *content)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ESPIPE;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -errno;
    int error = read_content(fd, content);
    close(fd);
    return error;
}

static uint32_t unit_at(const uint8_t *bytes, bool big_endian)
{
    return (uint32_t)(big_endian ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0]);
}

/* UTF-16 shows by its byte-order mark, or by the NUL in its first character. */
static int convert_utf16(struct conf_content *content)
{
    const uint8_t *bytes = (const uint8_t *)content->bytes;

    if (content->length < 2)
        return 0;
    bool big_endian = bytes[0] == 0 || unit_at(bytes, true) == 0xfeff;
    if (!big_endian && bytes[1] != 0 && unit_at(bytes, false) != 0xfeff)
        return 0;

    char *converted = malloc(2 * content->length);
    if (!converted)
        return -ENOMEM;
    struct textbuf out = textbuf_in(converted, 2 * content->length);
    for (size_t i = 0; i + 2 <= content->length; i += 2) {
        uint32_t code = unit_at(bytes + i, big_endian);
        uint32_t next = i + 4 <= content->length ? unit_at(bytes + i + 2, big_endian) : 0;

        if (utf16_is_high(code) && utf16_is_low(next)) {
            code = utf16_join(code, next);
            i += 2;
        }
        textbuf_add_code_point(&out, code);
    }
    free(content->bytes);
    *content = (struct conf_content){converted, out.length};
    return 0;
}

/* Text copied from a web page has no-break spaces, which would silently make a name another. */
static void replace_no_break_spaces(struct conf_content *content)
{
    struct slice rest = {content->bytes, content->length};

    for (content->length = 0; rest.length > 0; content->length++) {
        if (slice_take_prefix(&rest, "\u00a0")) {
            content->bytes[content->length] = ' ';
        } else {
            content->bytes[content->length] = rest.at[0];
            rest = slice_after(rest, 1);
        }
    }
}

static void report_unreadable(struct conf_loader *loader, int error)
{
    if (error == -EFBIG)
        conf_error(loader, "the file is ignored: it is over the limit of %dKiB; shorten it", FILE_MAX / 1024);
    else if (error == -ESPIPE)
        conf_error(loader, "this is not a regular file, and is ignored; name the file itself");
    else if (error == -EILSEQ)
        conf_error(loader, "the file is ignored: it is not text; save it as UTF-8");
    else
        conf_error(loader, "cannot read the file: %s; check its path and permissions", strerror(-error));
}

void conf_visit_lines(struct conf_loader *loader, const char *path, bool may_be_missing,
                      void (*visit)(struct conf_loader *loader, struct slice line, void *context), void *context)
{
    struct conf_content content = {0};

    if (strcmp(path, "/dev/null") == 0)
        return;
    loader->where = path;
    loader->line = 0;

    int error = conf_read_content(path, &content);
    if (!error)
        error = convert_utf16(&content);
    if (!error && content.length > 0 && memchr(content.bytes, '\0', content.length))
        error = -EILSEQ;
    if (error && !(may_be_missing && (error == -ENOENT || error == -ENOTDIR)))
        report_unreadable(loader, error);
    if (!error)
        replace_no_break_spaces(&content);

    for (struct slice rest = {content.bytes, error ? 0 : content.length}; rest.length > 0;) {
        struct slice line = {rest.at, slice_find(rest, "\r\n")};

        rest = slice_after(rest, line.length);
        if (!slice_take_prefix(&rest, "\r\n"))
            rest = slice_after(rest, 1);
        line = slice_trim(line);
        loader->line++;
        if (line.length == 0 || line.at[0] == '#' || line.at[0] == ';')
            continue;
        if (loader->errors >= ERRORS_MAX) {
            conf_error(loader, "the rest is ignored after %d faults; check that this is the right file", ERRORS_MAX);
            break;
        }
        visit(loader, line, context);
    }
    loader->line = 0;
    free(content.bytes);
}
