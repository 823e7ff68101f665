#include "lib/analysis/ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/util/text.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"

#define LEAST_GAP_NS ((int64_t)NS_PER_S)

static void add_amount(struct sites *account, const char *label, const struct window *window, int64_t amount,
                       uint32_t thread, uint32_t stack)
{
    if (amount > 0)
        sites_add(account, label, window, &(struct window_sample){.value = amount, .thread = thread, .stack = stack});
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
static void add_safepoint(struct ledger *ledger, const struct window *window, const struct window_event *event)
{
    const char *operation = window_event_text(window, event, "operation");
    int64_t delay = *operation ? window_event_number(window, event, "timeToSafepoint") : event->duration;
    const struct window_event *end = window->events.items + window->events.count;
    for (const struct window_event *next = event + 1; !*operation && next < end && next < event + 64; next++) {
        if (window_event_is(next, "jdk.ExecuteVMOperation") &&
            window_event_number(window, next, "safepointId") == window_event_number(window, event, "safepointId"))
            operation = window_event_text(window, next, "operation");
    }
    add_amount(&ledger->accounts[ACCOUNT_SAFEPOINT], operation, window, delay,
               (uint32_t)window_event_number(window, event, "delayedBy"), event->stack);
}

static void widen(struct stretch *readings, int64_t reading, bool is_first)
{
    readings->start = is_first || reading < readings->start ? reading : readings->start;
    readings->end = is_first || reading > readings->end ? reading : readings->end;
}

static void add_throttling(struct ledger *ledger, const struct window *window, const struct window_event *event)
{
    uint32_t number = intern_add(&ledger->throttled_runs, window->run_id, sizeof(window->run_id));
    bool is_first = number > ledger->throttling.count;
    if (ledger->failed || !number || (is_first && !array_push(&ledger->throttling))) {
        ledger->failed = true;
        return;
    }
    struct throttling *run = &ledger->throttling.items[number - 1];
    widen(&run->time, window_event_number(window, event, "cpuThrottledTime"), is_first);
    widen(&run->slices, window_event_number(window, event, "cpuElapsedSlices"), is_first);
    widen(&run->throttled_slices, window_event_number(window, event, "cpuThrottledSlices"), is_first);
}

static void add_event(struct ledger *ledger, const struct window *window, const struct window_event *event)
{
    if (window_event_is(event, "jdk.GCPhasePause")) {
        add_amount(&ledger->accounts[ACCOUNT_GC], window_event_text(window, event, "name"), window, event->duration, 0,
                   0);
    } else if (window_event_is(event, "jdk.SafepointBegin")) {
        add_safepoint(ledger, window, event);
    } else if (window_event_is(event, "jdk.ExecuteVMOperation")) {
        const char *operation = window_event_text(window, event, "operation");
        if (window_event_number(window, event, "safepoint") && !is_collection(operation))
            add_amount(&ledger->accounts[ACCOUNT_OPERATION], operation, window, event->duration, 0, 0);
    } else if (window_event_is(event, "ringprof.Deadlock")) {
        add_amount(&ledger->accounts[ACCOUNT_DEADLOCK],
                   names_thread(window, (uint32_t)window_event_number(window, event, "holder")), window, 1,
                   event->thread, event->stack);
    } else if (window_event_is(event, "ringprof.OutOfMemoryError")) {
        add_amount(&ledger->accounts[ACCOUNT_OUT_OF_MEMORY], window_event_text(window, event, "kind"), window,
                   window_event_number(window, event, "count"), event->thread, event->stack);
    } else if (window_event_is(event, "jdk.ContainerCPUThrottling")) {
        add_throttling(ledger, window, event);
    } else if (window_event_is(event, "jdk.GCHeapSummary")) {
        int64_t used = window_event_number(window, event, "heapUsed");
        if (text_starts_with(window_event_text(window, event, "when"), "After") && used > ledger->heap_after_gc)
            ledger->heap_after_gc = used;
    } else if (window_event_is(event, "jdk.GCHeapConfiguration")) {
        ledger->heap_limit = window_event_number(window, event, "maxSize");
    } else if (window_event_is(event, "jdk.Compilation")) {
        /* Only our windows have samples of the compiler's threads, which say it better. */
        if (!window->counters.count)
            add_amount(&ledger->accounts[ACCOUNT_COMPILER], "", window, event->duration, event->thread, 0);
    } else {
        ledger->code_cache_full += window_event_is(event, "jdk.CodeCacheFull");
        ledger->deoptimizations += window_event_is(event, "jdk.Deoptimization");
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

static void add_coverage(struct ledger *ledger, const struct window *window)
{
    const char *service = window_attribute(window, "service.name");
    if (service && !intern_add(&ledger->services, service, strlen(service)))
        ledger->failed = true;
    struct stretch *last = ledger->covered.count ? &ledger->covered.items[ledger->covered.count - 1] : NULL;
    if (last && window->start >= last->start && window->start <= last->end)
        widen(last, window->end, false);
    else if ((last = array_push(&ledger->covered)))
        *last = (struct stretch){window->start, window->end};
    else
        ledger->failed = true;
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

int ledger_add(void *context, struct window *window)
{
    struct ledger *ledger = context;
    if (window->end <= window->start)
        return 0;
    ledger->has_events |= records_gc(window);
    for (size_t i = 0; i < window->events.count; i++)
        add_event(ledger, window, &window->events.items[i]);
    add_losses(ledger, window);
    add_coverage(ledger, window);
    ledger_add_samples(ledger, window);
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        ledger->failed |= ledger->accounts[i].failed;
    return ledger->failed ? -ENOMEM : tally_add(&ledger->code, window);
}

static int earlier_first(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start, ((const struct stretch *)right)->start);
}

int ledger_find_gaps(struct ledger *ledger, struct stretch asked)
{
    qsort(ledger->covered.items, ledger->covered.count, sizeof(struct stretch), earlier_first);
    int64_t reached = asked.start ? asked.start : ledger->code.start;
    for (size_t i = 0; i <= ledger->covered.count; i++) {
        struct stretch next = i < ledger->covered.count ? ledger->covered.items[i] : (struct stretch){asked.end, 0};
        if (next.start - reached >= LEAST_GAP_NS) {
            if (!array_push(&ledger->gaps))
                return -ENOMEM;
            ledger->gaps.items[ledger->gaps.count - 1] = (struct stretch){reached, next.start};
        }
        reached = next.end > reached ? next.end : reached;
    }
    return 0;
}

void ledger_release(struct ledger *ledger)
{
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        sites_release(&ledger->accounts[i]);
    tally_release(&ledger->code);
    intern_release(&ledger->throttled_runs);
    intern_release(&ledger->services);
    intern_release(&ledger->workers);
    free(ledger->throttling.items);
    free(ledger->covered.items);
    free(ledger->gaps.items);
}
