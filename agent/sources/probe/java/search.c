#include "agent/sources/probe/java/search.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/jvm/jni_job.h"
#include "agent/sources/probe/java/classes.h"
#include "base/clock.h"
#include "base/slice.h"

#define ANY_START "*."
/* An answer that waits this long was for a command that has gone. */
#define STALE_NS (5 * NS_PER_S)

struct search {
    char pattern[sizeof(ANY_START) + RING_REQUEST_SIZE]; /* after ANY_START */
    char name[2 * METHOD_NAME_SIZE];
    size_t class_length;
    const char *failure;
    uint64_t ended;
    size_t count;
    struct match {
        char *name;
        enum verdict verdict;
    } matches[RING_MOST_JAVA_METHODS]; /* the first in order */
};

/* From the agent's thread to the job, and back. */
static struct search *_Atomic asked;
static struct search *_Atomic finished;

static void search_free(struct search *search)
{
    for (size_t i = 0; search && i < search->count; i++)
        free(search->matches[i].name);
    free(search);
}

static const char *pattern_of(const struct search *search)
{
    return search->pattern + strlen(ANY_START);
}

static size_t place_of(const struct search *search)
{
    size_t low = 0;

    for (size_t high = search->count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (strcmp(search->matches[middle].name, search->name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add(struct search *search, enum verdict verdict)
{
    const size_t place = place_of(search);
    struct match *match = &search->matches[place];
    char *name;

    if (place < search->count && strcmp(match->name, search->name) == 0) {
        match->verdict = verdict_join(match->verdict, verdict);
        return;
    }
    if (place == RING_MOST_JAVA_METHODS)
        return;
    name = strdup(search->name);
    if (!name) {
        search->failure = "there was no memory for the search; try again";
        return;
    }
    if (search->count == RING_MOST_JAVA_METHODS)
        free(search->matches[--search->count].name);
    memmove(match + 1, match, (search->count++ - place) * sizeof(*match));
    *match = (struct match){name, verdict};
}

static void try_method(const struct loaded_method *method, void *context)
{
    struct search *search = context;

    memcpy(search->name + search->class_length, method->name, strlen(method->name) + 1);
    if ((fnmatch(search->pattern, search->name, 0) == 0 || fnmatch(pattern_of(search), search->name, 0) == 0) &&
        !slice_has_control(slice_of(search->name)))
        add(search, method->verdict);
}

static void try_class(JNIEnv *jni, const struct loaded_class *class, void *context)
{
    struct search *search = context;
    const size_t length = strlen(class->name);

    if (class->is_hidden || length >= METHOD_NAME_SIZE)
        return;
    for (size_t i = 0; i < length; i++)
        search->name[i] = (char)(class->name[i] == '/' ? '.' : class->name[i]);
    search->name[length] = '.';
    search->class_length = length + 1;
    class_each_method(jni, class, try_method, search);
}

static void run_search(JNIEnv *jni)
{
    struct search *search = atomic_exchange(&asked, NULL);

    if (!search)
        return;
    if (!classes_start(jni) || !classes_each(jni, NULL, try_class, search))
        search->failure = CLASSES_UNKNOWN;
    search->ended = ring_now();
    search_free(atomic_exchange(&finished, search));
}

/* Return: the finished search, or NULL while it is under way. */
static struct search *await(const char *pattern)
{
    static struct jni_job job = {.run = run_search};
    static bool under_way;
    struct search *search = atomic_exchange(&finished, NULL);

    under_way &= !search;
    if (search && strcmp(pattern_of(search), pattern) == 0 && ring_now() - search->ended < STALE_NS)
        return search;
    search_free(search);
    search = under_way ? NULL : calloc(1, sizeof(*search));
    if (search) {
        (void)snprintf(search->pattern, sizeof(search->pattern), ANY_START "%s", pattern);
        under_way = true;
        atomic_store(&asked, search);
        jni_job_post(&job);
    }
    return NULL;
}

static void write_page(const struct search *search, size_t first, char reply[RING_REQUEST_SIZE])
{
    size_t length = 0;

    for (size_t i = first; i < search->count; i++) {
        const char *reason = verdict_reason(search->matches[i].verdict);
        const size_t room = RING_REQUEST_SIZE - length;
        const size_t added =
            (size_t)snprintf(reply + length, room, "%s\t%s\n", search->matches[i].name, reason ? reason : "");

        if (added >= room)
            break;
        length += added;
    }
    reply[length] = '\0';
}

int java_search_answer(const struct ring_letter *request, char reply[RING_REQUEST_SIZE])
{
    static struct search *current;
    char *pattern;
    const size_t first = strtoul(request->text, &pattern, 10);
    int result = 0;

    pattern += *pattern == ' ';
    if (first == 0) {
        search_free(current);
        current = await(pattern);
        if (!current)
            return -EINPROGRESS;
    }
    if (!current || strcmp(pattern_of(current), pattern) != 0)
        return -ESTALE;
    if (current->failure) {
        (void)snprintf(reply, RING_REQUEST_SIZE, "%s", current->failure);
        result = -EIO;
    } else {
        write_page(current, first, reply);
    }
    if (result || !reply[0]) {
        search_free(current);
        current = NULL;
    }
    return result;
}
