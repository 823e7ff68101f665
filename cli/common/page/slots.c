#include "cli/common/page/slots.h"

#include <stdlib.h>

#include "lib/window/period.h"

enum {
    NS_PER_US = 1000,
    FIRST_STEP = 100000,
    MOST_SLOTS = 600,
    /* Beyond this many cells, the timeline gives up detail, down to a few slots. */
    MANY_CELLS = 1500000,
    FEW_SLOTS = 60,
};

void slots_release(struct slots *slots)
{
    intern_release(&slots->cells);
    free(slots->amounts.items);
    *slots = (struct slots){0};
}

void slots_add(struct slots *slots, const struct cell *cell, double amount)
{
    uint32_t id = slots->failed ? 0 : intern_add(&slots->cells, cell, sizeof(*cell));
    if (!id || (id > slots->amounts.count && !array_push(&slots->amounts))) {
        slots->failed = true;
        return;
    }
    double *total = &slots->amounts.items[id - 1];
    if (cell->series != SERIES_HEAP)
        *total += amount;
    else if (amount > *total)
        *total = amount;
}

/* Each step is a multiple of the one before, so that no slot is ever split. */
static int64_t next_step(int64_t step)
{
    static const int64_t round_ms[] = {200, 1000, 2000, 10000, 30000, 60000, 300000, 600000, 1800000, 3600000};
    for (size_t i = 0; i < COUNT_OF(round_ms); i++) {
        if (round_ms[i] * 1000 > step)
            return round_ms[i] * 1000;
    }
    return step * 2;
}

static void widen(struct slots *slots, int64_t step)
{
    struct slots wider = {.step = step, .first = slots->first, .last = slots->last, .failed = slots->failed};
    for (size_t i = 0; i < slots->amounts.count; i++) {
        struct cell cell = *(const struct cell *)intern_key(&slots->cells, (uint32_t)i + 1);
        cell.slot /= step / slots->step;
        slots_add(&wider, &cell, slots->amounts.items[i]);
    }
    slots_release(slots);
    *slots = wider;
}

static void cover(struct slots *slots, int64_t first, int64_t last)
{
    if (!slots->step || first < slots->first)
        slots->first = first;
    if (last > slots->last)
        slots->last = last;
    if (!slots->step)
        slots->step = FIRST_STEP;
    int64_t most = slots->cells.count > MANY_CELLS ? FEW_SLOTS : MOST_SLOTS;
    int64_t step = slots->step;
    while (slots->last / step - slots->first / step >= most)
        step = next_step(step);
    if (step != slots->step)
        widen(slots, step);
}

void slots_spread(struct slots *slots, struct cell cell, int64_t start, int64_t duration, double amount)
{
    int64_t from = start > 0 ? start / NS_PER_US : 0;
    int64_t length = duration > NS_PER_US ? duration / NS_PER_US : 1;
    int64_t end = from + length;
    cover(slots, from, end - 1);
    while (from < end) {
        cell.slot = from / slots->step;
        int64_t edge = (cell.slot + 1) * slots->step;
        int64_t to = edge < end ? edge : end;
        slots_add(slots, &cell, amount * ((double)(to - from) / (double)length));
        from = to;
    }
}

void slots_add_sample(struct slots *slots, struct cell cell, const struct window *window,
                      const struct window_sample *sample)
{
    int64_t first = sample->time > 0 ? sample->time / NS_PER_US : 0;
    int64_t last = first && sample->extent > 0 ? window_sum(sample->time, sample->extent) / NS_PER_US : first;
    cover(slots, first, last);
    int64_t placed = 0;
    for (cell.slot = first / slots->step; placed < sample->value; cell.slot++) {
        struct window_sample so_far = *sample;
        if (cell.slot < last / slots->step)
            window_narrow_sample(window, &so_far, sample->time, (cell.slot + 1) * slots->step * NS_PER_US - 1);
        if (so_far.value > placed)
            slots_add(slots, &cell, (double)(so_far.value - placed));
        placed = so_far.value;
    }
}
