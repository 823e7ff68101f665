#include "lib/analysis/ledger.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/util/text.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"

#define LEAST_GAP_NS ((int64_t)NS_PER_S)
#define READINGS_APART_NS ((int64_t)(5 * NS_PER_S))
#define FIRST_MOMENTS_NS ((int64_t)(5 * NS_PER_S))

struct site *ledger_book(struct booking *booking, enum account account, uint32_t thread, uint32_t stack,
                         struct occurrence occurrence)
{
    struct ledger *ledger = booking->ledger;
    occurrence.place = occurrence.place ? occurrence.place : places_find(&booking->places, stack);
    occurrence.thread = places_name(&ledger->names, names_thread(booking->window, thread));
    occurrence.slice = (uint32_t)(ledger->slices.count - 1);
    occurrence.in_period = booking->slice->role == ROLE_PERIOD;
    return sites_add(&ledger->accounts[account], &occurrence);
}

static void add_amount(struct booking *booking, const struct window_event *event, enum account account,
                       const char *label, int64_t amount, uint32_t thread, uint32_t stack)
{
    if (account <= ACCOUNT_OPERATION)
        booking->slice->longest[account] = fmax(booking->slice->longest[account], (double)amount);
    if (amount > 0)
        ledger_book(booking, account, thread, stack,
                    (struct occurrence){.label = places_name(&booking->ledger->names, label),
                                        .value = (double)amount * (double)window_event_count(event)});
}

static bool is_collection(const char *operation)
{
    static const char *const marks[] = {"GC", "Collect", "G1", "CMS", "Shenandoah"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(operation, marks[i]) && !strstr(operation, "HeapInspection"))
            return true;
    }
    /* ZGC's are such as ZMarkStart, and XMarkStart in JDK 21. */
    return (*operation == 'Z' || *operation == 'X') && operation[1] >= 'A' && operation[1] <= 'Z';
}

/* The JDK's own event names no operation: it lasts until the safepoint is reached, and the operation's follows. */
static void add_safepoint(struct booking *booking, const struct window_event *event)
{
    const struct window *window = booking->window;
    const char *operation = window_event_text(window, event, "operation");
    int64_t delay = *operation ? window_event_number(window, event, "timeToSafepoint") : event->duration;
    const struct window_event *end = window->events.items + window->events.count;
    for (const struct window_event *next = event + 1; !*operation && next < end && next < event + 64; next++) {
        if (window_event_is(next, "jdk.ExecuteVMOperation") &&
            window_event_number(window, next, "safepointId") == window_event_number(window, event, "safepointId"))
            operation = window_event_text(window, next, "operation");
    }
    add_amount(booking, event, ACCOUNT_SAFEPOINT, operation, delay,
               (uint32_t)window_event_number(window, event, "delayedBy"), event->stack);
}

/* The cgroup's counters only rise, so a reading counts against the one before, unless time is missing between. */
static void add_throttling(struct booking *booking, const struct window_event *event)
{
    static const char *const fields[] = {"cpuThrottledTime", "cpuElapsedSlices", "cpuThrottledSlices"};
    struct ledger_run *run = booking->run;
    const bool follows = run->throttled_at && event->time >= run->throttled_at &&
                         run->throttled_at >= window_sum(booking->window->start, -READINGS_APART_NS);
    double growth[COUNT_OF(fields)];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        int64_t reading = window_event_number(booking->window, event, fields[i]);
        growth[i] = follows ? fmax(0, (double)reading - (double)run->throttled[i]) : 0;
        run->throttled[i] = reading;
    }
    run->throttled_at = event->time;
    ledger_book(booking, ACCOUNT_THROTTLING, 0, 0, (struct occurrence){.label = "", .value = growth[0]});
    if (booking->slice->role == ROLE_PERIOD) {
        booking->ledger->cpu_slices += growth[1];
        booking->ledger->throttled_slices += growth[2];
    }
}

static void add_heap(struct booking *booking, const struct window_event *event)
{
    double used = (double)window_event_number(booking->window, event, "heapUsed");
    struct slice_of_time *slice = booking->slice;
    if (!text_starts_with(window_event_text(booking->window, event, "when"), "After"))
        return;
    slice->heap_after_gc = slice->heap_after_gc > 0 ? fmin(slice->heap_after_gc, used) : used;
    if (slice->role == ROLE_PERIOD)
        booking->ledger->heap_after_gc = fmax(booking->ledger->heap_after_gc, used);
}

static double real_of(const struct window *window, const struct window_event *event, const char *name)
{
    union window_value value;
    const struct event_field *field = window_event_field(window, event, name, &value);
    return field && field->kind == FIELD_PERCENTAGE && isfinite(value.real) ? value.real : 0;
}

