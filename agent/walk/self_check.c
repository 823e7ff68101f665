#include "agent/walk/self_check.h"

#include <string.h>

#include "agent/jvm/flags.h"
#include "agent/jvm/threads/java.h"
#include "agent/walk/frames.h"
#include "agent/walk/walk.h"
#include "base/clock.h"
#include "ring/names.h"

enum {
    /* Attempts are counted rather than timed, so that a starved JVM is not refused. */
    ATTEMPTS = 1000,
    LATER_ATTEMPTS = 60,
    LATER_FAILURES = 3,
    PAUSE_NS = 250 * 1000,
    FRAMES_COMPARED = 16,
    MOST_BARE = 4, /* a tiny method may have no debug point */
    NMETHODS_CHECKED = 32,
};

static const char not_decoded[] = "compiled methods could not be decoded";
static uint32_t attempts_left;

static void pause_briefly(void)
{
    const struct timespec pause = timespec_from_ns(PAUSE_NS);

    nanosleep(&pause, NULL);
}

static bool frame_matches(jvmtiEnv *jvmti, const struct scratch *scratch, const struct ring_name_frame *frame,
                          const jvmtiFrameInfo *expected)
{
    const struct ring_name_method *method = scratch_name(scratch, frame->method);
    char *name;
    bool same;

    if ((*jvmti)->GetMethodName(jvmti, expected->method, &name, NULL, NULL) != JVMTI_ERROR_NONE)
        return false;
    same = strlen(name) == method->name_length && memcmp(name, method->text, method->name_length) == 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    return same && frame->bci == (uint16_t)expected->location;
}

/* Whether our walk of a waiting thread gives the methods and bytecode indexes that the JVM's own does. */
static bool stack_matches(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, struct scratch *scratch)
{
    jvmtiFrameInfo expected[FRAMES_COMPARED];
    jint count;
    jint matched = 0;

    scratch_clear_stack(scratch);
    (void)walk_java_frames(scratch, java_thread_of(jni, thread));
    /* Ours comes first, since on JDK 8 and 11 each of the JVM's takes a safepoint. */
    if (scratch->marked_at || scratch->depth > FRAMES_COMPARED ||
        (*jvmti)->GetStackTrace(jvmti, thread, 0, FRAMES_COMPARED, expected, &count) != JVMTI_ERROR_NONE || count < 2)
        return false;
    for (uint32_t i = 0; i < scratch->word_count; i++) {
        if ((scratch->words[i] & RING_WORD_TAG) != RING_WORD_NAME)
            return false;
        for (ring_ref ref = scratch->words[i]; ref; matched++) {
            const struct ring_name_frame *frame = scratch_name(scratch, ref);

            if (matched == count || !frame_matches(jvmti, scratch, frame, &expected[matched]))
                return false;
            ref = frame->inlined_into;
        }
    }
    return matched == count;
}

/* Every JVM has threads that wait with a few Java frames, such as the reference handler, soon after its start. */
static bool some_stack_matches(jvmtiEnv *jvmti, JNIEnv *jni, struct scratch *scratch)
{
    bool matches = false;
    jthread *threads;
    jint count;

    if ((*jvmti)->GetAllThreads(jvmti, &count, &threads) != JVMTI_ERROR_NONE)
        return false;
    for (jint i = 0; i < count; i++) {
        matches = matches || stack_matches(jvmti, jni, threads[i], scratch);
        (*jni)->DeleteLocalRef(jni, threads[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    return matches;
}

static bool debug_points_decode(const struct blob *blob, struct scratch *scratch, uint32_t *decoded)
{
    for (struct debug_point point = nmethod_debug_point(blob, blob->code); point.scope;
         point = nmethod_debug_point(blob, point.pc + 1)) {
        const uint32_t depth = nmethod_scopes(blob, point, scratch->scopes, SCRATCH_SCOPES);

        if (depth == 0 || point.pc > blob->end || blob->frame_size % (2 * WORD) || *decoded > UINT16_MAX)
            return *decoded > UINT16_MAX;
        for (uint32_t i = 0; i < depth; i++) {
            struct method_names names;
            struct method method;

            if (!method_read(scratch->scopes[i].method, &method) || !method_names(&method, &names) ||
                scratch->scopes[i].bci > (int32_t)method.code_size)
                return false;
        }
        (*decoded)++;
    }
    return true;
}

enum finding {
    FOUND_NOTHING,
    FOUND_WRONG,
    FOUND_RIGHT,
};

/* Most compiled methods must decode. One that is being installed or dropped just now may not. */
static enum finding try_compiled_code(struct scratch *scratch)
{
    struct blob blob = {0};
    uint32_t good = 0;
    uint32_t bad = 0;
    uint32_t bare = 0;

    while (good + bad < NMETHODS_CHECKED && code_next(&blob)) {
        uint32_t decoded = 0;

        if (!blob.is_nmethod || symbol_starts_with((struct symbol){blob.name, UINT32_MAX}, "native"))
            continue;
        if (!debug_points_decode(&blob, scratch, &decoded))
            bad++;
        else if (decoded)
            good++;
        else
            bare++;
    }
    if (good > 4 * bad)
        return FOUND_RIGHT;
    return bad || bare > MOST_BARE ? FOUND_WRONG : FOUND_NOTHING;
}

static bool stacks_match(jvmtiEnv *jvmti, JNIEnv *jni, struct scratch *scratch)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (some_stack_matches(jvmti, jni, scratch))
            return true;
        pause_briefly();
    }
    return false;
}

static bool compiled_code_decodes(struct scratch *scratch)
{
    enum finding found = try_compiled_code(scratch);

    for (int attempt = 0; found == FOUND_WRONG && attempt < ATTEMPTS; attempt++) {
        pause_briefly();
        found = try_compiled_code(scratch);
    }
    attempts_left = found == FOUND_NOTHING ? LATER_ATTEMPTS : 0;
    return found != FOUND_WRONG;
}

const char *walk_self_check(jvmtiEnv *jvmti, JNIEnv *jni)
{
    struct scratch *scratch = scratch_claim();
    const char *failure = NULL;

    if (!scratch)
        return "there was no memory for it";
    if (!stacks_match(jvmti, jni, scratch))
        failure = "no stack matched the JVM's own";
    else if (flag_is_on("UseCompiler") && !compiled_code_decodes(scratch))
        failure = not_decoded;
    scratch_release(scratch);
    return failure;
}

const char *walk_self_check_finish(void)
{
    static uint32_t failures;
    struct scratch *scratch = attempts_left ? scratch_claim() : NULL;

    if (!scratch)
        return NULL;

    const enum finding found = try_compiled_code(scratch);

    scratch_release(scratch);
    attempts_left = found == FOUND_RIGHT ? 0 : attempts_left - 1;
    return found == FOUND_WRONG && ++failures == LATER_FAILURES ? not_decoded : NULL;
}
