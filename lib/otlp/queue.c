#include "lib/otlp/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "lib/util/text.h"

struct unsent *unsent_new(const char *path)
{
    struct unsent *unsent = calloc(1, sizeof(*unsent));

    if (unsent && (unsent->path = strdup(path)))
        return unsent;
    free(unsent);
    return NULL;
}

void unsent_free(struct unsent *unsent)
{
    if (!unsent)
        return;
    free(unsent->path);
    buffer_release(&unsent->data);
    free(unsent);
}

void queue_release(struct queue *queue)
{
    for (size_t i = 0; i < queue->waiting.count; i++)
        unsent_free(queue->waiting.items[i]);
    free(queue->waiting.items);
    *queue = (struct queue){0};
}

/* Names sort by time. */
static bool is_older(const struct unsent *a, const struct unsent *b)
{
    return strcmp(basename(a->path), basename(b->path)) < 0;
}

static struct unsent *remove_at(struct queue *queue, size_t index)
{
    struct unsent *unsent = queue->waiting.items[index];

    queue->waiting.items[index] = queue->waiting.items[--queue->waiting.count];
    queue->memory -= unsent->data.capacity;
    queue->in_memory -= unsent->data.size > 0;
    return unsent;
}

static void drop_oldest_in_memory(struct queue *queue)
{
    struct unsent **items = queue->waiting.items;
    size_t oldest = 0;

    for (size_t i = 1; i < queue->waiting.count; i++)
        if (items[i]->data.size && (!items[oldest]->data.size || is_older(items[i], items[oldest])))
            oldest = i;
    unsent_free(remove_at(queue, oldest));
    queue->dropped++;
}

/* A stored window that finds no room here is found again by the next search. */
static int add(struct queue *queue, struct unsent *unsent)
{
    struct unsent **slot = array_push(&queue->waiting); // NOLINT(bugprone-sizeof-expression): they are pointers

    if (!slot) {
        queue->dropped += unsent->data.size > 0;
        unsent_free(unsent);
        return -ENOMEM;
    }
    *slot = unsent;
    unsent->signal = queue->signal;
    queue->memory += unsent->data.capacity;
    queue->in_memory += unsent->data.size > 0;
    while (queue->memory > queue_memory_max(queue))
        drop_oldest_in_memory(queue);
    return 0;
}

int queue_add_fresh(struct queue *queue, struct unsent *unsent)
{
    for (size_t i = queue->waiting.count; i-- > 0;) {
        queue->waiting.items[i]->fresh = false;
        if (strcmp(queue->waiting.items[i]->path, unsent->path) == 0)
            unsent_free(remove_at(queue, i));
    }
    unsent->fresh = true;
    return add(queue, unsent);
}

void queue_begin_search(struct queue *queue)
{
    for (size_t i = 0; i < queue->waiting.count; i++)
        queue->waiting.items[i]->listed = true;
}

void queue_end_search(struct queue *queue, const char *store, const struct backlog *found, bool complete)
{
    bool *queued = calloc((size_t)found->paths.count + 1, sizeof(*queued));

    if (!queued)
        return;
    for (size_t i = queue->waiting.count; i-- > 0;) {
        const struct unsent *unsent = queue->waiting.items[i];
        uint32_t id = intern_find(&found->paths, unsent->path, strlen(unsent->path));

        queued[id] = true;
        if (!id && complete && unsent->listed && !unsent->data.size && text_starts_with(unsent->path, store))
            unsent_free(remove_at(queue, i));
    }
    for (uint32_t id = 1; id <= found->paths.count; id++) {
        struct unsent *unsent = queued[id] ? NULL : unsent_new(intern_key(&found->paths, id));

        if (unsent) {
            unsent->attempts = found->attempts.items[id - 1];
            add(queue, unsent);
        }
    }
    free(queued);
}

static uint64_t due_time(const struct queue *queue, const struct unsent *unsent)
{
    return unsent->fresh ? queue->fresh_not_before
                         : MAX(unsent->not_before, MAX(queue->backlog_not_before, queue->held_until));
}

uint64_t queue_due(const struct queue *queue)
{
    uint64_t due = QUEUE_NEVER;

    for (size_t i = 0; i < queue->waiting.count; i++)
        due = MIN(due, due_time(queue, queue->waiting.items[i]));
    return due;
}