static void count_event(struct ledger *ledger, const struct window *window, const struct window_event *event)
{
    const double count = (double)window_event_count(event);
    if (window_event_is(event, "jdk.GarbageCollection")) {
        ledger->collections += count;
        ledger->asked_collections += strcmp(window_event_text(window, event, "cause"), "System.gc()") == 0 ? count : 0;
    } else if (window_event_is(event, "jdk.CPULoad")) {
        ledger->load_readings++;
        ledger->host_load += real_of(window, event, "machineTotal");
        ledger->others_load += real_of(window, event, "machineTotal") - real_of(window, event, "jvmUser") -
                               real_of(window, event, "jvmSystem");
    }
    ledger->code_cache_full += window_event_is(event, "jdk.CodeCacheFull");
    ledger->deoptimizations += window_event_is(event, "jdk.Deoptimization") ? (size_t)window_event_count(event) : 0;
}

static void add_gauge(struct booking *booking, const struct window_event *event)
{
    const struct window *window = booking->window;
    if (window_event_is(event, "jdk.GCHeapSummary"))
        add_heap(booking, event);
    else if (window_event_is(event, "jdk.GCHeapConfiguration"))
        booking->run->heap_limit = (double)window_event_number(window, event, "maxSize");
    else if (window_event_is(event, "jdk.ContainerConfiguration"))
        booking->run->memory_limit = (double)window_event_number(window, event, "memoryLimit");
    else if (window_event_is(event, "jdk.ResidentSetSize"))
        booking->run->memory_used = (double)window_event_number(window, event, "size");
    else if (window_event_is(event, "jdk.JavaThreadStatistics"))
        booking->slice->threads = (double)window_event_number(window, event, "activeCount");
    else if (window_event_is(event, "jdk.JVMInformation"))
        booking->run->started = window_event_number(window, event, "jvmStartTime");
    else if (booking->slice->role == ROLE_PERIOD)
        count_event(booking->ledger, window, event);
}

/* Some libraries make an error in advance, for when there is no room to make one. */
static void add_lack_of_memory(struct booking *booking, const struct window_event *event)
{
    const char *kind = window_event_text(booking->window, event, "kind");
    const char *maker = places_find(&booking->places, event->stack)->frames[0].name;
    if (strcmp(kind, "other") != 0 || !maker || !text_ends_with(maker, "init>"))
        add_amount(booking, event, ACCOUNT_OUT_OF_MEMORY, kind, window_event_number(booking->window, event, "count"),
                   event->thread, event->stack);
}

static void add_event(struct booking *booking, const struct window_event *event)
{
    const struct window *window = booking->window;
    if (window_event_is(event, "jdk.GCPhasePause")) {
        add_amount(booking, event, ACCOUNT_GC, window_event_text(window, event, "name"), event->duration, 0, 0);
    } else if (window_event_is(event, "jdk.SafepointBegin")) {
        add_safepoint(booking, event);
    } else if (window_event_is(event, "jdk.ExecuteVMOperation")) {
        const char *operation = window_event_text(window, event, "operation");
        if (window_event_number(window, event, "safepoint") && !is_collection(operation))
            add_amount(booking, event, ACCOUNT_OPERATION, operation, event->duration, 0, 0);
    } else if (window_event_is(event, "ringprof.Deadlock")) {
        /* Each window tells of it anew, so the label has to keep its threads apart. */
        struct buffer label = {0};
        buffer_printf(&label, "\"%s\" waits for a lock that \"%s\" holds", names_thread(window, event->thread),
                      names_thread(window, (uint32_t)window_event_number(window, event, "holder")));
        add_amount(booking, event, ACCOUNT_DEADLOCK, buffer_text(&label), 1, event->thread, event->stack);
        booking->ledger->failed |= label.failed;
        buffer_release(&label);
    } else if (window_event_is(event, "ringprof.OutOfMemoryError")) {
        add_lack_of_memory(booking, event);
    } else if (window_event_is(event, "jdk.ContainerCPUThrottling")) {
        add_throttling(booking, event);
    } else if (window_event_is(event, "jdk.Compilation")) {
        /* Only our windows have samples of the compiler's threads, which say it better. */
        if (!window->counters.count)
            add_amount(booking, event, ACCOUNT_COMPILER, "", event->duration, event->thread, 0);
    } else {
        add_gauge(booking, event);
    }
}

