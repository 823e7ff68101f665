/*
 * Allocating threads only push onto a list of arrivals, and never wait. The agent's thread sweeps out the objects that
 * were collected, and writes the snapshots. It has no JNI, so allocating threads delete the references that it is done
 * with. Only under a concurrent collector does a JNI job sweep: attaching a thread allocates, which a full heap can
 * turn into the JVM's end.
 *
 * An object counts once it has been through a collection: until then it may be garbage that nobody has looked at.
 */
#include "agent/sources/alloc/live.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/heap/heap.h"
#include "agent/jvm/jni_job.h"
#include "agent/sample/throttle.h"
#include "agent/sources/alloc/sites.h"
#include "base/clock.h"
#include "ring/control.h"

/* Numbers of objects. */
enum {
    ROOMY = 2048,     /* under this, newcomers are admitted more freely again */
    KEPT = 4096,      /* a sweep thins them to this */
    SWEEP_NOW = 5120, /* a sweep is due at once */
    CROWDED = 6144,   /* from here on, each further PER_HALVING halve a newcomer's chance */
    PER_HALVING = 128,
    MOST = 8192,
};

enum {
    MOST_WORDS = 512,
    SWEEPS_PER_WINDOW = 4,
    DELETIONS_PER_SAMPLE = 4,
};

#define REST_AFTER_FULL_NS (200 * NS_PER_MS)

static _Atomic bool on;
static bool sweeps_directly;
static _Atomic(struct tracked *) discarded;
static _Atomic(struct tracked *) arrivals;
static _Atomic uint32_t population;
static _Atomic uint64_t least_bytes; /* the threshold of admission */
static _Atomic bool snapshot_due;
static struct throttle admission;

/* A sweep holds this across safepoints, so the agent's thread only ever tries it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tracked *followed;

static void push(_Atomic(struct tracked *) *list, struct tracked *tracked)
{
    tracked->next = atomic_load(list);
    while (!atomic_compare_exchange_weak(list, &tracked->next, tracked))
        continue;
}

/* One thread at a time, so that no entry is freed while another reads its `next`. */
static void delete_discarded(JNIEnv *jni, uint32_t most)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;

    if (!atomic_load(&discarded) || atomic_flag_test_and_set(&busy))
        return;
    for (struct tracked *tracked; most && (tracked = atomic_load(&discarded));) {
        if (!atomic_compare_exchange_strong(&discarded, &tracked, tracked->next))
            continue;
        (*jni)->DeleteWeakGlobalRef(jni, tracked->object);
        free(tracked);
        most--;
    }
    atomic_flag_clear(&busy);
}

struct live_candidate live_consider(JNIEnv *jni, jobject object, uint64_t bytes)
{
    const uint32_t count = atomic_load(&population);
    uint64_t threshold = atomic_load(&least_bytes);
    struct live_candidate candidate = {0};

    if (!atomic_load(&on) || (*jni)->ExceptionCheck(jni))
        return candidate;
    delete_discarded(jni, DELETIONS_PER_SAMPLE);
    if (count > CROWDED && count < MOST)
        threshold = (threshold > bytes ? threshold : bytes) << (count - CROWDED) / PER_HALVING;
    candidate.bytes = count < MOST ? throttle_pick(&admission, bytes, (struct pace){.threshold = threshold}, 0) : 0;
    if (!candidate.bytes) {
        ring_count(ring_file, RING_COUNTER_LEFT_OUT_LIVE, 1);
        return candidate;
    }
    candidate.object = (*jni)->NewWeakGlobalRef(jni, object);
    if (!candidate.object)
        (*jni)->ExceptionClear(jni);
    return candidate;
}

/* Return: how many of the stack's words to keep, with one for a mark if that is not all. */
static uint32_t words_to_keep(const struct scratch *scratch)
{
    uint32_t count = 0;

    if (scratch->word_count <= MOST_WORDS)
        return scratch->word_count;
    while (count + 2 < MOST_WORDS)
        count += (scratch->words[count] & RING_WORD_TAG) == RING_WORD_NATIVE ? 2 : 1;
    return count + 1;
}

static bool is_primitive_array(const struct scratch *scratch, ring_ref class)
{
    const struct ring_name_text *name = scratch_name(scratch, class);

    return class && name->length == 2 && name->text[0] == '[';
}

