#include "lib/analysis/tally.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/window/names.h"
#include "lib/window/thin.h"

/* One window being added. A subject is a method, frame, thread, lock or string; a group, what samples are first summed
 * by. */
struct adding {
    struct tally *tally;
    const struct window *window;
    uint32_t *rows; /* by subject; 0 until needed */
    ARRAY(uint32_t) touched;
};

static bool is_by_stack(const struct tally *tally)
{
    return tally->by == TALLY_METHODS || tally->by == TALLY_LINES;
}

static void append_name(struct buffer *out, enum tally_by by, const struct window *window, uint32_t subject)
{
    if (by == TALLY_THREADS) {
        buffer_append_text(out, names_thread(window, subject));
    } else if (by == TALLY_CLASSES) {
        names_append_class(out, window_string(window, subject));
    } else if (by == TALLY_ENDPOINTS) {
        buffer_append_text(out, window_string(window, subject));
    } else if (by == TALLY_LOCKS) {
        const struct window_lock *lock = window_lock(window, subject);
        names_append_class(out, window_string(window, lock->class_name));
        if (subject)
            buffer_printf(out, "@%#" PRIx64, lock->address);
    } else if (by == TALLY_METHODS) {
        names_append_method(out, window, subject);
    } else {
        const struct window_frame *frame = window_frame(window, subject);
        names_append_method(out, window, frame->method);
        if (frame->line > 0)
            buffer_printf(out, ":%d", frame->line);
    }
    if (!out->size)
        buffer_append_text(out, "[unknown]");
}

/* Return: the row's number, or 0 when out of memory. */
static uint32_t make_row(struct adding *adding, uint32_t subject)
{
    struct tally *tally = adding->tally;
    tally->text.size = 0;
    append_name(&tally->text, tally->by, adding->window, subject);
    uint32_t number = tally->text.failed ? 0 : intern_add(&tally->names, tally->text.data, tally->text.size);
    if (!number || (number > tally->rows.count && !array_push(&tally->rows)) || !array_push(&adding->touched))
        return 0;
    tally->rows.items[number - 1].name = intern_key(&tally->names, number);
    adding->touched.items[adding->touched.count - 1] = number;
    return adding->rows[subject] = number;
}

static int add_group(struct adding *adding, uint32_t group, const struct amount *amount)
{
    struct tally *tally = adding->tally;
    struct window_stack path = is_by_stack(tally) ? window_stack(adding->window, group) : (struct window_stack){0};
    if (!path.depth)
        path = (struct window_stack){&group, 1};
    tally->stacks_seen++;
    for (size_t i = 0; i < path.depth; i++) {
        uint32_t subject = path.frames[i];
        if (tally->by == TALLY_METHODS && subject)
            subject = ((const struct window_frame *)intern_key(&adding->window->frames, subject))->method;
        uint32_t number = adding->rows[subject] ? adding->rows[subject] : make_row(adding, subject);
        if (!number)
            return -ENOMEM;
        struct tally_row *row = &tally->rows.items[number - 1];
        if (i == 0) {
            row->window_self += amount->value;
            row->self.squares += amount->squares;
        }
        if (row->last_stack != tally->stacks_seen) {
            row->window_total += amount->value;
            row->total.squares += amount->squares;
            row->last_stack = tally->stacks_seen;
        }
    }
    return 0;
}

static void close_amount(struct amount *amount, double *of_window, double seconds)
{
    amount->value += *of_window;
    if (seconds > 0)
        amount->window_squares += *of_window * *of_window / seconds;
    *of_window = 0;
}

/* The square of the weight of a sample; or if it stands for several observations, the sum of theirs. Thinning draws
 * them as one. */
static double squares_of(const struct window *window, const struct window_sample *sample, bool is_thinned)
{
    double value = (double)sample->value;
    return value * (sample->type == SAMPLE_WALL && sample->extent && !is_thinned ? (double)window->wall_period : value);
}

/* Return: its seconds. */
static double note_window(struct tally *tally, const struct window *window)
{
    if (window->samples.count && profile_is(window->samples.items[0].type, PROFILE_SNAPSHOT))
        tally->snapshots++;
    if (window->end <= window->start)
        return 0;
    double seconds = (double)(window->end - window->start) / 1e9;
    if (!tally->windows || window->start < tally->start)
        tally->start = window->start;
    if (window->end > tally->end)
        tally->end = window->end;
    tally->seconds += seconds - (double)window->repeated / 1e9;
    /* Two recorders' chunks of the same time are one look at it. */
    tally->windows += window->repeated <= (window->end - window->start) / 2;
    return seconds;
}

int tally_add(void *context, struct window *window)
{
    struct tally *tally = context;
    const uint32_t subject_counts[] = {
        [TALLY_METHODS] = window->methods.count,   [TALLY_LINES] = window->frames.count,
        [TALLY_THREADS] = window->threads.count,   [TALLY_CLASSES] = window->strings.count,
        [TALLY_ENDPOINTS] = window->strings.count, [TALLY_LOCKS] = window->locks.count};
    uint32_t group_count = is_by_stack(tally) ? window->stacks.count : subject_counts[tally->by];
    struct adding adding = {tally, window, calloc((size_t)subject_counts[tally->by] + 1, sizeof(uint32_t)), {0}};
    struct amount *groups = calloc((size_t)group_count + 1, sizeof(*groups));
    int error = adding.rows && groups ? 0 : -ENOMEM;

    const bool is_thinned = window_counter(window, COUNTER_THINNED) > 0;
    double sum = 0;
    for (size_t i = 0; i < window->samples.count && !error; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        uint32_t group = tally->by == TALLY_THREADS ? sample->thread
                         : tally->by == TALLY_LOCKS ? sample->lock
                                                    : sample->subject;
        struct amount *amount = &groups[is_by_stack(tally) ? sample->stack : group];
        double squares = squares_of(window, sample, is_thinned);
        amount->value += (double)sample->value;
        amount->squares += squares;
        sum += (double)sample->value;
        tally->all.squares += squares;
    }
    for (uint32_t group = 0; group <= group_count && !error; group++)
        error = groups[group].value > 0 ? add_group(&adding, group, &groups[group]) : 0;

    double seconds = note_window(tally, window);
    close_amount(&tally->all, &sum, seconds);
    for (size_t i = 0; i < adding.touched.count; i++) {
        struct tally_row *row = &tally->rows.items[adding.touched.items[i] - 1];
        close_amount(&row->self, &row->window_self, seconds);
        close_amount(&row->total, &row->window_total, seconds);
    }
    free(groups);
    free(adding.rows);
    free(adding.touched.items);
    return error;
}

const struct tally_row *tally_find(const struct tally *tally, const char *name)
{
    static const struct tally_row none = {.name = ""};
    uint32_t number = intern_find(&tally->names, name, strlen(name));
    return number ? &tally->rows.items[number - 1] : &none;
}

static int larger_first(const void *left, const void *right, void *by_total)
{
    const struct tally_row *a = left;
    const struct tally_row *b = right;
    int self = COMPARE(b->self.value, a->self.value);
    int total = COMPARE(b->total.value, a->total.value);
    if (total && (*(bool *)by_total || !self))
        return total;
    return self ? self : strcmp(a->name, b->name);
}

void tally_sort(struct tally *tally, bool by_total)
{
    if (tally->rows.count)
        qsort_r(tally->rows.items, tally->rows.count, sizeof(*tally->rows.items), larger_first, &by_total);
}

void tally_release(struct tally *tally)
{
    intern_release(&tally->names);
    free(tally->rows.items);
    buffer_release(&tally->text);
    *tally = (struct tally){.by = tally->by};
}
