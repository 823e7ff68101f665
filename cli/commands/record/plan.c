#include "cli/commands/record/plan.h"

#include <string.h>

#include "base/clock.h"
#include "cli/common/rings.h"
#include "cli/common/settings.h"
#include "conf/probe.h"
#include "conf/quantity.h"
#include "conf/table.h"

#define USUAL_DURATION_NS (30 * NS_PER_S)
#define LONGEST_DURATION_NS (24 * 3600 * NS_PER_S)

struct key {
    char text[CONF_NAME_MAX];
};

static struct key key_of(const char *source, const char *part)
{
    struct key key;

    snprintf(key.text, sizeof(key.text), "%s.%s", source, part);
    return key;
}

bool record_plan_gives(const struct record_plan *plan, const char *key)
{
    return conf_level_of(&plan->given, key) == CONF_LEVEL_OVERRIDE;
}

bool record_plan_wants(const struct record_plan *plan, const char *source)
{
    const struct conf *given = &plan->given;
    const struct conf_setting *toggle = conf_find(slice_of(key_of(source, "enabled").text));
    const int group = slice_word_index(slice_of(source), conf_find(slice_of("events"))->words);

    if (!toggle)
        return false;
    if (group >= 0)
        return (record_plan_gives(plan, toggle->key) || record_plan_gives(plan, "events")) &&
               conf_event_group_is_on(given, (enum conf_event_group)group);
    if (record_plan_gives(plan, toggle->key))
        return *(const bool *)conf_value(given, toggle);
    return record_plan_gives(plan, key_of(source, "throttle").text);
}

static void add_type(struct record_plan *plan, const char *type)
{
    (void)intern_add(&plan->types, type, strlen(type));
}

/* What was asked for comes first, and the CPU profile last. */
static void choose_types(struct record_plan *plan)
{
    struct conf_probe probe;

    for (struct slice rest = slice_of(plan->given.probe.list); conf_next_probe(&rest, &probe);)
        add_type(plan, probe.name);
    for (size_t i = 1; i < SAMPLE_PROBE; i++)
        if (record_plan_wants(plan, profile_types[i].name))
            add_type(plan, profile_types[i].name);
    if (plan->given.cpu.enabled || !plan->types.count)
        add_type(plan, "cpu");
}

/* A sampler that is the --type, or is given a throttle, is meant to run. */
static void switch_samplers_on(struct record_plan *plan, const char *type)
{
    for (size_t i = 0; i < SAMPLE_PROBE; i++) {
        const struct key toggle = key_of(profile_types[i].name, "enabled");

        if (!record_plan_gives(plan, toggle.text) &&
            (record_plan_wants(plan, profile_types[i].name) || (type && strcmp(type, profile_types[i].name) == 0)))
            (void)conf_override_one(&plan->given, toggle.text, "true", NULL);
    }
}

static int parse_duration(const struct cli_arguments *args, uint64_t *duration)
{
    const char *text = cli_value(args, "for");

    *duration = USUAL_DURATION_NS;
    if (text && (quantity_parse(QUANTITY_DURATION, slice_of(text), duration) != 0 || !*duration ||
                 *duration > LONGEST_DURATION_NS))
        return cli_misuse(args->command, "--for cannot be \"%s\"; give a time with its unit, up to 24h, such as 30s",
                          text);
    return CLI_OK;
}

static int parse_output(const struct cli_arguments *args, struct record_plan *plan)
{
    const char *type = cli_value(args, "type");

    plan->writes = cli_value(args, "output") || cli_value(args, "format");
    if (plan->writes && (cli_value(args, "by") || cli_value(args, "limit")))
        return cli_misuse(args->command, "--by and --limit shape the tables, and -o and --format write none");
    if (type && strcmp(type, "jvm") == 0 && !plan->writes)
        return cli_misuse(args->command, "--type jvm makes no table; add -o FILE.jfr");
    if (type && strcmp(type, "all") != 0)
        add_type(plan, type);
    else
        choose_types(plan);
    if (plan->types.failed)
        return cli_fail("out of memory");
    return plan->writes ? dump_parse(args, intern_key(&plan->types, 1), &plan->dump)
                        : ranking_parse(args, &plan->ranking);
}

int record_plan_parse(const struct cli_arguments *args, struct record_plan *plan)
{
    if (!args->operand_count || strchr(args->operands[0], '='))
        return cli_misuse(args->command, "name the JVM's process id first, as in: ringprof record 1234 --for 30s");
    if (cli_parse_pid(args->command, args->operands[0], &plan->pid) != CLI_OK ||
        parse_duration(args, &plan->duration_ns) != CLI_OK ||
        cli_read_arguments(&plan->given, args->operands + 1, args->operand_count - 1) != CLI_OK)
        return CLI_USAGE;
    if (!plan->given.enabled)
        return cli_misuse(args->command, "with enabled=false there would be nothing to record; leave it out");
    switch_samplers_on(plan, cli_value(args, "type"));
    buffer_append_text(&plan->override, "enabled=true");
    if (cli_append_options(&plan->override, &plan->given, false) != CLI_OK ||
        cli_append_options(&plan->attach_options, &plan->given, true) != CLI_OK)
        return CLI_USAGE;
    buffer_append_byte(&plan->override, '\0');
    buffer_append_byte(&plan->attach_options, '\0');
    return plan->override.failed || plan->attach_options.failed ? cli_fail("out of memory") : parse_output(args, plan);
}

void record_plan_release(struct record_plan *plan)
{
    buffer_release(&plan->override);
    buffer_release(&plan->attach_options);
    intern_release(&plan->types);
}
