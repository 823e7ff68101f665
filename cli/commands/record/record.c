/* ringprof record: other settings for a while, and the profile of just that while. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/commands/record/plan.h"
#include "cli/commands/record/report.h"
#include "cli/commands/record/windows.h"
#include "cli/common/attach/attach.h"
#include "cli/common/attach/contact.h"
#include "cli/common/interrupt.h"
#include "cli/common/terminal.h"
#include "cli/common/units.h"
#include "conf/table.h"
#include "lib/drain/journal.h"

#define TICK_NS (100 * NS_PER_MS)
#define ARMING_PATIENCE_NS (30 * NS_PER_S)

struct recording {
    struct record_plan plan;
    struct contact contact;
    struct record_windows windows;
    struct record_facts facts;
};

static uint64_t count_samples(const struct recording *recording)
{
    uint64_t count = 0;

    for (enum sample_type type = 0; type < SAMPLE_PROBE; type++)
        count += ring_counter(recording->contact.file, profile_types[type].taken);
    for (size_t i = 0; i < recording->facts.probe_count; i++)
        count += recording->facts.probes[i].samples;
    return count;
}

/* A JVM that exits takes its probes down, and what they were is still of use. */
static void follow_probes(struct recording *recording)
{
    struct ring_probe_report probes[RING_MAX_PROBES];
    const size_t count = ring_probes_read(recording->contact.file, probes);

    if (count >= recording->facts.probe_count) {
        memcpy(recording->facts.probes, probes, count * sizeof(probes[0]));
        recording->facts.probe_count = count;
    }
}

static int relay_notes(struct contact *contact)
{
    char notes[RING_REQUEST_SIZE];
    const int result = contact_ask(contact, RING_REQUEST_NOTES, "", notes);

    if (result == 0)
        attach_relay(&contact->target, notes);
    return result == -ECANCELED ? CLI_FAILED : CLI_OK;
}

/* Waits until the settings have taken effect. */
static int check_sources(struct recording *recording)
{
    const struct record_plan *plan = &recording->plan;
    char obstacles[RING_REQUEST_SIZE];
    char reason[RING_REQUEST_SIZE];
    const int result = contact_ask(&recording->contact, RING_REQUEST_OBSTACLES, "", obstacles);

    if (result == -ECANCELED)
        return CLI_FAILED;
    for (size_t i = 0; result == 0 && i < conf_setting_count; i++) {
        char source[CONF_NAME_MAX];

        snprintf(source, sizeof(source), "%.*s", (int)strcspn(conf_settings[i].key, "."), conf_settings[i].key);
        if (record_plan_wants(plan, source) && contact_find_obstacle(obstacles, source, reason))
            return cli_fail("cannot record %s: %s", source, reason);
    }
    return CLI_OK;
}

static bool any_is_arming(const struct record_facts *facts)
{
    for (size_t i = 0; i < facts->probe_count; i++)
        if (facts->probes[i].status.state == RING_PROBE_ARMING)
            return true;
    return false;
}

static int check_probes(struct recording *recording)
{
    const uint64_t deadline = ring_now() + ARMING_PATIENCE_NS;
    const struct record_facts *facts = &recording->facts;
    int status = CLI_OK;

    for (follow_probes(recording); any_is_arming(facts); follow_probes(recording)) {
        if (interrupt_came() || !contact_is_alive(&recording->contact) || ring_now() >= deadline)
            return cli_fail("the probes were not set in time; `ringprof status %" PRIu32 "` may say why",
                            recording->plan.pid);
        contact_renew(&recording->contact);
        interrupt_sleep(TICK_NS / 10);
    }
    for (size_t i = 0; record_plan_gives(&recording->plan, "probe") && i < facts->probe_count; i++) {
        const struct ring_probe_status *probe = &facts->probes[i].status;

        if (probe->state == RING_PROBE_REFUSED)
            status = cli_fail("cannot record %s: %s", probe->name, probe->detail);
        else if (probe->state == RING_PROBE_WAITING)
            cli_message("the probe %s waits: %s", probe->name, probe->detail);
    }
    return status;
}

static bool wants_chunks(const struct record_plan *plan)
{
    return strcmp(intern_key(&plan->types, 1), "jvm") == 0;
}

