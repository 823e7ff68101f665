#include "agent/sources/probe/java/classfile/rewrite.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/sources/probe/java/classfile/annotation.h"
#include "agent/sources/probe/java/classfile/code.h"

enum {
    VERSIONS_END = 8,
    NEW_CONSTANTS_SIZE = 32, /* without the two names */
};

struct job {
    const struct rewrite *rewrite;
    struct pool pool;
    struct reader in;
    struct writer out;
    uint32_t callee;
    enum verdict verdict;
};

struct attribute {
    uint32_t name;
    struct reader content;
};

static struct attribute read_attribute(struct reader *in)
{
    const uint32_t name = read_number(in, 2);

    return (struct attribute){name, read_part(in, read_number(in, 4))};
}

static void skip_attributes(struct reader *in)
{
    for (uint32_t count = read_number(in, 2); count && !in->failed; count--)
        (void)read_attribute(in);
}

static void skip_members(struct reader *in)
{
    for (uint32_t count = read_number(in, 2); count && !in->failed; count--) {
        (void)read_part(in, 6);
        skip_attributes(in);
    }
}

/* JDK 8 has no such mark. */
static bool marks_an_intrinsic(const struct pool *pool, struct reader annotations)
{
    for (uint32_t count = read_number(&annotations, 2); count && !annotations.failed; count--) {
        const struct reader type = pool_text(pool, annotation_read(&annotations));

        if (reads_as(type, "Ljdk/internal/vm/annotation/IntrinsicCandidate;") ||
            reads_as(type, "Ljdk/internal/HotSpotIntrinsicCandidate;"))
            return true;
    }
    return false;
}

static bool is_named(const struct rewrite *rewrite, struct reader name, struct reader descriptor)
{
    return reads_as(name, rewrite->method) &&
           reads_as(read_part(&descriptor, strlen(rewrite->descriptor)), rewrite->descriptor);
}

/* Reads a method_info to its end. */
static enum verdict judge(const struct job *job, struct reader *in)
{
    struct method_facts facts = {.modifiers = read_number(in, 2)};
    const struct reader name = pool_text(&job->pool, read_number(in, 2));
    const struct reader descriptor = pool_text(&job->pool, read_number(in, 2));
    uint32_t bodies = 0;
    enum verdict verdict;

    for (uint32_t count = read_number(in, 2); count && !in->failed; count--) {
        const struct attribute attribute = read_attribute(in);
        const struct reader kind = pool_text(&job->pool, attribute.name);

        if (reads_as(kind, "Code")) {
            facts.code_size = code_size(attribute.content);
            bodies++;
        } else if (reads_as(kind, "RuntimeVisibleAnnotations")) {
            facts.is_intrinsic |= marks_an_intrinsic(&job->pool, attribute.content);
        }
    }
    if (in->failed || name.failed || descriptor.failed)
        return VERDICT_MALFORMED;
    if (job->rewrite->method && !is_named(job->rewrite, name, descriptor))
        return VERDICT_ABSENT;
    facts.is_finalizer = reads_as(name, "finalize") && reads_as(descriptor, "()V");
    verdict = verdict_of(facts);
    if (verdict == VERDICT_FINE)
        return bodies == 1 ? verdict : VERDICT_MALFORMED;
    return job->rewrite->method ? verdict : VERDICT_ABSENT;
}

static bool write_probed_method(struct job *job, struct reader method)
{
    struct writer *out = &job->out;

    copy_bytes(&method, out, 6);
    for (uint32_t count = copy_number(&method, out, 2); count; count--) {
        const struct attribute attribute = read_attribute(&method);
        size_t length;

        write_number(out, 2, attribute.name);
        length = write_later(out, 4);
        if (!reads_as(pool_text(&job->pool, attribute.name), "Code"))
            write_bytes(out, attribute.content.next, attribute.content.left);
        else if (!code_write_with_entry(attribute.content, &job->pool, job->callee, out))
            return false;
        write_length(out, length);
    }
    return true;
}

static void write_methods(struct job *job)
{
    for (uint32_t count = copy_number(&job->in, &job->out, 2); count && !job->in.failed; count--) {
        struct reader after = job->in;
        const enum verdict verdict = judge(job, &after);
        const struct reader method = read_part(&job->in, job->in.left - after.left);

        job->verdict = verdict_join(job->verdict, verdict);
        if (verdict != VERDICT_FINE)
            write_bytes(&job->out, method.next, method.left);
        else if (!write_probed_method(job, method))
            job->verdict = VERDICT_MALFORMED;
    }
}

/* New constants go at the end, so that every index stays as it is. */
static void write_pool(struct job *job, const uint8_t *class)
{
    struct pool_writer pool = {&job->out, job->pool.count};
    size_t count;

    write_bytes(&job->out, class, VERSIONS_END);
    count = write_later(&job->out, 2);
    write_bytes(&job->out, job->pool.entries.next, job->pool.entries.left);
    job->callee =
        pool_add_method(&pool, pool_add_class(&pool, job->rewrite->callee_class), job->rewrite->callee, "()V");
    write_at(&job->out, count, 2, pool.count);
}

static enum verdict write_class(struct job *job, struct class_bytes class)
{
    struct reader methods = job->in;
    struct reader rest;

    (void)read_part(&methods, 6);
    (void)read_part(&methods, 2 * (size_t)read_number(&methods, 2));
    skip_members(&methods);
    rest = methods;
    skip_members(&rest);
    skip_attributes(&rest);
    if (rest.failed || rest.left)
        return VERDICT_MALFORMED;
    if (job->pool.count > VERDICT_MOST_CONSTANTS)
        return VERDICT_POOL_FULL;
    rest = methods;
    job->out.capacity = class.size + NEW_CONSTANTS_SIZE + strlen(job->rewrite->callee_class) +
                        strlen(job->rewrite->callee) + (size_t)read_number(&rest, 2) * CODE_MOST_GROWTH;
    job->out.start = malloc(job->out.capacity);
    if (!job->out.start)
        return VERDICT_NO_MEMORY;
    write_pool(job, class.data);
    copy_bytes(&job->in, &job->out, job->in.left - methods.left);
    write_methods(job);
    copy_bytes(&job->in, &job->out, job->in.left);
    return job->in.failed || job->out.failed ? VERDICT_MALFORMED : job->verdict;
}

enum verdict class_rewrite(struct class_bytes class, const struct rewrite *rewrite, struct class_bytes *result)
{
    struct job job = {.rewrite = rewrite, .in = {class.data, class.size, false}, .verdict = VERDICT_ABSENT};
    const int err = pool_read(&job.pool, &job.in);
    enum verdict verdict = err == -ENOMEM ? VERDICT_NO_MEMORY : VERDICT_MALFORMED;

    if (!err)
        verdict = write_class(&job, class);
    if (verdict == VERDICT_FINE)
        *result = (struct class_bytes){job.out.start, job.out.size};
    else
        free(job.out.start);
    pool_release(&job.pool);
    return verdict;
}

bool class_file_name(struct class_bytes class, char *out, size_t size)
{
    struct reader in = {class.data, class.size, false};
    struct reader name = {.failed = true};
    struct pool pool;

    if (pool_read(&pool, &in) == 0) {
        (void)read_part(&in, 2);
        name = pool_class_name(&pool, read_number(&in, 2));
    }
    pool_release(&pool);
    if (name.failed || name.left >= size)
        return false;
    memcpy(out, name.next, name.left);
    out[name.left] = '\0';
    return true;
}
