#include "cli/common/json.h"
#include "cli/commands/status/survey.h"
#include "conf/probe.h"
#include "lib/drain/status.h"

static void add_json_failure(struct cli_json *json, cJSON *parent, const struct status_failure *failure)
{
    char text[STATUS_TEXT_SIZE];

    status_failure_text(failure, text);
    cli_json_add(json, parent, "failing", cJSON_CreateBool(failure->lasting != 0));
    cli_json_text(json, parent, "last_error", text[0] ? text : NULL);
    cli_json_count(json, parent, "last_error_epoch_ns", failure->epoch_ns);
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
    cli_json_count(json, store, "oldest_epoch_ns", (uint64_t)health->oldest);
    cli_json_count(json, store, "unsent_dropped", status->store.unsent_dropped);
    add_json_failure(json, store, &status->store.failure);
    cli_json_text(json, export, "url", conf_signal_url(&health->conf, CONF_PROFILES, url) ? url : NULL);
    cli_json_count(json, export, "sent", status->delivery.windows_sent);
    cli_json_count(json, export, "refused", status->delivery.windows_refused);
    cli_json_count(json, export, "dropped", status->delivery.windows_dropped);
    cli_json_count(json, export, "bytes_sent", status->delivery.bytes_sent);
    cli_json_count(json, export, "backlog", health_backlog(health));
    cli_json_count(json, export, "backlog_in_memory", status->delivery.queued_windows);
    cli_json_count(json, export, "last_success_epoch_ns", status->delivery.last_success_epoch_ns);
    add_json_failure(json, export, &status->delivery.failure);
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
    cli_json_count(json, jvm, "deadlocked_threads", atomic_load(&file->state->deadlocked_threads));
    add_json_probes(json, jvm, health);
    cli_json_count(json, jvm, "cost_ns", health->cost_ns);
    cli_json_count(json, jvm, "samples", health->samples);
    cli_json_count(json, jvm, "samples_lost", health->samples_lost);
    add_json_outputs(json, jvm, health);

    cJSON *counters = cli_json_add(json, jvm, "counters", cJSON_CreateObject());

    for (enum ring_counter counter = 0; counter < RING_COUNTER_COUNT; counter++)
        cli_json_count(json, counters, ring_counter_name(counter), ring_counter(file, counter));
}

int survey_print_json(const struct survey *survey)
{
    struct cli_json json = cli_json_start();

    cli_json_add(&json, json.root, "ok", cJSON_CreateBool(survey->well));

    cJSON *jvms = cli_json_add(&json, json.root, "jvms", cJSON_CreateArray());
    cJSON *failures = cli_json_add(&json, json.root, "faults", cJSON_CreateArray());

    for (size_t i = 0; i < survey->jvms.count; i++)
        add_json_jvm(&json, cli_json_add(&json, jvms, NULL, cJSON_CreateObject()), &survey->jvms.items[i]);
    for (uint32_t id = 1; id <= survey->failures.count; id++)
        cli_json_text(&json, failures, NULL, intern_key(&survey->failures, id));
    return cli_json_finish(&json, stdout);
}
