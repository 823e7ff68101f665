/* ringprof status: each profiled JVM, and whether all is well. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/common/command.h"
#include "cli/common/health.h"
#include "cli/common/json.h"
#include "cli/common/rings.h"
#include "cli/common/settings.h"
#include "cli/common/table.h"
#include "conf/probe.h"
#include "conf/quantity.h"
#include "lib/drain/status.h"
#include "lib/util/array.h"
#include "lib/util/text.h"

#define ANSWER_WAIT_NS (3 * NS_PER_S)

struct survey {
    const char *dir;
    uint32_t pid; /* only the JVM that knows itself by this id, or 0 for all */
    ARRAY(struct health) jvms;
    struct intern faults; /* of files that could not be opened */
    bool well;
};

static void note_unreadable(struct survey *survey, const char *path, int err)
{
    struct buffer line = {0};

    buffer_printf(&line, "cannot read %s: %s", path, cli_ring_fault(err));
    (void)intern_add(&survey->faults, buffer_text(&line), line.size);
    buffer_release(&line);
    survey->well = false;
}

/* Takes over the file. */
static int add_jvm(struct survey *survey, struct ring_file *file)
{
    struct health *health = array_push(&survey->jvms);

    if (!health) {
        ring_file_close(file);
        return -ENOMEM;
    }
    health->file = file;
    health_ask(health);
    return 0;
}

static int open_ring(struct survey *survey, const char *path)
{
    struct ring_file *file;
    const int err = ring_file_open(path, &file);

    /* Other users' files are no concern of ours, and a JVM may have ended just now. */
    if (err && err != -EPERM && err != -EACCES && err != -ENOENT && !survey->pid)
        note_unreadable(survey, path, err);
    if (err || (survey->pid && file->header.pid != survey->pid)) {
        ring_file_close(file);
        return 0;
    }
    return add_jvm(survey, file);
}

static int oldest_first(const void *a, const void *b)
{
    return COMPARE(((const struct health *)a)->file->header.start_epoch_ns,
                   ((const struct health *)b)->file->header.start_epoch_ns);
}

static int take_survey(struct survey *survey, const struct cli_arguments *args, const struct conf *conf)
{
    struct intern paths = {0};
    struct ring_file *file;
    const int own = survey->pid && !cli_value(args, "rings") ? cli_open_ring_of_process(survey->pid, &file) : -ESRCH;
    int err = own == 0 ? add_jvm(survey, file) : cli_find_rings(args, conf, &paths);

    if (own == -EPROTO || own == -ENOTSUP)
        note_unreadable(survey, "that process's ring file", own);
    for (uint32_t id = 1; id <= paths.count && !err; id++)
        err = open_ring(survey, intern_key(&paths, id));
    intern_release(&paths);
    if (survey->jvms.count)
        qsort(survey->jvms.items, survey->jvms.count, sizeof(struct health), oldest_first);

    const uint64_t deadline = ring_now() + ANSWER_WAIT_NS;

    for (size_t i = 0; i < survey->jvms.count; i++) {
        struct health *health = &survey->jvms.items[i];

        health_assess(health, deadline);
        survey->well &= health->problems.size == 0;
        if (health->problems.failed)
            err = -ENOMEM;
    }
    return err;
}

static double cost_percent(const struct health *health)
{
    return health->uptime_ns ? 100.0 * (double)health->cost_ns / (double)health->uptime_ns : 0;
}

static uint64_t backlog_of(const struct health *health)
{
    const struct status_delivery *delivery = &exporter_status(health->file)->delivery;

    return delivery->backlog_windows + delivery->queued_windows;
}

static void add_source(struct textbuf *sources, const char *name, uint64_t period)
{
    if (!period)
        return;
    textbuf_format(sources, "%s%s ", sources->length ? ", " : "", name);
    quantity_format(QUANTITY_DURATION, period > NS_PER_MS ? period - period % (100 * NS_PER_US) : period, sources);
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
        cli_table_cell(table, "%" PRIu64, backlog_of(health));
    } else {
        cli_table_cell(table, "-");
        cli_table_cell(table, "-");
    }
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

