#include "agent/main/sources.h"

#include "agent/sample/budget.h"
#include "schema/profile_types.h"

/* In the order in which they are called. `code` is first, so that it is ready for the first CPU sample. */
#define SOURCES(X) X(, code) SAMPLERS(X, PROFILE_SKIP) X(, events) X(, bridge) X(, trace) X(, probe)

#define DECLARE(id, name, ...) extern const struct source name##_source;
#define ADDRESS(id, name, ...) &name##_source,
SOURCES(DECLARE)
static const struct source *const sources[] = {SOURCES(ADDRESS) NULL};

void sources_load(const struct conf *conf)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->load)
            (*source)->load(conf);
}

void sources_start(void)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->start)
            (*source)->start();
}

void sources_configure(const struct conf *conf)
{
    if (conf)
        budget_configure(conf);
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->configure)
            (*source)->configure(conf && conf->enabled ? conf : NULL);
}

uint64_t sources_tend(uint64_t now)
{
    uint64_t soonest = SOURCE_IDLE;

    for (const struct source *const *source = sources; *source; source++) {
        const uint64_t next = (*source)->tend ? (*source)->tend(now) : SOURCE_IDLE;

        soonest = next < soonest ? next : soonest;
    }
    return soonest;
}

bool sources_carry_names(uint32_t generation)
{
    bool carried = true;

    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->carry_names && !(*source)->carry_names(generation))
            carried = false;
    return carried;
}

static void thread_added(struct thread *thread, bool own)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->thread_added)
            (*source)->thread_added(thread, own);
}

static void thread_removed(struct thread *thread)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->thread_removed)
            (*source)->thread_removed(thread);
}

const struct thread_observer sources_observer = {thread_added, thread_removed};
