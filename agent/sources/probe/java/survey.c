#include "agent/sources/probe/java/survey.h"

#include <string.h>

#include "agent/jvm/flags.h"
#include "agent/jvm/jni_job.h"
#include "base/clock.h"

/* An answer that waits this long was for a command that has gone. */
#define STALE_NS (2 * NS_PER_S)

struct finding {
    const struct conf_probe *spec;
    enum verdict verdict;
    bool loaded, possible;
};

static void judge_method(const struct loaded_method *method, void *context)
{
    struct finding *finding = context;

    if (strcmp(method->name, finding->spec->symbol) == 0 &&
        symbol_starts_with(method->descriptor, finding->spec->descriptor))
        finding->verdict = verdict_join(finding->verdict, method->verdict);
}

enum verdict survey_class(JNIEnv *jni, const struct conf_probe *spec, const struct loaded_class *class)
{
    struct finding finding = {.spec = spec, .verdict = VERDICT_ABSENT};

    class_each_method(jni, class, judge_method, &finding);
    return finding.verdict;
}

static void judge_class(JNIEnv *jni, const struct loaded_class *class, void *context)
{
    struct finding *finding = context;
    const enum verdict verdict = survey_class(jni, finding->spec, class);

    finding->loaded = true;
    finding->possible |= verdict == VERDICT_FINE;
    finding->verdict = verdict_join(finding->verdict, verdict);
}

static bool is_training_cache(void)
{
    const char *const *configuration = flag_address("AOTConfiguration");

    return configuration && *configuration;
}

static bool is_core_class(const char *name)
{
    const struct slice package = {name, strcspn(name, "./")};

    return slice_is(package, "java") || slice_is(package, "jdk") || slice_is(package, "sun");
}

struct survey survey_take(JNIEnv *jni, const struct conf_probe *spec)
{
    struct finding finding = {.spec = spec, .verdict = VERDICT_ABSENT};

    /* Profiles name a lambda's class so, but no class of just that name will ever be loaded. */
    if (strstr(spec->scope, "$$Lambda"))
        return (struct survey){RING_PROBE_REFUSED, verdict_reason(VERDICT_HIDDEN)};
    /* The JVM leaves a changed class out of the cache, and crashes as it assembles one without the likes of String. */
    if (is_training_cache() && is_core_class(spec->scope))
        return (struct survey){RING_PROBE_REFUSED, "this JVM is training an AOT cache, which needs the JDK's classes "
                                                   "unchanged; probe a caller, or a run that uses the cache"};
    if (!classes_start(jni) || !classes_each(jni, spec->scope, judge_class, &finding))
        return (struct survey){RING_PROBE_REFUSED, CLASSES_UNKNOWN};
    if (!finding.loaded)
        return (struct survey){RING_PROBE_WAITING, SURVEY_WAITING};
    if (!finding.possible)
        return (struct survey){RING_PROBE_REFUSED, verdict_reason(finding.verdict)};
    return (struct survey){RING_PROBE_ACTIVE, ""};
}

/* While `under_way` it is the job's, and otherwise the agent's thread's. */
static struct {
    _Atomic bool under_way;
    struct conf_probe spec;
    struct survey result;
    uint64_t ended;
} trial;

static void run_trial(JNIEnv *jni)
{
    trial.result = survey_take(jni, &trial.spec);
    trial.ended = ring_now();
    atomic_store(&trial.under_way, false);
}

enum ring_probe_state survey_try(const struct conf_probe *spec, struct textbuf *why)
{
    static struct jni_job job = {.run = run_trial};

    if (atomic_load(&trial.under_way))
        return RING_PROBE_ARMING;
    if (strcmp(trial.spec.name, spec->name) == 0 && ring_now() - trial.ended < STALE_NS) {
        trial.spec.name[0] = '\0';
        textbuf_add(why, slice_of(trial.result.why));
        return trial.result.state;
    }
    trial.spec = *spec;
    atomic_store(&trial.under_way, true);
    jni_job_post(&job);
    return RING_PROBE_ARMING;
}