static int print_table(const struct survey *survey)
{
    static const char *const headings[] = {"PID",     "SERVICE", "STATE",  "UPTIME", "SOURCES", "COST",
                                           "SAMPLES", "LOST",    "STORED", "SENT",   "BACKLOG", "STORE"};
    struct cli_table table = {.columns = "rllrlrrrrrrl"};
    struct buffer notes = {0};

    for (size_t i = 0; i < COUNT_OF(headings) && survey->jvms.count; i++)
        cli_table_cell(&table, "%s", headings[i]);
    for (size_t i = 0; i < survey->jvms.count; i++) {
        add_row(&table, &survey->jvms.items[i]);
        add_notes(&notes, &survey->jvms.items[i]);
    }
    for (uint32_t id = 1; id <= survey->faults.count; id++) {
        text_append_printable(&notes, intern_key(&survey->faults, id));
        buffer_append_byte(&notes, '\n');
    }
    if (!survey->jvms.count) {
        buffer_append_text(&notes, "No profiled JVM of this user's has a ring file in ");
        text_append_printable(&notes, survey->dir);
        buffer_append_byte(&notes, '\n');
    } else if (survey->well) {
        buffer_append_text(&notes, "All is well.\n");
    }

    int err = cli_table_finish(&table, stdout);

    printf("%s%s", survey->jvms.count ? "\n" : "", buffer_text(&notes));
    if (!err)
        err = buffer_status(&notes);
    buffer_release(&notes);
    return err;
}

static void add_json_fault(struct cli_json *json, cJSON *parent, const struct status_failure *fault)
{
    char text[STATUS_TEXT_SIZE];

    status_failure_text(fault, text);
    cli_json_add(json, parent, "failing", cJSON_CreateBool(fault->lasting != 0));
    cli_json_text(json, parent, "last_error", text[0] ? text : NULL);
    cli_json_count(json, parent, "last_error_epoch_ns", fault->epoch_ns);
}

static void add_json_sources(struct cli_json *json, cJSON *jvm, uint32_t sources)
{
    for (const struct profile_type *type = profile_types; type < profile_types + SAMPLE_PROBE; type++)
        if (type->source_bit)
            cli_json_add(json, jvm, type->name, cJSON_CreateBool((sources & type->source_bit) != 0));
    cli_json_add(json, jvm, "alloc_unavailable", cJSON_CreateBool((sources & RING_SOURCE_ALLOC_UNAVAILABLE) != 0));
}

static void add_json_signal(struct cli_json *json, cJSON *export, const struct health *health, enum conf_signal signal)
{
    const struct status_signal *status = &exporter_status(health->file)->delivery.signals[signal];
    cJSON *object = cli_json_add(json, export, conf_signal_name(signal), cJSON_CreateObject());
    char url[CONF_SIGNAL_URL_MAX];

    cli_json_text(json, object, "url", conf_signal_url(&health->conf, signal, url) ? url : NULL);
    cli_json_count(json, object, "sent", status->windows_sent);
    cli_json_count(json, object, "items_sent", status->items_sent);
    cli_json_count(json, object, "refused", status->windows_refused);
    cli_json_count(json, object, "failed_attempts", status->failed_attempts);
    cli_json_add(json, object, "declined", cJSON_CreateBool(status->declined != 0));
}

static void add_json_probes(struct cli_json *json, cJSON *jvm, const struct health *health)
{
    cJSON *probes = cli_json_add(json, jvm, "probes", cJSON_CreateArray());

    for (const struct ring_probe_report *probe = health->probes; probe < health->probes + health->probe_count;
         probe++) {
        cJSON *item = cli_json_add(json, probes, NULL, cJSON_CreateObject());

        cli_json_text(json, item, "name", probe->status.name);
        cli_json_text(json, item, "kind", conf_probe_kind_name(probe->status.kind));
        cli_json_text(json, item, "state", ring_probe_state_name(probe->status.state));
        cli_json_text(json, item, "detail", probe->status.detail[0] ? probe->status.detail : NULL);
        cli_json_count(json, item, "samples", probe->samples);
        cli_json_count(json, item, "count", probe->count);
    }
}

static void add_json_outputs(struct cli_json *json, cJSON *jvm, const struct health *health)
{
    const struct exporter_status *status = exporter_status(health->file);
    cJSON *store = cli_json_add(json, jvm, "store", cJSON_CreateObject());
    cJSON *export = cli_json_add(json, jvm, "export", cJSON_CreateObject());
    char url[CONF_SIGNAL_URL_MAX];

    cli_json_text(json, store, "dir", health->conf.store.dir);
    cli_json_count(json, store, "windows", status->store.windows_stored);
    cli_json_count(json, store, "unsent_dropped", status->store.unsent_dropped);
    add_json_fault(json, store, &status->store.failure);
    cli_json_text(json, export, "url", conf_signal_url(&health->conf, CONF_PROFILES, url) ? url : NULL);
    cli_json_count(json, export, "sent", status->delivery.windows_sent);
    cli_json_count(json, export, "refused", status->delivery.windows_refused);
    cli_json_count(json, export, "dropped", status->delivery.windows_dropped);
    cli_json_count(json, export, "bytes_sent", status->delivery.bytes_sent);
    cli_json_count(json, export, "backlog", backlog_of(health));
    cli_json_count(json, export, "backlog_in_memory", status->delivery.queued_windows);
    cli_json_count(json, export, "last_success_epoch_ns", status->delivery.last_success_epoch_ns);
    add_json_fault(json, export, &status->delivery.failure);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        add_json_signal(json, export, health, signal);
}

