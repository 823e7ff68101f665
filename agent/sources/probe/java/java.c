/*
 * Probes of Java methods.
 *
 * Each probe has a slot, whose number its methods call in the hook's class. The agent's thread says what is wanted, a
 * job brings the loaded classes into line, and classes that are loaded later are rewritten on the way in.
 */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/sources/probe/common/probe.h"
#include "agent/sources/probe/java/hook.h"
#include "agent/sources/probe/java/survey.h"
#include "agent/sources/probe/java/transform.h"
#include "base/clock.h"

/* A class that was half loaded at the first look is in no list yet, and has passed the transformer. */
#define SECOND_LOOK_NS NS_PER_S
/* After a burst of calls, nothing else would bring the period down again. */
#define PACE_NS (50 * NS_PER_MS)

_Static_assert(HOOK_SLOTS >= 2 * CONF_PROBES_MAX, "one set of probes is armed while another is undone");

/* Only the job frees a slot, so it may read `spec` without the lock. So may a transformer that has joined it. */
enum phase {
    PHASE_FREE,
    PHASE_NEW,
    PHASE_LIVE,
    PHASE_RETIRED, /* to be undone */
};

struct slot {
    enum phase phase;
    struct conf_probe spec;
    struct probe *probe; /* while new or live */
    uint64_t armed_at;
    uint64_t look_at;     /* when the loaded classes are to be looked at; SOURCE_IDLE for never */
    uint32_t seen;        /* classes that have been rewritten, or found unfit */
    uint32_t users;       /* transformers at work */
    bool rewritten;       /* there is something to undo */
    enum verdict answer;  /* of the transformer to the job */
    enum verdict setback; /* the gravest verdict on a class that was passed over */
};

/* Guards the slots. Never held across a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot slots[HOOK_SLOTS];
static struct slot *_Atomic looked_at;

static void settle(JNIEnv *jni);
static struct jni_job job = {.run = settle};

static unsigned number_of(const struct slot *slot)
{
    return (unsigned)(slot - slots);
}

/* With the lock held, as are the next three. */
static void retire(struct slot *slot)
{
    if (slot->phase == PHASE_LIVE)
        hook_connect(number_of(slot), NULL);
    slot->phase = PHASE_RETIRED;
    slot->probe = NULL;
}

static void refuse(struct slot *slot, const char *why)
{
    if (!slot->probe)
        return;
    probe_set_state(slot->probe, RING_PROBE_REFUSED, why);
    retire(slot);
    jni_job_post(&job);
}

/* One class that can be probed makes the probe active, whatever its namesakes in other loaders are like. */
static void publish(struct slot *slot)
{
    char remark[RING_PROBE_DETAIL_SIZE] = "";

    if (!slot->probe)
        return;
    if (slot->setback == VERDICT_INTRINSIC || (slot->setback != VERDICT_FINE && !slot->rewritten)) {
        refuse(slot, verdict_reason(slot->setback));
        return;
    }
    if (slot->setback != VERDICT_FINE)
        (void)snprintf(remark, sizeof(remark), "but not in every class loader: %s", verdict_reason(slot->setback));
    probe_set_state(slot->probe, slot->rewritten ? RING_PROBE_ACTIVE : RING_PROBE_WAITING,
                    slot->rewritten ? remark : SURVEY_WAITING);
}

static void note(struct slot *slot, enum verdict verdict)
{
    if (verdict == VERDICT_FINE)
        slot->rewritten = true;
    else
        slot->setback = slot->setback == VERDICT_FINE ? verdict : verdict_join(slot->setback, verdict);
}

/* Return: a bit for each live slot that names the class. Each stays as it is until leave(). */
static uint32_t join(const char *class_name)
{
    uint32_t joined = 0;

    pthread_mutex_lock(&lock);
    for (struct slot *slot = slots; slot < slots + HOOK_SLOTS; slot++) {
        if (slot->phase == PHASE_LIVE && class_is_named(class_name, slot->spec.scope)) {
            joined |= 1U << number_of(slot);
            slot->users++;
        }
    }
    pthread_mutex_unlock(&lock);
    return joined;
}

/* With the lock held. The job publishes what it finds when it has seen every class. */
static void leave(struct slot *slot)
{
    slot->users--;
    if (slot->phase == PHASE_RETIRED)
        jni_job_post(&job);
    else if (slot != atomic_load(&looked_at))
        publish(slot);
}

