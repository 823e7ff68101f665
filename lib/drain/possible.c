#include "lib/drain/possible.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/drain/journal.h"
#include "lib/util/text.h"

#define SECOND 1e9
#define MINUTE (60 * SECOND)
#define GIB 1073741824.0

/* For a handler that was preempted, a clock that was read late, and a period that came and went within the window. */
#define MARGIN SECOND

/* A throttle's longest setting under the budget's greatest slowdown. */
#define MOST_SLOWDOWN 64
#define LONGEST_PERIOD (MOST_SLOWDOWN * MINUTE)

enum {
    MOST_PROCESSORS = 8192, /* Linux's limit */
    MOST_THREADS = 1 << 17, /* twice what the agent follows */
    MOST_VIRTUAL_THREADS = 1 << 30,
    MOST_BYTES_PER_NS = 64, /* that one processor allocates */
    MOST_HITS_PER_NS = 64,  /* of a probe on one processor, which may count cycles or instructions */
    LEAST_NS_PER_COUNT = 10,
    PERIODS_PER_STEP =
        8, /* a short thread's sample may weigh four periods, and the budget may just have doubled them */
    ROUNDS_PER_WALL_STEP = 100, /* after the whole process was stopped */
};

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

/* The JVM may have been given more of this machine's since it began, or have run on another. */
static double processors_of(const struct ring_file *file)
{
    static _Atomic long here;
    const uint32_t stated = file->header.processors;

    if (!here)
        here = sysconf(_SC_NPROCESSORS_CONF);
    return larger(stated && stated <= MOST_PROCESSORS ? stated : file->header.ring_count, (double)here);
}

static double between(uint64_t start, uint64_t end)
{
    return end > start ? (double)(end - start) : 0;
}

int64_t possible_period(uint64_t period)
{
    return period >= NS_PER_US && (double)period <= LONGEST_PERIOD ? (int64_t)period : 0;
}

static double fixed(struct conf_throttle throttle)
{
    return throttle.kind == CONF_THROTTLE_RATE ? 0 : (double)throttle.value;
}

static double longest_period(struct conf_throttle throttle, uint64_t at_start, uint64_t at_end)
{
    return larger(fixed(throttle), larger((double)possible_period(at_start), (double)possible_period(at_end)));
}

void possible_open(struct possible *possible, const struct ring_file *file, const struct ring_seal *previous,
                   const struct ring_seal *seal)
{
    const uint32_t engine = atomic_load(&file->state->engine);
    const double length = between(seal->start_epoch_ns, seal->end_epoch_ns);
    const uint64_t process_cpu = seal->counters[RING_COUNTER_PROCESS_CPU_NS];
    struct conf conf;

    (void)journal_read_settings(file, &conf);

    const double wall_period = longest_period(conf.wall.throttle, previous->wall_period_ns, seal->wall_period_ns);

    *possible = (struct possible){
        .age = seal->number == 1 ? length : larger(length, between(file->header.start_time, seal->end_time)),
        .length = length,
        .processors = processors_of(file),
        .has_timers = engine == RING_ENGINE_TIMER,
        .shares_timer = engine == RING_ENGINE_ITIMER,
        .wall_carry = larger(MINUTE, ROUNDS_PER_WALL_STEP * wall_period),
    };
    possible->process_cpu = smaller((double)process_cpu, possible->processors * (double)seal->end_time);
    for (enum sample_type type = 0; type < SAMPLE_PROBE; type++) {
        const double longest = MOST_SLOWDOWN * fixed(conf.samplers[type].throttle);

        possible->steps[type] = profile_types[type].unit == UNIT_BYTES ? 8 * GIB + 4 * longest : MARGIN + longest;
    }
    possible->steps[SAMPLE_CPU] =
        MARGIN + PERIODS_PER_STEP * longest_period(conf.cpu.throttle, previous->cpu_period_ns, seal->cpu_period_ns);
    possible->steps[SAMPLE_WALL] = MARGIN + 2 * wall_period;
    /* At a low rate a round may visit one thread, which then stands for all. */
    if (conf.wall.throttle.kind == CONF_THROTTLE_RATE)
        possible->steps[SAMPLE_WALL] *= MOST_THREADS;
    possible->steps[SAMPLE_LIVE] = possible->steps[SAMPLE_ALLOC];
    possible->steps[SAMPLE_PROBE] = MOST_SLOWDOWN * fixed(conf.probe.throttle);
}

void possible_close(struct possible *possible)
{
    free(possible->threads.items);
}

/*
 * With more threads than a round can visit, each visited one stands for several, and may weigh more than the time that
 * has passed. All samples of such a round weigh the same, which damage does not bring about.
 */
static void preview_wall(struct possible *possible, uint64_t weight)
{
    if (weight == possible->last_wall_weight && (double)weight <= MOST_THREADS * (possible->age + MARGIN))
        possible->steps[SAMPLE_WALL] = larger(possible->steps[SAMPLE_WALL], MARGIN + 4 * (double)weight);
    possible->last_wall_weight = weight;
}

void possible_preview(struct possible *possible, const union ring_record_buffer *record)
{
    const struct ring_record *head = &record->record;
    const bool is_linked = head->type == RING_RECORD_LINKED_REPEATS;
    const size_t size = is_linked ? sizeof(struct ring_linked_repeat) : sizeof(struct ring_wall_repeat);

    if (head->type == RING_RECORD_SAMPLE && head->size >= sizeof(record->sample) &&
        record->sample.kind == RING_SAMPLE_WALL && !(record->sample.parts & RING_PART_TALLY))
        preview_wall(possible, record->sample.weight);
    if (head->type != RING_RECORD_WALL_REPEATS && !is_linked)
        return;
    for (size_t at = sizeof(*head); at + size <= head->size; at += size) {
        struct ring_wall_repeat repeat;

        memcpy(&repeat, record->bytes + at, sizeof(repeat));
        preview_wall(possible, repeat.weight_us * NS_PER_US);
    }
}

