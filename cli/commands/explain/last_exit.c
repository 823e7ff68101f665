#include "cli/commands/explain/last_exit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/commands/explain/findings.h"
#include "cli/commands/explain/look_back.h"
#include "cli/common/ranking.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"
#include "lib/util/hash.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"

#define STACKS_PERIOD_NS ((int64_t)(30 * NS_PER_S))
#define MEMORY_PERIOD_NS ((int64_t)(600 * NS_PER_S))

enum {
    STACKS_SHOWN = 5,
};

static const struct {
    const char *name, *title, *event, *field;
} gauges[] = {
    {"heap_used", "Heap at the last collection", "jdk.GCHeapSummary", "heapUsed"},
    {"heap_limit", "Heap limit", "jdk.GCHeapConfiguration", "maxSize"},
    {"rss", "RSS", "jdk.ResidentSetSize", "size"},
    {"rss_peak", "Peak RSS", "jdk.ResidentSetSize", "peak"},
    {"cgroup_used", "Memory of the cgroup", "jdk.ContainerMemoryUsage", "memoryUsage"},
    {"cgroup_limit", "Limit of the cgroup", "jdk.ContainerConfiguration", "memoryLimit"},
};

struct run {
    uint8_t id[WINDOW_RUN_ID_SIZE];
    int64_t start, end;
    uint64_t service; /* any number that tells services apart */
};

struct runs {
    struct intern ids; /* numbers `list` */
    ARRAY(struct run) list;
};

struct ending {
    const struct run *run;
    struct label how, pid, exit_status;
    char service[CONF_NAME_MAX];
    int64_t signal, oom_kills;
    struct {
        int64_t time, bytes;
    } readings[COUNT_OF(gauges)];
    struct intern names;
    struct sites stacks;
    struct inquiry *inquiry; /* into its last seconds */
    struct causes causes;
};

static int add_run(struct runs *runs, const uint8_t *id, struct run part)
{
    uint32_t number = intern_add(&runs->ids, id, WINDOW_RUN_ID_SIZE);
    if (!number || (number > runs->list.count && !array_push(&runs->list)))
        return -ENOMEM;
    struct run *run = &runs->list.items[number - 1];
    memcpy(part.id, id, sizeof(part.id));
    part.start = run->end && run->start < part.start ? run->start : part.start;
    part.end = run->end > part.end ? run->end : part.end;
    *run = part;
    return 0;
}

static int add_run_of_window(void *runs, struct window *window)
{
    const char *name = window_attribute(window, "service.name");
    uint64_t service = name ? hash64(name, strlen(name), 0) : 0;
    return add_run(runs, window->run_id, (struct run){.start = window->start, .end = window->end, .service = service});
}

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct run *)right)->end, ((const struct run *)left)->end);
}

static int list_runs(struct selection *selection, struct runs *runs)
{
    int error = selection->file_count ? selection_read(selection, add_run_of_window, runs) : selection_list(selection);
    for (size_t i = 0; i < selection->listing.entries.count && !error; i++) {
        const struct store_entry *entry = &selection->listing.entries.items[i];
        error = add_run(
            runs, entry->name.run_id,
            (struct run){.start = entry->name.start, .end = entry->name.end, .service = (uintptr_t)entry->folder});
    }
    if (runs->list.count)
        qsort(runs->list.items, runs->list.count, sizeof(*runs->list.items), latest_first);
    return error;
}

static void keep_text(struct label *label, const char *text)
{
    if (text)
        snprintf(label->text, sizeof(label->text), "%s", text);
}

static int add_stacks(struct ending *ending, const struct window *window)
{
    struct places places = {.names = &ending->names, .window = window};
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        if (sample->time >= ending->run->end - STACKS_PERIOD_NS)
            sites_add(&ending->stacks, &(struct occurrence){
                                           .place = places_find(&places, sample->stack),
                                           .label = "",
                                           .thread = places_name(&ending->names, names_thread(window, sample->thread)),
                                           .in_period = true,
                                           .value = (double)sample->value,
                                       });
    }
    places_release(&places);
    return ending->stacks.failed || ending->names.failed ? -ENOMEM : 0;
}

static int add_to_ending(void *context, struct window *window)
{
    struct ending *ending = context;
    const char *service = window_attribute(window, "service.name");
    if (service)
        snprintf(ending->service, sizeof(ending->service), "%s", service);
    keep_text(&ending->pid, window_attribute(window, "process.pid"));
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];
        if (window_event_is(event, "ringprof.JvmEnd")) {
            keep_text(&ending->how, window_event_text(window, event, "how"));
            ending->signal = window_event_number(window, event, "signal");
            ending->oom_kills = window_event_number(window, event, "oomKills");
            keep_text(&ending->exit_status, window_attribute(window, "process.exit.code"));
        }
        for (size_t j = 0; j < COUNT_OF(gauges); j++) {
            if (window_event_is(event, gauges[j].event) && event->time >= ending->readings[j].time) {
                ending->readings[j].time = event->time;
                ending->readings[j].bytes = window_event_number(window, event, gauges[j].field);
            }
        }
    }
    return add_stacks(ending, window);
}