static enum verdict add_probe(const struct slot *slot, struct class_bytes class, struct class_bytes *result)
{
    char entry[HOOK_ENTRY_NAME_SIZE];

    (void)snprintf(entry, sizeof(entry), HOOK_ENTRY_FORMAT, number_of(slot));
    return class_rewrite(class, &(struct rewrite){slot->spec.symbol, slot->spec.descriptor, HOOK_CLASS, entry}, result);
}

static struct class_bytes transform(JNIEnv *jni, const struct transform_subject *subject)
{
    uint32_t joined = join(subject->name);
    const bool reachable = joined && hook_is_seen_by(jni, subject->loader);
    struct class_bytes latest = {0};

    for (; joined; joined &= joined - 1) {
        struct slot *slot = &slots[__builtin_ctz(joined)];
        const struct class_bytes before = latest;
        const enum verdict verdict =
            reachable ? add_probe(slot, before.data ? before : subject->bytes, &latest) : VERDICT_ISOLATED;

        if (verdict == VERDICT_FINE)
            free((void *)before.data);
        pthread_mutex_lock(&lock);
        slot->seen += subject->cause == TRANSFORM_LOADING;
        /* The JVM may yet turn the result down. */
        if (subject->cause == TRANSFORM_ASKED && slot == atomic_load(&looked_at))
            slot->answer = verdict;
        else
            note(slot, verdict);
        leave(slot);
        pthread_mutex_unlock(&lock);
    }
    return latest;
}

static void prepared(JNIEnv *jni, const struct loaded_class *class, void *context)
{
    (void)context;
    for (uint32_t joined = join(class->name); joined; joined &= joined - 1) {
        struct slot *slot = &slots[__builtin_ctz(joined)];
        const enum verdict verdict = survey_class(jni, &slot->spec, class);

        pthread_mutex_lock(&lock);
        if (verdict == VERDICT_INTRINSIC)
            note(slot, verdict);
        if (!slot->seen)
            slot->look_at = 0;
        leave(slot);
        pthread_mutex_unlock(&lock);
    }
}

static void count_class(JNIEnv *jni, const struct loaded_class *class, void *count)
{
    (void)jni, (void)class;
    ++*(uint32_t *)count;
}

static void probe_class(JNIEnv *jni, const struct loaded_class *class, void *context)
{
    struct slot *slot = context;
    enum verdict verdict = survey_class(jni, &slot->spec, class);

    slot->answer = VERDICT_REJECTED;
    if (verdict == VERDICT_FINE)
        verdict = transform_again(class->class) ? slot->answer : VERDICT_REJECTED;
    pthread_mutex_lock(&lock);
    note(slot, verdict);
    pthread_mutex_unlock(&lock);
}

/* Retransforming is dear, so it is left out while the transformer has seen as many classes as there are. */
static void look_at_classes(JNIEnv *jni, struct slot *slot)
{
    uint32_t loaded = 0;
    bool behind;

    (void)classes_each(jni, slot->spec.scope, count_class, &loaded);
    pthread_mutex_lock(&lock);
    behind = loaded > slot->seen;
    if (behind)
        slot->seen = loaded;
    pthread_mutex_unlock(&lock);
    if (behind)
        (void)classes_each(jni, slot->spec.scope, probe_class, slot);
}

static void restore_class(JNIEnv *jni, const struct loaded_class *class, void *failed)
{
    (void)jni;
    *(bool *)failed |= !class->is_hidden && !transform_again(class->class);
}

static void undo(JNIEnv *jni, const struct slot *slot)
{
    bool failed = false;

    if (!classes_each(jni, slot->spec.scope, restore_class, &failed) || failed)
        say("probe %s is off, but the JVM would not restore its class; what remains costs a few nanoseconds a call",
            slot->spec.name);
}

/* Return: NULL, or why the probe is refused. One that is refused at sight takes nothing from the JVM. */
static const char *prepare(JNIEnv *jni, const struct conf_probe *spec)
{
    static const struct transformer transformer = {transform, prepared};
    const struct survey survey = survey_take(jni, spec);

    if (survey.state == RING_PROBE_REFUSED)
        return survey.why;
    if (!hook_define(jni))
        return "the JVM would not define " HOOK_DOTTED_CLASS ", which probed methods call; try a newer ringprof";
    if (!transform_start(&transformer))
        return "this JVM cannot retransform classes; use one with all of JVMTI";
    return NULL;
}

