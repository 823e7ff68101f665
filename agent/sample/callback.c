#include "agent/sample/callback.h"

#include <string.h>

#include "agent/jvm/jni_job.h"
#include "agent/sample/link.h"
#include "agent/walk/intern.h"
#include "agent/walk/walk.h"
#include "ring/names.h"

/* "Ljava/lang/String;" is known inside the JVM as java/lang/String; an array's signature is its name. */
static struct symbol name_in(const char *signature)
{
    const uint32_t length = (uint32_t)strlen(signature);

    if (signature[0] == 'L' && length > 2)
        return (struct symbol){(uintptr_t)signature + 1, length - 2};
    return (struct symbol){(uintptr_t)signature, length};
}

static bool is_stub(const struct scratch *scratch, uint32_t word)
{
    const uint8_t *names = (const uint8_t *)ring_generation(ring_file, scratch->generation);

    return (word & RING_WORD_TAG) == RING_WORD_NAME &&
           ((const struct ring_name *)(names + word))->detail == RING_FRAME_STUB;
}

/* Compiled code enters the JVM through a stub, but the site is the method that called it. */
static void drop_leaf_stub(struct scratch *scratch)
{
    if (scratch->word_count < 2 || !is_stub(scratch, scratch->words[0]))
        return;
    memmove(scratch->words, scratch->words + 1, --scratch->word_count * sizeof(scratch->words[0]));
    scratch->depth--;
    scratch->marked_at -= scratch->marked_at != 0;
}

bool callback_thread_is_agents(const struct thread *thread)
{
    const size_t length = sizeof(JNI_JOB_THREAD_NAME) - 1;

    return thread && thread->name_length == length && memcmp(thread->name, JNI_JOB_THREAD_NAME, length) == 0;
}

struct scratch *callback_capture(jvmtiEnv *jvmti, const struct thread *thread, jclass class, struct sample *sample)
{
    char *signature = NULL;
    const bool named = (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) == JVMTI_ERROR_NONE;
    struct scratch *scratch = scratch_claim();

    if (scratch) {
        sample->subject = named ? intern_text(scratch, name_in(signature)) : 0;
        if (callback_thread_is_agents(thread))
            scratch_mark(scratch, RING_MARK_OWN_WORK);
        else
            (void)walk_java_frames(scratch, thread ? atomic_load(&thread->java_thread) : 0);
        drop_leaf_stub(scratch);
        link_capture(scratch, thread);
    }
    /* This one does not enter the JVM. */
    if (named)
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return scratch;
}
