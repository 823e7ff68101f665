#include "agent/sample/callback.h"

#include <string.h>

#include "agent/jvm/jni_job.h"
#include "agent/sample/link.h"
#include "agent/walk/intern.h"
#include "agent/walk/walk.h"

/* "Ljava/lang/String;" is known inside the JVM as java/lang/String; an array's signature is its name. */
static struct symbol name_in(const char *signature)
{
    const uint32_t length = (uint32_t)strlen(signature);

    if (signature[0] == 'L' && length > 2)
        return (struct symbol){(uintptr_t)signature + 1, length - 2};
    return (struct symbol){(uintptr_t)signature, length};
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
        /* Compiled code enters the JVM through a stub, but the site is the method that called it. */
        if (scratch->word_count > 1 && scratch_leaf(scratch) && scratch_leaf(scratch)->name.detail == RING_FRAME_STUB)
            scratch_drop_leaf(scratch);
        link_capture(scratch, thread);
    }
    /* This one does not enter the JVM. */
    if (named)
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return scratch;
}
