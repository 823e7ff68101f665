#include "lib/window/period.h"

/* Of a run of `count` observations, of which the first and the last are its extent apart. */
static int64_t time_of(const struct window_sample *run, int64_t count, int64_t index)
{
    return window_sum(run->time, (int64_t)((__int128)run->extent * index / (count - 1)));
}

static int64_t observations_before(const struct window_sample *run, int64_t count, __int128 time)
{
    const __int128 elapsed = time - run->time;

    if (elapsed <= 0 || elapsed > run->extent)
        return elapsed <= 0 ? 0 : count;
    return (int64_t)((elapsed * (count - 1) + run->extent - 1) / run->extent);
}

bool window_narrow_sample(const struct window *window, struct window_sample *sample, int64_t first, int64_t last)
{
    const struct window_sample run = *sample;
    const int64_t count = run.extent > 0 && window->wall_period > 0 ? run.value / window->wall_period : 1;

    if (count < 2)
        return run.time >= first && run.time <= last;

    const int64_t from = observations_before(&run, count, first);
    const int64_t to = observations_before(&run, count, (__int128)last + 1);

    if (from >= to)
        return false;
    sample->time = time_of(&run, count, from);
    sample->extent = time_of(&run, count, to - 1) - sample->time;
    sample->count = (int64_t)((__int128)run.count * (to - from) / count);
    sample->value -= (count - (to - from)) * window->wall_period;
    return true;
}