static int check_types(const struct recording *recording)
{
    const char *type = intern_key(&recording->plan.types, 1);
    const bool has_bridge = atomic_load(&recording->contact.file->state->bridge_running);

    if (!has_bridge && recording->plan.given.jfr.events[0])
        return cli_fail("cannot record jfr.events; unless a line above says why, the JVM's stderr does");
    if (!has_bridge && wants_chunks(&recording->plan))
        return cli_fail("--type jvm needs the JVM's own recorder; add jfr.events=default, or the names of events");
    if (slice_word_index(slice_of(type), SAMPLER_WORDS "jvm") < 0 && !record_find_probe(&recording->facts, type))
        return cli_fail("--type cannot be \"%s\"; choose " SAMPLER_LIST "jvm, or a probe that is set", type);
    return CLI_OK;
}

static int seal(struct contact *contact)
{
    const int err = contact_seal(contact);

    if (err == -ESRCH)
        return cli_fail("JVM %d has ended", contact->target.pid);
    return err ? cli_fail("JVM %d stores no window; `ringprof status %d` or its stderr says why", contact->target.pid,
                          contact->target.pid)
               : CLI_OK;
}

static int begin(struct recording *recording)
{
    struct contact *contact = &recording->contact;
    struct conf *conf = &recording->facts.conf;

    if (!contact_claim(contact))
        return cli_fail("another `ringprof record` or `list` is at work on JVM %d; wait for its end, or interrupt it",
                        contact->target.pid);
    (void)journal_read_settings(contact->file, conf);
    /* A window has one CPU period, and the open one keeps that of its samples. */
    if (conf->enabled && record_plan_gives(&recording->plan, "cpu.throttle") && seal(contact) != CLI_OK)
        return CLI_FAILED;
    if (contact_override(contact, (const char *)recording->plan.override.data) != CLI_OK ||
        check_sources(recording) != CLI_OK || check_probes(recording) != CLI_OK || relay_notes(contact) != CLI_OK ||
        check_types(recording) != CLI_OK || seal(contact) != CLI_OK)
        return CLI_FAILED;
    if (interrupt_came())
        return cli_fail("interrupted before the recording began");
    (void)journal_read_settings(contact->file, conf);
    return record_windows_begin(&recording->windows, contact);
}

static void pass_time(struct recording *recording)
{
    const struct ring_file *file = recording->contact.file;
    const uint64_t duration = recording->plan.duration_ns;
    const uint64_t samples_before = count_samples(recording);
    /* By the wall clock, which the JVM's time namespace shares, the recording began as its seal did. */
    const uint64_t spent = clock_ns(CLOCK_REALTIME) - file->seals->slots[recording->windows.before % 2].end_epoch_ns;
    const uint64_t start = ring_now() - (spent < NS_PER_S ? spent : 0);

    for (uint64_t elapsed; (elapsed = ring_now() - start) < duration;) {
        char line[128];

        if (interrupt_came() || !contact_is_alive(&recording->contact))
            break;
        follow_probes(recording);
        snprintf(line, sizeof(line), "Recording: %" PRIu64 " of %.0f s, %" PRIu64 " samples; Ctrl-C ends it early",
                 (uint64_t)(elapsed / NS_PER_S), (double)duration / 1e9, count_samples(recording) - samples_before);
        terminal_status(line);
        contact_renew(&recording->contact);
        interrupt_sleep(duration - elapsed < TICK_NS ? duration - elapsed : TICK_NS);
    }
    terminal_progress_end();
}

/* A seal waits only a moment for the JVM's own recorder, whose chunk may then come with the next window. */
static void await_last_chunk(struct recording *recording)
{
    struct contact *contact = &recording->contact;
    char reply[RING_REQUEST_SIZE];

    if (contact_ask(contact, RING_REQUEST_OBSTACLES, "", reply) == 0 && contact_seal(contact) == 0)
        recording->windows.last_chunk = atomic_load(&contact->file->seals->stored);
}

static int record(struct recording *recording)
{
    struct contact *contact = &recording->contact;
    struct record_windows *windows = &recording->windows;
    const uint64_t limited_before = ring_counter(contact->file, RING_COUNTER_BUDGET_LIMITED_NS);

    pass_time(recording);

    const int err = contact_seal(contact);

    windows->last = windows->last_chunk = err == -ESRCH ? UINT64_MAX : atomic_load(&contact->file->seals->stored);
    follow_probes(recording);
    if (err == -ESRCH)
        cli_message("JVM %d ended during the recording; this is what there is of it", contact->target.pid);
    else if (err)
        cli_message("the last window was not stored in time, and is left out; see `ringprof status %d`",
                    contact->target.pid);
    else
        (void)relay_notes(contact);
    contact_revert(contact);
    if (!err && wants_chunks(&recording->plan))
        await_last_chunk(recording);
    if (contact->has_lapsed)
        cli_message("this command was stopped for a while, and the JVM had its usual settings for part of that time");
    recording->facts.was_over_budget = ring_counter(contact->file, RING_COUNTER_BUDGET_LIMITED_NS) != limited_before;
    if (recording->facts.was_over_budget)
        cli_message("budget.cpu made samples rarer, but totals hold; for more samples add one such as budget.cpu=10%%");
    return record_windows_collect(windows, contact);
}

