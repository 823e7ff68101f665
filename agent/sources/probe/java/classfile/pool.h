/* A class file's constant pool (JVMS 4.4). */
#pragma once

#include "agent/sources/probe/java/classfile/bytes.h"

#define CLASS_FILE_MAGIC 0xcafebabeU

struct pool {
    struct reader entries;
    uint32_t count;    /* one more than the last index */
    uint32_t *offsets; /* of each entry's content, after its tag; 0 for an index that has none */
};

/*
 * pool_read() - read a class file from its start to the end of its pool. Call pool_release() whatever the result.
 * Return: 0, -EPROTO or -ENOMEM.
 */
int pool_read(struct pool *pool, struct reader *in);
void pool_release(struct pool *pool);

/* Each gives a failed reader if the index has no such constant. */
struct reader pool_text(const struct pool *pool, uint32_t index);
struct reader pool_class_name(const struct pool *pool, uint32_t index);

/* Appends constants to a pool that is being written. Each function returns the new one's index. */
struct pool_writer {
    struct writer *out;
    uint32_t count;
};

uint32_t pool_add_text(struct pool_writer *pool, const char *text);
uint32_t pool_add_long(struct pool_writer *pool, uint64_t value);
uint32_t pool_add_class(struct pool_writer *pool, const char *name);
uint32_t pool_add_field(struct pool_writer *pool, uint32_t class, const char *name, const char *descriptor);
uint32_t pool_add_method(struct pool_writer *pool, uint32_t class, const char *name, const char *descriptor);
