/* One finding of explain, and what the files that find them share. */
#pragma once

#include "lib/analysis/label.h"
#include "lib/analysis/trend.h"

enum cause_kind {
    CAUSE_OUT_OF_MEMORY,
    CAUSE_DEADLOCK,
    CAUSE_GC,
    CAUSE_SAFEPOINT,
    CAUSE_OPERATION,
    CAUSE_THROTTLING,
    CAUSE_LOCK,
    CAUSE_BLOCKING,
    CAUSE_COMPILATION,
    CAUSE_HOT_CODE,
    CAUSE_EXCEPTIONS,
    CAUSE_HEAP_LEAK,
    CAUSE_NATIVE_LEAK,
    CAUSE_THREAD_LEAK,
    CAUSE_SLOW_START,
    CAUSE_KINDS,
};

enum {
    EVIDENCE_MAX = 8,
    SITES_SHOWN = 3,
};

struct evidence {
    struct buffer text;
    const struct site *site; /* in the inquiry's ledger, or NULL */
    bool is_effect;          /* it follows from the evidence before it */
};

struct cause {
    enum cause_kind kind;
    const char *name, *title; /* for programs, and for people */
    const char *symptom_of;   /* the name of the cause that explains it, which comes before it; or NULL */
    double before, after;     /* seconds in each second; of all threads, but for a pause. `before` may be NAN */
    double lost;              /* the threads' seconds lost in each second, beyond those before */
    double weight;            /* what it is ranked by */
    struct buffer summary;    /* one sentence */
    struct stretch when;      /* epoch ns: the part of the period in which it was at work */
    int64_t since;            /* when it was first seen, which may be before the period */
    int64_t absent_until;     /* when it was last seen to be absent; 0 if it never was */
    struct stretch against;   /* what `before` is of; zeros if there is none */
    const char *type;         /* the profile that shows it, as --type spells it */
    const char *method;       /* the guilty one, as `top` spells it, or NULL */
    int32_t line;             /* in that method, or 0 */
    double growth;            /* of a leak: bytes or threads a second; else NAN */
    double seconds_left;      /* until a leak meets its limit; else NAN */
    struct evidence evidence[EVIDENCE_MAX];
    size_t evidence_count;
};

struct causes {
    struct cause list[CAUSE_KINDS]; /* the gravest first, each followed by its symptoms */
    size_t count;
};

/* What the finders work on. Each may use what those of earlier kinds have left here. */
struct scene {
    const struct ledger *ledger;
    struct trends trends;
    const struct site *holder; /* of the lock that stands out */
    bool holder_is_held_up;    /* by more than the lock can explain */
    bool only_queues;          /* all the blocking is for what other threads of the JVM have or do */
    bool holder_is_quick;      /* it neither waits nor computes for long, so something else delays it */
    bool waits_are_short;      /* those of the blocking */
    bool pins_carriers;        /* the blocking does, while other virtual threads wait for them */
    bool heap_is_full;
    double throwing_share; /* of the hotter code's time, in making exceptions */
    struct evidence spare; /* takes what a cause has no room for */
};

/* Each fills in the cause. Return: whether it stands out. */
typedef bool cause_finder(struct scene *scene, struct cause *cause);
cause_finder find_lack_of_memory, find_deadlock, find_gc, find_safepoints, find_operations, find_throttling, find_locks,
    find_blocking, find_compilation, find_hot_code, find_exceptions, find_heap_leak, find_native_leak, find_thread_leak,
    find_slow_start;

/* Seconds in each second of the period. */
static inline double scene_share(const struct scene *scene, double ns)
{
    return ledger_rate(scene->ledger, ns) / 1e9;
}

/* Whether a share of time is at least `least`, and adds up to enough to be noticed. */
bool scene_is_much(const struct scene *scene, double share, double least);

/* Whether threads spend far longer ready to run than running, for want of a CPU or a carrier. */
bool scene_is_starved(const struct scene *scene);

/* How many virtual threads waited for a carrier, or 0 if few. With none free, their sleeps and reads end late too. */
double scene_carrierless(const struct scene *scene);

/* How much of a short wait to believe. On a crowded host most of it may be the wait for a CPU afterwards. */
double scene_trust(const struct scene *scene);

/* The method to blame for a wait. It is the innermost one, unless that is a helper with calmer callers too. */
const char *scene_waiter(const struct scene *scene, const struct site *site);

/* Such as "about 1.20 s". */
struct label scene_duration(const struct scene *scene, const struct site *site);

/* Takes the cause's times from the trend, and its figures too if the trend is in ns. */
void cause_date(struct cause *cause, const struct trend *trend);
void cause_weigh(struct cause *cause, const struct trend *trend);

/* Appends `after` to the summary, and `before` if there is one. A `scale` of 100 is for percentages. */
void cause_summarise(struct cause *cause, double scale, const char *unit, const char *of);

/* Makes a frame of the site the guilty one, and appends it to the summary. NULL is for the site's own choice. */
void cause_blame(struct cause *cause, const struct site *site, const char *method);

/* Return: where to write its text. */
struct buffer *cause_add_evidence(struct scene *scene, struct cause *cause, const struct site *site);
void cause_add_site(struct scene *scene, struct cause *cause, enum account account, const struct site *site);

/* The sites that outgrew the baseline most, and none that is small beside the first. */
struct site_choice {
    enum account account;
    const struct baseline *baseline; /* NULL ranks them by their amounts */
    const char *method;              /* if set, only sites with this frame */
    size_t most;                     /* up to SITES_SHOWN */
};

/* Return: the first of those that it added, or NULL. */
const struct site *cause_add_sites(struct scene *scene, struct cause *cause, struct site_choice choice);

/* Adds what holds most of the heap, if that is much of it. Return: its site, or NULL. */
const struct site *cause_add_heap_holders(struct scene *scene, struct cause *cause);

/* The period's last slice. There must be one. */
const struct slice_of_time *scene_last_slice(const struct scene *scene);
