/*
 * Nothing stops an unmounted thread from running, or a collector from moving it, while it is read, and it has no clock
 * that would tell. So it is read twice, each time by its path from a root, and counts only if its state, its frames,
 * the raw words of the innermost ones and its span were the same both times.
 */
#include "agent/sources/wall/glimpse.h"

#include "agent/base/mix.h"
#include "agent/base/say.h"
#include "agent/jvm/heap/containers.h"
#include "agent/jvm/jni_job.h"
#include "agent/sample/link.h"
#include "agent/walk/unmounted.h"

enum {
    MOST_READINGS = 4,
};

static _Atomic enum glimpse_readiness readiness;

static bool learn_with(JNIEnv *jni, bool (*learn)(const struct reflection *))
{
    struct reflection with;

    if (!reflection_open(&with, jni))
        return false;

    const bool known = learn(&with);

    reflection_close(&with);
    return known;
}

static void learn_layouts(JNIEnv *jni)
{
    const bool known =
        learn_with(jni, unmounted_learn) && learn_with(jni, key_set_learn) && learn_with(jni, containers_learn);

    atomic_store(&readiness, known ? GLIMPSE_READY : GLIMPSE_IMPOSSIBLE);
    if (!known)
        say("waiting virtual threads are not sampled: this JVM lists them in an unknown way; try a newer ringprof");
}

enum glimpse_readiness glimpse_prepare(void)
{
    static struct jni_job job = {.run = learn_layouts};

    if (readiness == GLIMPSE_UNASKED && virtual_threads_are_used()) {
        readiness = GLIMPSE_ASKED;
        jni_job_post(&job);
    }
    return readiness;
}

static bool is_same(const struct unmounted *a, const struct unmounted *b)
{
    return a->id == b->id && a->state == b->state && a->chunk == b->chunk && a->blocker_class == b->blocker_class;
}

/* Return: a digest of all that was read, or 0 if it cannot be trusted. */
static uint64_t read_once(struct scratch *scratch, const struct path *path, struct unmounted *thread)
{
    const uint64_t id = thread->id;
    struct unmounted before, after;
    uint32_t collections;
    uint64_t digest = 1;

    scratch_clear_stack(scratch);
    if (!heap_begin(&collections))
        return 0;

    const uintptr_t object = path_follow(path);

    if (!unmounted_read(object, &before) || before.id != id || before.state == UNMOUNTED_NOT)
        return 0;
    if (before.state == UNMOUNTED_NEW)
        scratch_mark(scratch, RING_MARK_NO_JAVA_FRAMES);
    else
        digest = walk_unmounted(scratch, before.chunk, before.state >= UNMOUNTED_UNBLOCKED);
    link_capture_unmounted(scratch, object);
    if (!digest || !unmounted_read(object, &after) || !is_same(&before, &after) || path_follow(path) != object ||
        !heap_unmoved(collections))
        return 0;
    *thread = before;
    digest = mix(mix(digest, before.state), before.blocker_class);
    for (size_t i = 0; scratch->linked && i < sizeof(scratch->link); i++)
        digest = mix(digest, ((const uint8_t *)&scratch->link)[i]);
    return digest;
}

uint64_t glimpse_read(struct scratch *scratch, const struct path *path, struct unmounted *thread)
{
    uint64_t last = 0;

    for (int i = 0; i < MOST_READINGS; i++) {
        const uint64_t digest = read_once(scratch, path, thread);

        if (digest && digest == last)
            return digest;
        last = digest;
    }
    return 0;
}

/* A thread that has been woken waits until it has a carrier. */
bool glimpse_awaits(const struct path *path, uint64_t id, struct lock *lock)
{
    struct unmounted thread;
    uint32_t collections;

    if (!locks_are_understood() || !heap_begin(&collections))
        return false;

    const uintptr_t object = path_follow(path);

    if (!unmounted_read(object, &thread) || thread.id != id)
        return false;
    if (thread.state == UNMOUNTED_BLOCKED || thread.state == UNMOUNTED_UNBLOCKED)
        return lock_blocking(object, lock) && heap_unmoved(collections);
    return (thread.state == UNMOUNTED_PARKED || thread.state == UNMOUNTED_READY) && lock_parked_for(object, lock) &&
           heap_unmoved(collections);
}
