#include <inttypes.h>

#include "base/clock.h"
#include "cli/commands/status/survey.h"
#include "cli/common/table.h"
#include "conf/quantity.h"
#include "lib/drain/status.h"
#include "lib/util/text.h"

static double cost_percent(const struct health *health)
{
    return health->uptime_ns ? 100.0 * (double)health->cost_ns / (double)health->uptime_ns : 0;
}

static void add_source(struct textbuf *sources, const char *name, uint64_t period)
{
    if (!period)
        return;
    textbuf_format(sources, "%s%s ", sources->length ? ", " : "", name);
    quantity_format(QUANTITY_DURATION, period > NS_PER_MS ? period - period % (100 * NS_PER_US) : period, sources);
}

static void add_history(struct cli_table *table, int64_t oldest)
{
    const int64_t minutes = ((int64_t)clock_ns(CLOCK_REALTIME) - oldest) / (60 * (int64_t)NS_PER_S);
    const int64_t hours = minutes / 60;

    if (!oldest || minutes < 0)
        cli_table_cell(table, "-");
    else if (hours >= 24)
        cli_table_cell(table, "%" PRId64 "d%" PRId64 "h", hours / 24, hours % 24);
    else if (hours)
        cli_table_cell(table, "%" PRId64 "h%" PRId64 "m", hours, minutes % 60);
    else
        cli_table_cell(table, "%" PRId64 "m", minutes);
}

static void add_row(struct cli_table *table, const struct health *health)
{
    const struct ring_file *file = health->file;
    const uint64_t seconds = health->uptime_ns / NS_PER_S;
    char text[128];
    struct textbuf sources = textbuf_in(text, sizeof(text));

    add_source(&sources, "cpu", atomic_load(&file->state->cpu_period_ns));
    add_source(&sources, "wall", atomic_load(&file->state->wall_period_ns));
    for (enum sample_type type = 0; type < SAMPLE_PROBE; type++)
        if (atomic_load(&file->state->sources) & profile_types[type].source_bit)
            textbuf_format(&sources, "%s%s", sources.length ? ", " : "", profile_types[type].name);
    if (atomic_load(&file->state->sources) & RING_SOURCE_ALLOC_UNAVAILABLE)
        textbuf_format(&sources, "%salloc unavailable", sources.length ? ", " : "");
    if (health->probe_count)
        textbuf_format(&sources, "%s%zu probe%s", sources.length ? ", " : "", health->probe_count,
                       health->probe_count > 1 ? "s" : "");
    cli_table_cell(table, "%" PRIu32, file->header.pid);
    cli_table_cell(table, "%s", health->service);
    cli_table_cell(table, "%s", health->state);
    cli_table_cell(table, "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, seconds / 3600, seconds / 60 % 60, seconds % 60);
    cli_table_cell(table, "%s", sources.length ? text : "none");
    cli_table_cell(table, "%.2f%%", cost_percent(health));
    cli_table_cell(table, "%" PRIu64, health->samples);
    cli_table_cell(table, "%" PRIu64, health->samples_lost);
    cli_table_cell(table, "%" PRIu64, atomic_load(&exporter_status(file)->store.windows_stored));
    if (conf_sends_any(&health->conf)) {
        cli_table_cell(table, "%" PRIu64, atomic_load(&exporter_status(file)->delivery.windows_sent));
        cli_table_cell(table, "%" PRIu64, health_backlog(health));
    } else {
        cli_table_cell(table, "-");
        cli_table_cell(table, "-");
    }
    add_history(table, health->oldest);
    cli_table_cell(table, "%s", health->conf.store.dir);
}

static void add_line(struct buffer *out, const struct health *health, const char *label, const char *text)
{
    buffer_printf(out, "%" PRIu32 " ", health->file->header.pid);
    text_append_printable(out, health->service);
    buffer_printf(out, ": %s", label);
    text_append_printable(out, text);
    buffer_append_byte(out, '\n');
}

/* One that is refused is among the problems. */
static void add_probe_note(struct buffer *out, const struct health *health, const struct ring_probe_report *probe)
{
    const struct ring_probe_status *status = &probe->status;
    char text[sizeof(*probe) + 64];
    struct textbuf note = textbuf_in(text, sizeof(text));

    if (status->state == RING_PROBE_REFUSED)
        return;
    textbuf_format(&note, "%s is %s", status->name, ring_probe_state_name(status->state));
    if (status->state == RING_PROBE_ACTIVE || probe->count)
        textbuf_format(&note, ", and has counted %" PRIu64, probe->count);
    if (status->detail[0])
        textbuf_format(&note, ": %s", status->detail);
    add_line(out, health, "probe ", text);
}

static void add_notes(struct buffer *out, const struct health *health)
{
    const struct exporter_status *status = exporter_status(health->file);
    char text[STATUS_TEXT_SIZE];

    for (const char *problem = NULL; (problem = health_next_problem(health, problem));)
        add_line(out, health, "", problem);
    (void)snprintf(text, sizeof(text), "%" PRIu32 " threads; `ringprof explain` shows them",
                   atomic_load(&health->file->state->deadlocked_threads));
    if (text[0] != '0')
        add_line(out, health, "the application has a deadlock of ", text);
    for (size_t i = 0; i < health->probe_count; i++)
        add_probe_note(out, health, &health->probes[i]);
    status_failure_text(&status->delivery.failure, text);
    if (text[0] && !status->delivery.failure.lasting)
        add_line(out, health, "last export error, now over: ", text);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (status->delivery.signals[signal].declined)
            add_line(out, health, "the backend takes no ", conf_signal_name(signal));
    (void)snprintf(text, sizeof(text), "%" PRIu64, atomic_load(&status->store.unsent_dropped));
    if (status->store.unsent_dropped)
        add_line(out, health, "unsent windows that retention dropped: ", text);
}

int survey_print_table(const struct survey *survey)
{
    static const char *const headings[] = {"PID",  "SERVICE", "STATE", "UPTIME",  "SOURCES", "COST", "SAMPLES",
                                           "LOST", "STORED",  "SENT",  "BACKLOG", "HISTORY", "STORE"};
    struct cli_table table = {.columns = "rllrlrrrrrrrl"};
    struct buffer notes = {0};

    for (size_t i = 0; i < COUNT_OF(headings) && survey->jvms.count; i++)
        cli_table_cell(&table, "%s", headings[i]);
    for (size_t i = 0; i < survey->jvms.count; i++) {
        add_row(&table, &survey->jvms.items[i]);
        add_notes(&notes, &survey->jvms.items[i]);
    }
    for (uint32_t id = 1; id <= survey->failures.count; id++) {
        text_append_printable(&notes, intern_key(&survey->failures, id));
        buffer_append_byte(&notes, '\n');
    }
    if (!survey->jvms.count) {
        buffer_append_text(&notes, "No profiled JVM of this user's has a ring file in ");
        text_append_printable(&notes, survey->dir);
        buffer_append_byte(&notes, '\n');
    } else if (survey->well) {
        buffer_append_text(&notes, "The profiler is well. For how the application is doing, run `ringprof explain`.\n");
    }

    int err = cli_table_finish(&table, stdout);

    printf("%s%s", survey->jvms.count ? "\n" : "", buffer_text(&notes));
    if (!err)
        err = buffer_status(&notes);
    buffer_release(&notes);
    return err;
}