static bool add_within(double *sum, double amount, double limit)
{
    if (*sum + amount > limit)
        return false;
    *sum += amount;
    return true;
}

static struct possible_thread *thread_of(struct possible *possible, uint32_t id)
{
    if (id >= possible->threads.count && !array_extend(&possible->threads, id + 1 - possible->threads.count)) {
        possible->failed = true;
        return NULL;
    }
    return &possible->threads.items[id];
}

static bool is_mark(const struct possible_claim *claim)
{
    return claim->word_count == 1 && (claim->words[0] & RING_WORD_TAG) == RING_WORD_MARK;
}

static bool take_cpu(struct possible *possible, const struct possible_claim *claim)
{
    const double weight = (double)claim->weight;
    const double step = possible->steps[SAMPLE_CPU];
    const double width = claim->thread && !possible->shares_timer ? 1 : possible->processors;
    const double reach = possible->has_timers ? smaller(possible->age, possible->length + MINUTE) : possible->age;

    /* A mark makes up for time that was not sampled, however long ago. */
    if (is_mark(claim)) {
        const bool is_from_before = claim->words[0] == (RING_WORD_MARK | RING_MARK_BEFORE_SAMPLING);

        return weight <= larger(width * possible->age * 1.25 + step, is_from_before ? possible->process_cpu + step : 0);
    }

    struct possible_thread *thread = thread_of(possible, claim->thread);

    /* Short threads are sampled by lot, so their sum can be well above the truth. */
    if (!thread || possible->totals[SAMPLE_CPU] + weight > possible->processors * (reach * 1.25 + step) ||
        !add_within(&thread->cpu, weight, width == 1 ? reach + step : width * (reach * 1.25 + step)))
        return false;
    possible->totals[SAMPLE_CPU] += weight;
    return true;
}

static bool take_wall(struct possible *possible, const struct possible_claim *claim)
{
    const double step = possible->steps[SAMPLE_WALL];
    const double reach =
        is_mark(claim) ? possible->age : smaller(possible->age, possible->length + possible->wall_carry);
    struct possible_thread *thread = thread_of(possible, claim->thread);

    /* A virtual thread that was drawn by lot says how many it stands for. */
    if (claim->tally)
        return (double)claim->tally->observed <= reach + step && claim->tally->count <= MOST_VIRTUAL_THREADS;
    if (!claim->thread)
        return (double)claim->weight <= (is_mark(claim) ? MOST_THREADS : 1) * (reach + step);
    /* While threads come and go, one can be visited more often than its share. */
    return thread && add_within(&thread->wall, (double)claim->weight, reach * 1.25 + step);
}

/* The agent divides the weight by what it observed to get the count, so each of the three vouches for the others. */
static bool tally_agrees(const struct possible_claim *claim)
{
    const double count = (double)claim->tally->count;
    const double each = (double)claim->tally->observed;
    const double weight = (double)claim->weight;

    return weight <= (count + 1) * each && (count - 1) * each <= weight && count <= weight + 1;
}

static bool is_possible_wait(const struct possible *possible, const struct possible_claim *claim)
{
    const double longest = possible->age + MARGIN;
    const double step = possible->steps[SAMPLE_LOCK];

    if (!claim->tally)
        return (double)claim->weight <= (is_mark(claim) ? MOST_THREADS * longest + step : longest);
    return (double)claim->tally->observed <= longest &&
           (double)claim->weight <= smaller((double)claim->tally->count, MOST_VIRTUAL_THREADS) * longest + step;
}

bool possible_take(struct possible *possible, const struct possible_claim *claim)
{
    const double work = possible->processors * (possible->age + MARGIN);
    const double step = possible->steps[claim->type];

    if (claim->tally && !tally_agrees(claim))
        return false;
    if (claim->type == SAMPLE_CPU)
        return take_cpu(possible, claim);
    if (claim->type == SAMPLE_WALL)
        return take_wall(possible, claim);
    if (profile_types[claim->type].unit == UNIT_NANOSECONDS)
        return is_possible_wait(possible, claim);
    if (profile_types[claim->type].unit == UNIT_COUNT)
        return (double)claim->weight <= MOST_HITS_PER_NS * work + step;
    return add_within(&possible->totals[claim->type], (double)claim->weight, MOST_BYTES_PER_NS * work + step);
}

bool possible_duration(const struct possible *possible, uint64_t duration)
{
    return (double)duration <= possible->age + MARGIN;
}

bool possible_growth(const struct ring_file *file, const struct ring_seal *seal, enum ring_counter counter,
                     uint64_t growth)
{
    const double age =
        larger(between(file->header.start_time, seal->end_time), between(seal->start_epoch_ns, seal->end_epoch_ns));
    /* The first window's includes what the process used before it had an agent, at most since the machine's start. */
    const double time = counter == RING_COUNTER_PROCESS_CPU_NS && seal->number == 1 ? (double)seal->end_time : age;
    const double work = processors_of(file) * (time + MARGIN);

    /* The exporter may go on after its JVM, and a handler that is preempted is charged for a while, on any thread. */
    if (text_starts_with(ring_counter_name(counter), "cost."))
        return (double)growth <= 4 * work + MINUTE;
    if (text_ends_with(ring_counter_name(counter), "_ns") || text_ends_with(ring_counter_name(counter), "_bytes"))
        return (double)growth <= work;
    return (double)growth <= work / LEAST_NS_PER_COUNT;
}
