#include "agent/sources/probe/java/classfile/pool.h"

#include <errno.h>
#include <stdlib.h>

enum tag {
    TAG_UTF8 = 1,
    TAG_INTEGER = 3,
    TAG_FLOAT = 4,
    TAG_LONG = 5,
    TAG_DOUBLE = 6,
    TAG_CLASS = 7,
    TAG_STRING = 8,
    TAG_FIELD = 9,
    TAG_METHOD = 10,
    TAG_INTERFACE_METHOD = 11,
    TAG_NAME_AND_TYPE = 12,
    TAG_METHOD_HANDLE = 15,
    TAG_METHOD_TYPE = 16,
    TAG_DYNAMIC = 17,
    TAG_INVOKE_DYNAMIC = 18,
    TAG_MODULE = 19,
    TAG_PACKAGE = 20,
    TAG_COUNT,
};

static const uint8_t content_size[TAG_COUNT] = {
    [TAG_INTEGER] = 4,       [TAG_FLOAT] = 4,          [TAG_LONG] = 8,
    [TAG_DOUBLE] = 8,        [TAG_CLASS] = 2,          [TAG_STRING] = 2,
    [TAG_FIELD] = 4,         [TAG_METHOD] = 4,         [TAG_INTERFACE_METHOD] = 4,
    [TAG_NAME_AND_TYPE] = 4, [TAG_METHOD_HANDLE] = 3,  [TAG_METHOD_TYPE] = 2,
    [TAG_DYNAMIC] = 4,       [TAG_INVOKE_DYNAMIC] = 4, [TAG_MODULE] = 2,
    [TAG_PACKAGE] = 2,
};

int pool_read(struct pool *pool, struct reader *in)
{
    const bool is_class_file = in->left <= INT32_MAX && read_number(in, 4) == CLASS_FILE_MAGIC;
    uint32_t index = 1;

    (void)read_part(in, 4);
    *pool = (struct pool){.count = read_number(in, 2)};
    pool->entries = *in;
    if (!is_class_file || !pool->count)
        return -EPROTO;
    pool->offsets = calloc(pool->count, sizeof(*pool->offsets));
    if (!pool->offsets)
        return -ENOMEM;
    while (index < pool->count && !in->failed) {
        const uint32_t tag = read_number(in, 1);

        if (tag != TAG_UTF8 && (tag >= TAG_COUNT || !content_size[tag]))
            return -EPROTO;
        pool->offsets[index] = (uint32_t)(in->next - pool->entries.next);
        (void)read_part(in, tag == TAG_UTF8 ? read_number(in, 2) : content_size[tag]);
        index += tag == TAG_LONG || tag == TAG_DOUBLE ? 2 : 1;
    }
    pool->entries.left -= in->left;
    return in->failed || index != pool->count ? -EPROTO : 0;
}

void pool_release(struct pool *pool)
{
    free(pool->offsets);
    pool->offsets = NULL;
}

static struct reader content(const struct pool *pool, uint32_t index, enum tag tag)
{
    const uint32_t offset = index < pool->count ? pool->offsets[index] : 0;
    struct reader in = pool->entries;

    in.failed = !offset || in.next[offset - 1] != tag;
    (void)read_part(&in, offset);
    return in;
}

struct reader pool_text(const struct pool *pool, uint32_t index)
{
    struct reader in = content(pool, index, TAG_UTF8);

    return read_part(&in, read_number(&in, 2));
}

struct reader pool_class_name(const struct pool *pool, uint32_t index)
{
    struct reader in = content(pool, index, TAG_CLASS);

    return pool_text(pool, read_number(&in, 2));
}

static uint32_t add(struct pool_writer *pool, enum tag tag, size_t width, uint64_t value)
{
    write_number(pool->out, 1, tag);
    write_number(pool->out, width, value);
    return pool->count++;
}

uint32_t pool_add_text(struct pool_writer *pool, const char *text)
{
    const uint32_t index = add(pool, TAG_UTF8, 2, strlen(text));

    write_bytes(pool->out, text, strlen(text));
    return index;
}

uint32_t pool_add_long(struct pool_writer *pool, uint64_t value)
{
    const uint32_t index = add(pool, TAG_LONG, 8, value);

    pool->count++;
    return index;
}

uint32_t pool_add_class(struct pool_writer *pool, const char *name)
{
    return add(pool, TAG_CLASS, 2, pool_add_text(pool, name));
}

static uint32_t add_member(struct pool_writer *pool, enum tag tag, uint32_t class, const char *name,
                           const char *descriptor)
{
    const uint32_t name_index = pool_add_text(pool, name);
    const uint32_t descriptor_index = pool_add_text(pool, descriptor);
    const uint32_t both = add(pool, TAG_NAME_AND_TYPE, 4, name_index << 16 | descriptor_index);

    return add(pool, tag, 4, class << 16 | both);
}

uint32_t pool_add_field(struct pool_writer *pool, uint32_t class, const char *name, const char *descriptor)
{
    return add_member(pool, TAG_FIELD, class, name, descriptor);
}

uint32_t pool_add_method(struct pool_writer *pool, uint32_t class, const char *name, const char *descriptor)
{
    return add_member(pool, TAG_METHOD, class, name, descriptor);
}