static void add_losses(struct ledger *ledger, const struct window *window)
{
    for (size_t i = 0; i < window->counters.count; i++) {
        const char *name = window_string(window, window->counters.items[i].name);
        double value = (double)window->counters.items[i].value;
        if (strcmp(name, "lost.windows") == 0)
            ledger->lost_windows += value;
        else if (strcmp(name, "lost.log_lines") == 0)
            ledger->lost_log_lines += value;
        else if (text_starts_with(name, "lost.") && strcmp(name, "lost.messages") != 0 &&
                 strcmp(name, "lost.jfr_chunks") != 0)
            ledger->lost_samples += value;
        else if (strcmp(name, "left_out.gc") == 0 || strcmp(name, "left_out.safepoint") == 0)
            ledger->left_out_events += value;
    }
}

/* Another profiler's recording has none of our settings. */
static bool records_gc(const struct window *window)
{
    const char *enabled = window_setting(window, "gc.enabled");
    const char *groups = window_setting(window, "events");
    if (enabled && strcmp(enabled, "auto") != 0)
        return strcmp(enabled, "true") == 0;
    return groups ? strstr(groups, "gc") != NULL : window->events.count > 0;
}

static void describe_period(struct ledger *ledger, const struct window *window)
{
    const char *service = window_attribute(window, "service.name");
    if (service && !intern_add(&ledger->services, service, strlen(service)))
        ledger->failed = true;
    ledger->has_events |= records_gc(window);
    add_losses(ledger, window);
}

static bool open_slice(struct booking *booking, enum role role)
{
    struct ledger *ledger = booking->ledger;
    const struct window *window = booking->window;
    uint32_t run = intern_add(&ledger->run_ids, window->run_id, sizeof(window->run_id));
    if (!run || (run > ledger->runs.count && !array_push(&ledger->runs)) ||
        !(booking->slice = array_push(&ledger->slices)))
        return false;
    *booking->slice = (struct slice_of_time){
        .time = {window->start, window->end},
        .seconds = ((double)window->end - (double)window->start - (double)window->repeated) / 1e9,
        .role = role,
        .run = run - 1,
    };
    booking->run = &ledger->runs.items[run - 1];
    booking->run->last_seen = window->end > booking->run->last_seen ? window->end : booking->run->last_seen;
    struct ledger_side *side = &ledger->sides[role];
    side->time.start = !side->time.end || window->start < side->time.start ? window->start : side->time.start;
    side->time.end = window->end > side->time.end ? window->end : side->time.end;
    side->seconds += booking->slice->seconds;
    return true;
}

int ledger_add(struct ledger *ledger, const struct window *window, enum role role)
{
    struct booking booking = {
        .ledger = ledger, .window = window, .places = {.names = &ledger->names, .window = window}};
    if (window->end <= window->start)
        return 0;
    if (ledger->failed || !open_slice(&booking, role)) {
        ledger->failed = true;
        return -ENOMEM;
    }
    if (role == ROLE_PERIOD)
        describe_period(ledger, window);
    for (size_t i = 0; i < window->events.count; i++)
        add_event(&booking, &window->events.items[i]);
    booking.slice->is_starting = window->start < window_sum(booking.run->started, FIRST_MOMENTS_NS);
    ledger_add_samples(&booking);
    places_release(&booking.places);
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        ledger->failed |= ledger->accounts[i].failed;
    ledger->failed |= ledger->names.failed;
    return ledger->failed ? -ENOMEM : 0;
}

static int earlier_first(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start, ((const struct stretch *)right)->start);
}

int ledger_find_gaps(struct ledger *ledger, struct stretch asked)
{
    struct stretch *covered = calloc(ledger->slices.count + 1, sizeof(*covered));
    size_t count = 0;
    if (!covered)
        return -ENOMEM;
    for (size_t i = 0; i < ledger->slices.count; i++) {
        if (ledger->slices.items[i].role == ROLE_PERIOD)
            covered[count++] = ledger->slices.items[i].time;
    }
    qsort(covered, count, sizeof(*covered), earlier_first);
    covered[count++] = (struct stretch){asked.end, 0};
    int64_t reached = asked.start ? asked.start : ledger->sides[ROLE_PERIOD].time.start;
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        if (covered[i].start - reached >= LEAST_GAP_NS) {
            struct stretch *gap = array_push(&ledger->gaps);
            if (gap)
                *gap = (struct stretch){reached, covered[i].start};
            error = gap ? 0 : -ENOMEM;
        }
        reached = covered[i].end > reached ? covered[i].end : reached;
    }
    free(covered);
    return error;
}

void ledger_release(struct ledger *ledger)
{
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        sites_release(&ledger->accounts[i]);
    intern_release(&ledger->names);
    intern_release(&ledger->run_ids);
    intern_release(&ledger->services);
    free(ledger->slices.items);
    free(ledger->runs.items);
    free(ledger->gaps.items);
}