/* With the lock held, which it lets go of meanwhile; so does the next. */
static void settle_wanted(JNIEnv *jni, struct slot *slot)
{
    const bool is_new = slot->phase == PHASE_NEW;

    if (is_new) {
        pthread_mutex_unlock(&lock);
        const char *why_not = prepare(jni, &slot->spec);

        pthread_mutex_lock(&lock);
        if (why_not)
            refuse(slot, why_not);
        if (!slot->probe)
            return;
        slot->phase = PHASE_LIVE;
        hook_connect(number_of(slot), slot->probe);
    }
    slot->look_at = is_new ? ring_now() + SECOND_LOOK_NS : SOURCE_IDLE;
    atomic_store(&looked_at, slot);
    pthread_mutex_unlock(&lock);
    look_at_classes(jni, slot);
    pthread_mutex_lock(&lock);
    atomic_store(&looked_at, NULL);
    publish(slot);
}

static void settle_retired(JNIEnv *jni, struct slot *slot)
{
    if (slot->rewritten) {
        pthread_mutex_unlock(&lock);
        undo(jni, slot);
        pthread_mutex_lock(&lock);
    }
    slot->phase = PHASE_FREE;
}

static void settle(JNIEnv *jni)
{
    bool needed = false;

    pthread_mutex_lock(&lock);
    for (struct slot *slot = slots; slot < slots + HOOK_SLOTS && !jni_jobs_exiting(); slot++) {
        if (slot->probe && slot->look_at <= ring_now())
            settle_wanted(jni, slot);
        if (slot->phase == PHASE_RETIRED && !slot->users)
            settle_retired(jni, slot);
        needed |= slot->phase == PHASE_LIVE;
    }
    pthread_mutex_unlock(&lock);
    if (!needed && !jni_jobs_exiting())
        transform_stop();
}

/*
 * The same slot as before keeps the class's constant pool from growing. Else the one that has rested longest, in case
 * a class that was half loaded when it was undone still calls it.
 */
static struct slot *free_slot(const char *name)
{
    struct slot *best = NULL;

    for (struct slot *slot = slots; slot < slots + HOOK_SLOTS; slot++) {
        if (slot->phase == PHASE_FREE && strcmp(slot->spec.name, name) == 0)
            return slot;
        if (slot->phase == PHASE_FREE && (!best || slot->armed_at < best->armed_at))
            best = slot;
    }
    return best;
}

static struct slot *slot_of(const struct probe *probe)
{
    for (struct slot *slot = slots; slot < slots + HOOK_SLOTS; slot++)
        if (slot->probe == probe)
            return slot;
    return NULL;
}

static void arm(struct probe *probe)
{
    struct slot *slot;

    pthread_mutex_lock(&lock);
    slot = free_slot(probe->spec.name);
    if (slot)
        *slot = (struct slot){
            .phase = PHASE_NEW, .spec = probe->spec, .probe = probe, .armed_at = ring_now(), .setback = VERDICT_FINE};
    pthread_mutex_unlock(&lock);
    if (slot)
        jni_job_run(&job);
    else
        probe_set_state(probe, RING_PROBE_REFUSED, "earlier Java probes are still being undone; try again");
}

static void disarm(struct probe *probe)
{
    struct slot *slot;

    pthread_mutex_lock(&lock);
    slot = slot_of(probe);
    if (slot)
        retire(slot);
    pthread_mutex_unlock(&lock);
    if (!jni_jobs_exiting())
        (void)scratch_drained();
    jni_job_post(&job);
}

static uint64_t tend(struct probe *probe, uint64_t now)
{
    uint64_t next = SOURCE_IDLE;
    struct slot *slot;

    pthread_mutex_lock(&lock);
    slot = slot_of(probe);
    if (slot && slot->phase == PHASE_LIVE) {
        if (hook_pace(number_of(slot), probe, now) > 1)
            next = now + PACE_NS;
        if (slot->look_at <= now)
            jni_job_post(&job);
    }
    pthread_mutex_unlock(&lock);
    return next;
}

const struct probe_kind java_probe_kind = {.arm = arm, .disarm = disarm, .tend = tend, .try = survey_try};