bool live_follow(struct live_candidate candidate, const struct scratch *scratch, const struct sample *sample)
{
    const uint32_t count = words_to_keep(scratch);
    struct tracked *tracked = malloc(sizeof(*tracked) + count * sizeof(uint32_t));

    if (!tracked)
        return false;
    *tracked = (struct tracked){
        .object = candidate.object,
        .bytes = candidate.bytes,
        .size = sample->tally.observed,
        .birth = collections_birth(sample->tally.observed, is_primitive_array(scratch, sample->subject)),
        .generation = scratch->generation,
        .class = sample->subject,
        .word_count = count,
    };
    memcpy(tracked->words, scratch->words, count * sizeof(uint32_t));
    if (count < scratch->word_count)
        tracked->words[count - 1] = RING_WORD_MARK | RING_MARK_TRUNCATED;
    if (atomic_fetch_add(&population, 1) == SWEEP_NOW)
        ring_bell(&ring_file->state->agent_bell);
    push(&arrivals, tracked);
    return true;
}

static void take_arrivals(void)
{
    for (struct tracked *next = atomic_exchange(&arrivals, NULL); next;) {
        struct tracked *tracked = next;

        next = tracked->next;
        tracked->next = followed;
        followed = tracked;
    }
}

static void forget(struct tracked **link)
{
    struct tracked *tracked = *link;

    *link = tracked->next;
    push(&discarded, tracked);
    atomic_fetch_sub(&population, 1);
}

/* Garbage of our own, in case none of the program's is sampled. Return: when it was made, if it is gone; else 0. */
static uint64_t check_canary(JNIEnv *jni)
{
    static jweak canary;
    static uint64_t born;
    const uint64_t gone = canary && (*jni)->IsSameObject(jni, canary, NULL) ? born : 0;

    if ((canary && !gone) || jni_jobs_exiting())
        return gone;
    if (canary)
        (*jni)->DeleteWeakGlobalRef(jni, canary);
    born = ring_now();

    jobject object = (*jni)->NewByteArray(jni, 0);

    canary = object ? (*jni)->NewWeakGlobalRef(jni, object) : NULL;
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, object);
    return gone;
}

/* `jni` is NULL on the agent's thread. Return: when the youngest of those that are gone was born, or 0. */
static uint64_t drop_collected(JNIEnv *jni)
{
    uint64_t youngest = 0;

    for (struct tracked **link = &followed; *link;) {
        if (jni ? (*jni)->IsSameObject(jni, (*link)->object, NULL) : heap_weak_is_cleared((uintptr_t)(*link)->object)) {
            if ((*link)->birth.time > youngest)
                youngest = (*link)->birth.time;
            forget(link);
        } else {
            link = &(*link)->next;
        }
    }
    return youngest;
}

/* The evidence is taken before the last look, since a collection may come during any. Return: how many are left. */
static uint32_t find_survivors(JNIEnv *jni, struct collections counted)
{
    uint64_t youngest_gone = 0;
    uint32_t left = 0;

    /* Without counts, an object has been through a collection if a younger one is gone. */
    if (jni && !collections_are_counted()) {
        const uint64_t canary = check_canary(jni);

        youngest_gone = drop_collected(jni);
        youngest_gone = canary > youngest_gone ? canary : youngest_gone;
    }
    (void)drop_collected(jni);
    for (struct tracked *tracked = followed; tracked; tracked = tracked->next) {
        tracked->survived |= tracked->birth.time < youngest_gone || collections_have_judged(&tracked->birth, counted);
        left++;
    }
    return left;
}

/* Old and young stand the same chance for their weight, and those that stay take on the weight of the rest. */
static void thin(uint32_t count)
{
    static struct throttle thinning;
    uint64_t threshold = atomic_load(&least_bytes);

    if (count < ROOMY)
        threshold /= 2;
    while (count > KEPT) {
        threshold += threshold / 4 + 1024;
        for (struct tracked **link = &followed; *link;) {
            (*link)->bytes = throttle_pick(&thinning, (*link)->bytes, (struct pace){.threshold = threshold}, 0);
            if ((*link)->bytes) {
                link = &(*link)->next;
            } else {
                forget(link);
                ring_count(ring_file, RING_COUNTER_LEFT_OUT_LIVE, 1);
                count--;
            }
        }
    }
    atomic_store(&least_bytes, threshold);
}

