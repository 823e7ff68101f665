#include "lib/formats/collapsed.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/file.h"
#include "lib/util/text.h"
#include "lib/window/names.h"
#include "lib/window/totals.h"

enum {
    WRITE_SIZE = 256 * 1024,
};

struct namer {
    struct collapsed *collapsed;
    const struct window *window;
    uint32_t *by_method; /* name ids; 0 until needed */
    struct buffer raw, safe;
};

void collapsed_release(struct collapsed *collapsed)
{
    intern_release(&collapsed->names);
    intern_release(&collapsed->stacks);
    free(collapsed->values.items);
    *collapsed = (struct collapsed){0};
}

/* Takes the name in `raw`. The format has no escapes, so a name loses whatever would end a frame or a line. */
static uint32_t take_name(struct namer *namer)
{
    struct buffer *safe = &namer->safe;
    safe->size = 0;
    text_append_printable(safe, buffer_text(&namer->raw));
    namer->raw.size = 0;
    for (size_t i = 0; i < safe->size; i++) {
        if (safe->data[i] == ';')
            safe->data[i] = ':';
    }
    return intern_add(&namer->collapsed->names, safe->data, safe->size);
}

static uint32_t name_of_method(struct namer *namer, uint32_t method)
{
    if (!namer->by_method[method]) {
        names_append_method(&namer->raw, namer->window, method);
        namer->by_method[method] = take_name(namer);
    }
    return namer->by_method[method];
}

static int add_total(struct namer *namer, const struct window_sample *total)
{
    struct window_stack stack = window_stack(namer->window, total->stack);
    uint32_t names[WINDOW_MAX_DEPTH + 1];
    size_t depth = 0;
    for (size_t i = stack.depth; i > 0; i--)
        names[depth++] = name_of_method(namer, window_frame(namer->window, stack.frames[i - 1])->method);
    if (!depth)
        names[depth++] = name_of_method(namer, 0);
    if (total->subject && total->type != SAMPLE_PROBE) {
        names_append_class(&namer->raw, window_string(namer->window, total->subject));
        names[depth++] = take_name(namer);
    }

    struct collapsed *collapsed = namer->collapsed;
    uint32_t id = intern_add(&collapsed->stacks, names, depth * sizeof(*names));
    if (!id || (id > collapsed->values.count && !array_push(&collapsed->values)))
        return -ENOMEM;
    collapsed->values.items[id - 1] = window_sum(collapsed->values.items[id - 1], total->value);
    return 0;
}

int collapsed_add(struct collapsed *collapsed, const struct window *window)
{
    struct namer namer = {.collapsed = collapsed, .window = window};
    namer.by_method = calloc((size_t)window->methods.count + 1, sizeof(uint32_t));
    window_samples totals = {0};
    int error = namer.by_method ? window_totals(window, 0, &totals) : -ENOMEM;
    for (size_t i = 0; i < totals.count && !error; i++)
        error = add_total(&namer, &totals.items[i]);
    if (namer.raw.failed || namer.safe.failed || collapsed->names.failed)
        error = -ENOMEM;
    free(totals.items);
    free(namer.by_method);
    buffer_release(&namer.raw);
    buffer_release(&namer.safe);
    return error;
}

size_t collapsed_memory(const struct collapsed *collapsed)
{
    return collapsed->names.memory + collapsed->stacks.memory;
}

struct line {
    const struct intern *names;
    const uint32_t *frames;
    size_t depth;
    int64_t value;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    for (size_t i = 0; i < a->depth && i < b->depth; i++) {
        if (a->frames[i] != b->frames[i])
            return strcmp(intern_key(a->names, a->frames[i]), intern_key(b->names, b->frames[i]));
    }
    return COMPARE(a->depth, b->depth);
}

static void append_line(struct buffer *out, const struct line *line)
{
    for (size_t i = 0; i < line->depth; i++) {
        buffer_append(out, intern_key(line->names, line->frames[i]), intern_key_size(line->names, line->frames[i]));
        buffer_append_byte(out, i + 1 < line->depth ? ';' : ' ');
    }
    buffer_printf(out, "%" PRId64 "\n", line->value);
}

int collapsed_write(struct collapsed *collapsed, int fd)
{
    size_t count = collapsed->values.count;
    struct line *lines = calloc(count + 1, sizeof(*lines));
    if (!lines)
        return -ENOMEM;
    for (uint32_t id = 1; id <= count; id++)
        lines[id - 1] =
            (struct line){&collapsed->names, intern_key(&collapsed->stacks, id),
                          intern_key_size(&collapsed->stacks, id) / sizeof(uint32_t), collapsed->values.items[id - 1]};
    qsort(lines, count, sizeof(*lines), compare_lines);

    struct buffer text = {0};
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        append_line(&text, &lines[i]);
        if (text.size >= WRITE_SIZE || i + 1 == count) {
            error = text.failed ? -ENOMEM : file_write_all(fd, text.data, text.size);
            text.size = 0;
        }
    }
    buffer_release(&text);
    free(lines);
    collapsed_release(collapsed);
    return error;
}