static int write_profile(struct recording *recording, struct selection *selection)
{
    struct record_plan *plan = &recording->plan;
    const uint32_t type_count = wants_chunks(plan) ? 0 : plan->dump.type ? 1 : plan->types.count;

    if (plan->dump.output.fd < 0 && dump_open(&plan->dump) != CLI_OK)
        return CLI_FAILED;

    const int error = dump_write(&plan->dump, selection);

    /* A file of all types is written even if it lacks the ones that it was made for. */
    for (uint32_t id = 1; error != -ECANCELED && id <= type_count; id++) {
        const char *type = intern_key(&plan->types, id);

        if (error || !intern_find(&selection->types, type, strlen(type)))
            (void)record_explain_empty(type, &recording->facts);
    }
    return error ? CLI_FAILED : CLI_OK;
}

static int deliver(struct recording *recording)
{
    const struct record_plan *plan = &recording->plan;
    struct selection selection = {.as_stored = true};

    if (wants_chunks(plan) && !recording->windows.chunk_count)
        return cli_fail("the JVM's own recorder has left no chunk; `ringprof status %" PRIu32
                        "` or the JVM's stderr may say why",
                        plan->pid);
    if (!wants_chunks(plan) && !recording->windows.count)
        return cli_fail("no window of the recording is left");
    memcpy(selection.store, recording->windows.copy, sizeof(selection.store));

    const int status = plan->writes ? write_profile(recording, &selection)
                                    : record_report(&selection, &plan->types, &plan->ranking, &recording->facts);

    selection_release(&selection);
    return status;
}

/* A bad path must fail now, but a command that is killed should leave no draft behind. */
static int try_output(struct dump *dump)
{
    if (dump_open(dump) != CLI_OK)
        return CLI_FAILED;
    if (dump->output.draft.path) {
        (void)cli_output_close(&dump->output, false);
        dump->output.fd = -1;
    }
    return CLI_OK;
}

static int run_record(const struct cli_arguments *args)
{
    static struct recording recording = {.windows.store = -1};
    struct record_plan *plan = &recording.plan;
    int status = record_plan_parse(args, plan);

    if (status == CLI_OK && plan->writes)
        status = try_output(&plan->dump);
    if (status != CLI_OK)
        goto out;
    interrupt_catch();
    status = contact_open(&recording.contact, (int)plan->pid, (const char *)plan->attach_options.data,
                          cli_value(args, "agent-dir"));
    if (status == CLI_OK)
        status = begin(&recording);
    if (status == CLI_OK)
        status = record(&recording);
    contact_close(&recording.contact);
    if (status == CLI_OK)
        status = deliver(&recording);
out:
    record_windows_release(&recording.windows);
    record_plan_release(plan);
    return status;
}

const struct cli_command cli_record = {
    .name = "record",
    .usage = "PID [--for TIME] [OPTION...] [KEY=VALUE...]",
    .summary = "Look closer at a running JVM, with other settings for a while",
    .details = "Each KEY=VALUE is a setting; they revert by themselves, even if this command is killed. If the JVM\n"
               "has no agent, one is attached, and idles afterwards. Ctrl-C ends the recording early.\n"
               "`ringprof list PID` shows what can be recorded. The exit status is 1 if nothing was.\n\n"
               "Example: ringprof record 1234 --for 10s probe=malloc cpu.throttle=1ms -o closer.html\n",
    .options =
        {
            {"for", 0, "TIME", "How long, such as 500ms or 5min (default: 30s)"},
            {"type", 0, "TYPE", SAMPLER_LIST "jvm or a probe's name (default: those given, and cpu)"},
            {"output", 'o', "FILE", "Write the profile there, rather than print tables; - is the standard output"},
            {"format", 0, "FORMAT", "html, collapsed, jfr, pprof or otlp (default: by FILE's name, else collapsed)"},
            {"by", 0, "WHAT", "Tables of methods (default), lines, threads or classes"},
            {"limit", 'n', "ROWS", "How many rows; 0 is all (default: 20)"},
            CONTACT_OPTION,
        },
    .max_operands = SIZE_MAX,
    .run = run_record,
};