static void release_ending(struct ending *ending)
{
    causes_release(&ending->causes);
    inquiry_free(ending->inquiry);
    sites_release(&ending->stacks);
    intern_release(&ending->names);
}

static int read_ending(struct selection *selection, const struct run *run, int64_t length, struct ending *ending)
{
    release_ending(ending);
    *ending = (struct ending){.run = run};
    memcpy(selection->run_id, run->id, sizeof(run->id));
    selection->one_run = true;
    selection->query.since = run->end - length;
    selection_refresh(selection);
    return selection_read(selection, add_to_ending, ending);
}

/* The causes of the time that the stacks are of, set against as long a time before. */
static int find_causes(struct selection *selection, struct ending *ending)
{
    /* A name has whole milliseconds, and the last event may be in the next. */
    const struct stretch period = {ending->run->end - STACKS_PERIOD_NS,
                                   window_sum(ending->run->end, (int64_t)NS_PER_S)};
    selection->type = NULL;
    selection->every_snapshot = true;
    ending->inquiry = inquiry_new(&(struct question){.period = period, .before = period.start - STACKS_PERIOD_NS});
    int error = ending->inquiry ? look_at_end(selection, period, ending->inquiry) : -ENOMEM;
    return error ? error : inquiry_causes(ending->inquiry, &ending->causes);
}

/* A JVM that left no word is taken to have ended only once another of its service has started since. */
static bool has_successor(const struct runs *runs, const struct run *run)
{
    for (const struct run *other = runs->list.items; other < run; other++) {
        if (other->service == run->service && other->start >= run->end)
            return true;
    }
    return false;
}

static double reading_of(const struct ending *ending, const char *gauge)
{
    size_t i = 0;
    while (strcmp(gauges[i].name, gauge) != 0)
        i++;
    return (double)ending->readings[i].bytes;
}

/* The page cache fills any cgroup in time, so the JVM itself must have had most of it. */
static bool had_filled_its_cgroup(const struct ending *ending)
{
    const double limit = reading_of(ending, "cgroup_limit");
    return limit > 0 && reading_of(ending, "cgroup_used") >= 0.95 * limit && reading_of(ending, "rss") >= 0.9 * limit;
}

static void print_how(const struct ending *ending)
{
    const char *how = ending->how.text;
    struct buffer text = {0};
    if (strcmp(how, "exited") == 0)
        buffer_append_text(&text, "It shut down: by itself, or after a signal such as SIGTERM.");
    else if (strcmp(how, "out_of_memory") == 0 && *ending->exit_status.text)
        buffer_printf(&text, "It exited with status %s on an OutOfMemoryError, as -XX:+ExitOnOutOfMemoryError asks.",
                      ending->exit_status.text);
    else if (strcmp(how, "out_of_memory") == 0)
        buffer_append_text(
            &text, "It ran out of memory and aborted: on an OutOfMemoryError, under -XX:+CrashOnOutOfMemoryError, or "
                   "because the system refused it memory. Its hs_err file says which.");
    else if (strcmp(how, "crashed") == 0 && ending->signal == 0)
        buffer_append_text(&text, "It crashed; its hs_err file has the cause.");
    else if (strcmp(how, "crashed") == 0)
        buffer_printf(&text, "It crashed with signal %" PRId64 " (%s); see its hs_err file.", ending->signal,
                      strsignal((int)ending->signal));
    else if (strcmp(how, "oom_killed") == 0)
        buffer_printf(&text, "It ran out of memory, and the kernel killed it. OOM kills in its cgroup: %" PRId64 ".",
                      ending->oom_kills);
    else if (strcmp(how, "killed") == 0 && had_filled_its_cgroup(ending))
        buffer_append_text(&text,
                           "It was killed, most likely for lack of memory: it had filled its cgroup. An OOM kill "
                           "of the whole group leaves nobody to confirm that.");
    else if (strcmp(how, "killed") == 0)
        buffer_append_text(&text, "It was killed: by SIGKILL or another fatal signal, by abort() or _exit() in native "
                                  "code, or for lack of memory together with its exporter.");
    else
        buffer_append_text(
            &text,
            "It vanished, and its last seconds are not here. `ringprof ship` recovers them if its ring file is left.");
    terminal_print(stdout, strcmp(how, "exited") == 0 ? STYLE_BOLD : STYLE_WORSE, "%s", buffer_text(&text));
    buffer_release(&text);
}

