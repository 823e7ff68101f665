#include "cli/commands/record/report.h"

#include <string.h>

#include "cli/common/hottest.h"
#include "cli/common/terminal.h"
#include "conf/probe.h"

struct counting {
    struct tally tally;
    const struct ring_probe_status *probe; /* if its hits are to go to its callers */
};

const struct ring_probe_status *record_find_probe(const struct record_facts *facts, const char *name)
{
    for (size_t i = 0; i < facts->probe_count; i++)
        if (strcmp(facts->probes[i].status.name, name) == 0)
            return &facts->probes[i].status;
    return NULL;
}

int record_explain_empty(const char *type, const struct record_facts *facts)
{
    const enum sample_type row = profile_type_named(type);
    const struct ring_probe_status *probe = record_find_probe(facts, type);

    if (row != SAMPLE_PROBE && !facts->conf.samplers[row].enabled)
        return cli_fail("no %s samples: that sampler is off; add %s.enabled=true", type, type);
    if (row != SAMPLE_PROBE)
        return cli_fail("no %s samples: %s%s", type,
                        facts->was_over_budget ? "budget.cpu made them too rare for so short a recording, or " : "",
                        profile_types[row].why_empty);
    if (probe && probe->state != RING_PROBE_ACTIVE)
        return cli_fail("no hits of %s: %s", type, probe->detail);
    return cli_fail("no hits of %s: %s", type, profile_types[row].why_empty);
}

/* Every stack ends in what was probed, which says nothing new. */
static size_t frames_below_caller(const struct window *window, struct window_stack stack, enum conf_probe_kind kind)
{
    for (size_t i = 0; kind != CONF_PROBE_JAVA && i < stack.depth; i++)
        if (window_frame(window, stack.frames[i])->kind <= FRAME_JAVA_NATIVE)
            return i;
    return stack.depth > 1;
}

static int count(void *context, struct window *window)
{
    struct counting *counting = context;

    for (size_t i = 0; counting->probe && i < window->samples.count; i++) {
        struct window_sample *sample = &window->samples.items[i];
        const struct window_stack stack = window_stack(window, sample->stack);
        const size_t below = frames_below_caller(window, stack, (enum conf_probe_kind)counting->probe->kind);

        if (below)
            sample->stack = window_add_stack(window, stack.frames + below, stack.depth - below);
    }
    return window_status(window) ? window_status(window) : tally_add(&counting->tally, window);
}

static int print_table(const struct counting *counting, const char *type, size_t rows)
{
    const struct tally *tally = &counting->tally;
    const enum unit unit = unit_of_type(type);

    terminal_print(stdout, STYLE_PLAIN, "%s: %s in %s%s", type, label_amount(unit, tally->all.value).text,
                   label_duration(tally->seconds * 1e9).text, counting->probe ? ", by caller" : "");
    return hottest_print(stdout, tally, unit, false, rows);
}

int record_report(struct selection *selection, const struct intern *types, const struct ranking *ranking,
                  const struct record_facts *facts)
{
    int status = CLI_FAILED;
    int error = 0;

    for (uint32_t id = 1; id <= types->count && !error; id++) {
        const char *type = intern_key(types, id);
        const struct ring_probe_status *probe = record_find_probe(facts, type);
        struct counting counting = {.tally.by = ranking->by};

        if (probe && ranking->by != TALLY_THREADS && probe->kind != CONF_PROBE_PERF &&
            probe->kind != CONF_PROBE_BREAKPOINT)
            counting.probe = probe;
        selection->type = type;
        error = selection_read(selection, count, &counting);
        tally_sort(&counting.tally, false);
        if (!error && counting.tally.all.value <= 0) {
            (void)record_explain_empty(type, facts);
        } else if (!error) {
            fputs(status == CLI_OK ? "\n" : "", stdout);
            error = print_table(&counting, type, ranking->limit);
            status = CLI_OK;
        }
        tally_release(&counting.tally);
    }
    return error ? ranking_fail(error) : status;
}