bool queue_has_fresh(const struct queue *queue)
{
    for (size_t i = 0; i < queue->waiting.count; i++)
        if (queue->waiting.items[i]->fresh)
            return true;
    return false;
}

static bool goes_before(const struct unsent *a, const struct unsent *b)
{
    if (a->fresh != b->fresh)
        return a->fresh;
    if (a->attempts != b->attempts)
        return a->attempts < b->attempts;
    return is_older(a, b);
}

struct unsent *queue_take(struct queue *queue, const char *path, uint64_t now)
{
    struct unsent **items = queue->waiting.items;
    size_t best = SIZE_MAX;

    for (size_t i = 0; i < queue->waiting.count; i++)
        if (due_time(queue, items[i]) <= now && (!path || strcmp(items[i]->path, path) == 0) &&
            (best == SIZE_MAX || goes_before(items[i], items[best])))
            best = i;
    return best == SIZE_MAX ? NULL : remove_at(queue, best);
}

/* Between half and all of 1, 2, 4... seconds. */
static uint64_t backoff(struct queue *queue, uint32_t failures, uint64_t max_s)
{
    uint64_t seconds = MIN(UINT64_C(1) << MIN(failures - 1, 20), max_s);

    return (uint64_t)((double)(seconds * NS_PER_S) * (1 + erand48(queue->random)) / 2);
}

static void count_up(uint32_t *count)
{
    *count += *count < UINT32_MAX;
}

static void postpone(struct queue *queue, struct unsent *unsent, uint64_t retry_after_s, uint64_t now)
{
    uint64_t asked = MIN(retry_after_s, QUEUE_WAIT_MAX_S) * NS_PER_S;

    if (unsent->replies && unsent->replies != queue->replies + 1)
        count_up(&unsent->strikes);
    unsent->replies = queue->replies + 1;
    count_up(&unsent->attempts);
    count_up(&queue->failures);

    uint64_t pause = backoff(queue, queue->failures, QUEUE_BACKOFF_MAX_S);
    uint64_t own = unsent->strikes ? backoff(queue, unsent->strikes, QUEUE_WAIT_MAX_S) : 0;
    uint64_t asked_of_all = unsent->strikes ? 0 : asked;
    unsent->not_before = now + MAX(own, asked);
    queue->backlog_not_before = now + MAX(pause, asked_of_all);
    queue->fresh_not_before = now + MIN(asked_of_all, QUEUE_FRESH_HOLD_MAX_S * NS_PER_S);
}

static void end_backoff(struct queue *queue)
{
    queue->failures = 0;
    queue->backlog_not_before = 0;
    queue->fresh_not_before = 0;
}

static void end_hold(struct queue *queue)
{
    queue->refusals = 0;
    queue->held_until = 0;
}

/* Old windows may be bad for their age. A fresh one that is bad speaks of the backend. */
static void judge_backend(struct queue *queue, const struct unsent *unsent, const struct verdict *verdict, uint64_t now)
{
    if (!verdict_keeps_window(verdict)) {
        queue->trusted = true;
        end_hold(queue);
    } else if (verdict->refusal == REFUSAL_OF_SENDER || unsent->fresh || !(queue->trusted || queue->patience)) {
        queue->trusted = false;
        count_up(&queue->refusals);
        if (queue->refusals > queue->patience)
            queue->held_until = now + QUEUE_HOLD_S * NS_PER_S;
    }
}

uint32_t queue_settle(struct queue *queue, struct unsent *unsent, const struct verdict *verdict, uint64_t now)
{
    enum outcome outcome = verdict->outcome;

    if (outcome >= OUTCOME_ACCEPTED && outcome <= OUTCOME_DECLINED) {
        queue->replies++;
        end_backoff(queue);
        judge_backend(queue, unsent, verdict, now);
    }
    if (outcome_is_final(outcome)) {
        unsent_free(unsent);
        return 0;
    }
    unsent->fresh = false;
    if (outcome == OUTCOME_BUSY)
        unsent->not_before = now + NS_PER_S;
    else if (outcome != OUTCOME_CANCELLED)
        postpone(queue, unsent, verdict->retry_after_s, now);
    uint32_t strikes = unsent->strikes;
    add(queue, unsent);
    return strikes;
}

void queue_retry_now(struct queue *queue)
{
    end_backoff(queue);
    end_hold(queue);
    for (size_t i = 0; i < queue->waiting.count; i++)
        queue->waiting.items[i]->not_before = 0;
}