static void print_text(struct ending *ending)
{
    const struct run *run = ending->run;
    terminal_print(stdout, STYLE_PLAIN, "JVM %s of %s was last seen at %s, after %s of recording.", ending->pid.text,
                   ending->service, label_moment(run->end).text, label_duration((double)(run->end - run->start)).text);
    print_how(ending);
    findings_print(&ending->causes, inquiry_ledger(ending->inquiry));
    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        if (ending->readings[i].bytes > 0)
            terminal_print(stdout, STYLE_PLAIN, "%s: %s", gauges[i].title,
                           label_amount(UNIT_BYTES, (double)ending->readings[i].bytes).text);
        else if (i == 0)
            terminal_print(stdout, STYLE_PLAIN, "No collection was recorded in its last 10 minutes.");
    }
    putchar('\n');
    terminal_print(stdout, STYLE_BOLD,
                   ending->stacks.list.count ? "Hottest stacks of its last 30 s:"
                                             : "It has no CPU samples in its last 30 s.");
    for (size_t i = 0; i < STACKS_SHOWN && i < ending->stacks.list.count; i++) {
        const struct site *site = &ending->stacks.list.items[i];
        terminal_print(stdout, STYLE_PLAIN, "   %.1f%%, %s of CPU time%s%s%s", 100 * site->value / ending->stacks.value,
                       label_duration(site->value).text, *site->thread ? ", as on thread \"" : "", site->thread,
                       *site->thread ? "\"" : "");
        site_print_frames(site, 3);
    }
}

static int print_json(struct ending *ending)
{
    struct cli_json json = cli_json_start();
    cli_json_text(&json, json.root, "service", ending->service);
    cli_json_count(&json, json.root, "pid", strtoull(ending->pid.text, NULL, 10));
    cli_json_moment(&json, json.root, "since", ending->run->start);
    cli_json_moment(&json, json.root, "until", ending->run->end);
    cli_json_text(&json, json.root, "how", *ending->how.text ? ending->how.text : "unknown");
    cli_json_count(&json, json.root, "signal", (uint64_t)ending->signal);
    cli_json_count(&json, json.root, "oom_kills", (uint64_t)ending->oom_kills);
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        int64_t bytes = ending->readings[i].bytes;
        cli_json_add(&json, json.root, gauges[i].name,
                     bytes > 0 ? cJSON_CreateNumber((double)bytes) : cJSON_CreateNull());
    }
    findings_add_json(&ending->causes, &json, json.root);
    cJSON *stacks = cli_json_add(&json, json.root, "stacks", cJSON_CreateArray());
    for (size_t i = 0; i < STACKS_SHOWN && i < ending->stacks.list.count; i++) {
        cJSON *object = cli_json_add(&json, stacks, NULL, cJSON_CreateObject());
        cli_json_real(&json, object, "cpu", ending->stacks.list.items[i].value);
        site_add_json(&ending->stacks.list.items[i], &json, object);
    }
    return cli_json_finish(&json, stdout);
}

static int hotter_first(const void *left, const void *right)
{
    return COMPARE(((const struct site *)right)->value, ((const struct site *)left)->value);
}

static int report(struct selection *selection, const struct run *run, struct ending *ending, bool as_json)
{
    int error = read_ending(selection, run, MEMORY_PERIOD_NS, ending);
    if (!error)
        error = find_causes(selection, ending);
    if (error)
        return ranking_fail(error);
    if (ending->stacks.list.count)
        qsort(ending->stacks.list.items, ending->stacks.list.count, sizeof(struct site), hotter_first);
    if (as_json)
        error = print_json(ending);
    else
        print_text(ending);
    return error ? ranking_fail(error) : CLI_OK;
}

int last_exit_explain(struct selection *selection, bool as_json)
{
    struct runs runs = {0};
    struct ending ending = {0};
    const struct run *ended = NULL;
    selection->type = "cpu";
    /* Given a live JVM, the question is about the one before it. */
    selection->one_run = false;
    int error = list_runs(selection, &runs);
    selection->as_stored = true;
    for (size_t i = 0; i < runs.list.count && !error && !ended; i++) {
        const struct run *run = &runs.list.items[i];
        error = read_ending(selection, run, (int64_t)NS_PER_S, &ending);
        ended = *ending.how.text || has_successor(&runs, run) ? run : NULL;
    }
    int status;
    if (error)
        status = ranking_fail(error);
    else if (ended)
        status = report(selection, ended, &ending, as_json);
    else if (runs.list.count)
        status = cli_fail(
            "no JVM's end is recorded. The latest was last seen at %s: it still runs, or it died with its exporter, "
            "and `ringprof ship` can recover its end",
            label_moment(runs.list.items[0].end).text);
    else
        status = selection_explain_empty(selection);
    release_ending(&ending);
    intern_release(&runs.ids);
    free(runs.list.items);
    return status;
}