static void sweep(JNIEnv *jni)
{
    const uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    pthread_mutex_lock(&lock);
    take_arrivals();
    if (atomic_load(&on))
        thin(find_survivors(jni, collections_now()));
    while (followed && !atomic_load(&on))
        forget(&followed);
    pthread_mutex_unlock(&lock);
    if (!jni_jobs_exiting())
        delete_discarded(jni, UINT32_MAX);
    ring_count(ring_file, RING_COUNTER_COST_HANDLER_NS, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
    atomic_store(&snapshot_due, true);
    ring_bell(&ring_file->state->agent_bell);
}

static struct jni_job sweeping = {.run = sweep};
static uint64_t sweep_period;

/* A pause is counted as it begins, so `counted` must be from a while ago, and no pause under way. */
static bool sweep_directly(struct collections counted)
{
    uint32_t unused;

    if (!guard_ready() || !heap_begin(&unused) || pthread_mutex_trylock(&lock) != 0)
        return false;
    take_arrivals();
    thin(find_survivors(NULL, counted));
    pthread_mutex_unlock(&lock);
    atomic_store(&snapshot_due, true);
    return true;
}

static bool write_snapshot(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return false;

    const bool written = sites_write(followed);

    pthread_mutex_unlock(&lock);
    ring_count(ring_file, RING_COUNTER_LIVE_SNAPSHOTS, written);
    return written;
}

static bool carry_names(uint32_t generation)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return false;
    take_arrivals();

    const bool carried = sites_carry(followed, generation);

    pthread_mutex_unlock(&lock);
    return carried;
}

static uint32_t pauses_in(struct collections counted)
{
    return counted.young + counted.full + counted.marking_pauses;
}

/* Full collections may be the JVM's last, so the snapshot that tells why must not wait for its turn. */
static void sweep_if_due(uint64_t now)
{
    static struct collections earlier, swept;
    static uint64_t last_sweep;
    const struct collections counted = earlier;
    const uint32_t count = atomic_load(&population);
    const bool news = count && (!collections_are_counted() || pauses_in(counted) != pauses_in(swept));
    const uint64_t rest = sweeps_directly && counted.full != swept.full ? REST_AFTER_FULL_NS : sweep_period;

    earlier = collections_now();
    if (count <= SWEEP_NOW && !(news && now - last_sweep >= rest))
        return;
    if (!sweeps_directly)
        jni_job_post(&sweeping);
    else if (!sweep_directly(counted))
        return;
    last_sweep = now;
    swept = counted;
}

static uint64_t tend(uint64_t now)
{
    static uint64_t last_seal = UINT64_MAX;
    const uint64_t seal = atomic_load(&ring_file->seals->published);

    if (!atomic_load(&on))
        return SOURCE_IDLE;
    sweep_if_due(now);
    /* Each window gets one as it opens, since it may be sealed early, and the last that it gets counts. */
    if (atomic_exchange(&snapshot_due, false) || seal != last_seal)
        last_seal = write_snapshot() ? seal : UINT64_MAX;
    return SOURCE_IDLE;
}

static void start(void)
{
    if (!jvm_has(JVM_HEAP_SAMPLER))
        return;
    collections_start();
    sweeps_directly = collections_are_counted() && heap_start();
}

/*
 * A young collection of generational ZGC or Shenandoah keeps what a weak reference leads to. And whoever has turned
 * allocations off may want the JVM's one heap sampler for another agent.
 */
bool live_is_wanted(const struct conf *conf)
{
    const bool is_default = conf_level_of(conf, "live.enabled") == CONF_LEVEL_DEFAULT;

    return conf->live.enabled && (!is_default || (sweeps_directly && conf->alloc.enabled));
}

static void configure(const struct conf *conf)
{
    const bool wanted = conf && live_is_wanted(conf) && jvm_has(JVM_HEAP_SAMPLER);

    if (wanted) {
        sweep_period = conf->window_ns / SWEEPS_PER_WINDOW;
        atomic_store(&on, true);
    } else if (atomic_load(&on)) {
        /* At the JVM's exit the sweep is done at once. Otherwise it comes later, and lets go of every object. */
        if (jni_jobs_exiting())
            jni_job_run(&sweeping);
        (void)write_snapshot();
        atomic_store(&on, false);
        jni_job_post(&sweeping);
    }
}

const struct source live_source = {.start = start, .configure = configure, .tend = tend, .carry_names = carry_names};