static void add_json_jvm(struct cli_json *json, cJSON *jvm, const struct health *health)
{
    const struct ring_file *file = health->file;
    struct buffer run_id = {0};

    buffer_append_hex(&run_id, file->header.run_id, sizeof(file->header.run_id));
    cli_json_count(json, jvm, "pid", file->header.pid);
    cli_json_text(json, jvm, "service", health->service);
    cli_json_text(json, jvm, "run_id", buffer_text(&run_id));
    cli_json_text(json, jvm, "ring_file", file->path);
    cli_json_text(json, jvm, "state", health->state);
    cli_json_add(json, jvm, "ok", cJSON_CreateBool(health->problems.size == 0));
    json->failed |= run_id.failed;
    buffer_release(&run_id);

    cJSON *problems = cli_json_add(json, jvm, "problems", cJSON_CreateArray());

    for (const char *problem = NULL; (problem = health_next_problem(health, problem));)
        cli_json_text(json, problems, NULL, problem);
    cli_json_count(json, jvm, "uptime_ns", health->uptime_ns);
    cli_json_count(json, jvm, "exporter_pid", atomic_load(&file->state->exporter_pid));
    cli_json_count(json, jvm, "cpu_period_ns", atomic_load(&file->state->cpu_period_ns));
    cli_json_count(json, jvm, "wall_period_ns", atomic_load(&file->state->wall_period_ns));
    add_json_sources(json, jvm, atomic_load(&file->state->sources));
    add_json_probes(json, jvm, health);
    cli_json_count(json, jvm, "cost_ns", health->cost_ns);
    cli_json_count(json, jvm, "samples", health->samples);
    cli_json_count(json, jvm, "samples_lost", health->samples_lost);
    add_json_outputs(json, jvm, health);

    cJSON *counters = cli_json_add(json, jvm, "counters", cJSON_CreateObject());

    for (enum ring_counter counter = 0; counter < RING_COUNTER_COUNT; counter++)
        cli_json_count(json, counters, ring_counter_name(counter), ring_counter(file, counter));
}

static int print_json(const struct survey *survey)
{
    struct cli_json json = cli_json_start();

    cli_json_add(&json, json.root, "ok", cJSON_CreateBool(survey->well));

    cJSON *jvms = cli_json_add(&json, json.root, "jvms", cJSON_CreateArray());
    cJSON *faults = cli_json_add(&json, json.root, "faults", cJSON_CreateArray());

    for (size_t i = 0; i < survey->jvms.count; i++)
        add_json_jvm(&json, cli_json_add(&json, jvms, NULL, cJSON_CreateObject()), &survey->jvms.items[i]);
    for (uint32_t id = 1; id <= survey->faults.count; id++)
        cli_json_text(&json, faults, NULL, intern_key(&survey->faults, id));
    return cli_json_finish(&json, stdout);
}

static int run_status(const struct cli_arguments *args)
{
    const char *rings = cli_value(args, "rings");
    struct conf conf;
    struct survey survey = {.dir = rings ? rings : conf.ring.dir, .well = true};
    int status = args->operand_count ? cli_parse_pid(args->command, args->operands[0], &survey.pid) : CLI_OK;

    if (status != CLI_OK)
        return status;
    (void)cli_load_settings(&conf, NULL, NULL);

    const int err = take_survey(&survey, args, &conf);

    if (err)
        status =
            cli_fail("cannot read the folder %s: %s; give the JVMs' ring.dir with --rings", survey.dir, strerror(-err));
    else if (args->operand_count && !survey.jvms.count)
        status = cli_fail("process %s is not a profiled JVM that this user may look at", args->operands[0]);
    else if ((cli_value(args, "json") ? print_json(&survey) : print_table(&survey)) != 0)
        status = cli_fail("out of memory");
    else if (!survey.well)
        status = CLI_FAILED;
    for (size_t i = 0; i < survey.jvms.count; i++)
        health_release(&survey.jvms.items[i]);
    free(survey.jvms.items);
    intern_release(&survey.faults);
    return status;
}

const struct cli_command cli_status = {
    .name = "status",
    .usage = "[PID] [--rings DIR] [--json]",
    .summary = "Show each profiled JVM, and whether all is well",
    .details =
        "COST is the CPU time of agent and exporter since the start, as a share of one CPU. SAMPLES and LOST count\n"
        "samples; STORED, SENT and BACKLOG count windows. The exit status is 1 if anything is wrong.\n",
    .options = {{"rings", 0, "DIR", "Where the ring files are (default: ring.dir)"},
                {"json", 0, NULL, "Print JSON instead of a table"}},
    .max_operands = 1,
    .run = run_status,
};
