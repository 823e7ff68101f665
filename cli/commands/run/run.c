/* ringprof run: a program under the agent, by way of JAVA_TOOL_OPTIONS, so that scripts and build tools work too. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands/run/launch.h"
#include "cli/commands/run/report.h"
#include "cli/common/agent_path.h"
#include "cli/common/cds.h"
#include "cli/common/command.h"
#include "cli/common/settings.h"

enum {
    JDK8_TOOL_OPTIONS_MAX = 1023,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

static void append_quoted(struct buffer *out, const char *word)
{
    bool is_plain = !strpbrk(word, " \t\n\v\f\r'\"");

    buffer_append_text(out, is_plain ? "" : "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_text(out, "'\"'\"");
        buffer_append_byte(out, (uint8_t)*word);
    }
    buffer_append_text(out, is_plain ? "" : "'");
}

/* Sets the variable, and loads into @conf what the agent will make of it. */
static int set_tool_options(const struct cli_arguments *args, const char *launch_id, struct conf *conf)
{
    struct buffer options = {0};
    struct buffer others = {0};
    struct buffer variable = {0};
    char agent[PATH_MAX];

    cli_split_tool_options(getenv("JAVA_TOOL_OPTIONS"), &options, &others);
    buffer_printf(&options, "%smin.uptime=0,resource.attributes=" RUN_ATTRIBUTE "=%s", options.size ? "," : "",
                  launch_id);

    int status = cli_read_arguments(conf, args->operands, args->operand_count);
    if (status == CLI_OK)
        status = cli_append_options(&options, conf, false);
    if (status == CLI_OK)
        status = cli_find_agent(agent);
    if (status != CLI_OK)
        goto out;

    buffer_append_text(&variable, "-agentpath:");
    append_quoted(&variable, agent);
    buffer_append_byte(&variable, '=');
    append_quoted(&variable, buffer_text(&options));
    buffer_append_text(&variable, buffer_text(&others));
    if (setenv("JAVA_TOOL_OPTIONS", buffer_text(&variable), 1) != 0 || variable.failed || options.failed ||
        others.failed)
        status = cli_fail("out of memory");
    if (variable.size > JDK8_TOOL_OPTIONS_MAX)
        cli_message("JAVA_TOOL_OPTIONS is now over %d bytes, so JDK 8 would ignore all of it; for that JDK, move "
                    "settings to RINGPROF_* variables",
                    JDK8_TOOL_OPTIONS_MAX);
    cli_load_settings(conf, NULL, NULL);
out:
    buffer_release(&options);
    buffer_release(&others);
    buffer_release(&variable);
    return status;
}

/* The program matters more than its profile, so it runs as if ringprof were not there. */
static int withdraw_agent(const struct cds_conflict *conflict)
{
    struct buffer options = {0};
    struct buffer others = {0};

    cli_message("this run is not profiled: %s in %s makes the JVM write a CDS archive, and HotSpot then refuses to "
                "start with an agent; %s",
                conflict->option, conflict->where, conflict->cure);
    cli_split_tool_options(getenv("JAVA_TOOL_OPTIONS"), &options, &others);

    const int error =
        others.size ? setenv("JAVA_TOOL_OPTIONS", buffer_text(&others), 1) : unsetenv("JAVA_TOOL_OPTIONS");
    const int status = error || others.failed ? cli_fail("out of memory") : CLI_OK;

    buffer_release(&options);
    buffer_release(&others);
    return status;
}

static int run_program(const struct cli_arguments *args)
{
    uint64_t start = clock_ns(CLOCK_REALTIME);
    char launch_id[40];
    struct conf conf;
    struct cds_conflict conflict;

    if (!args->program)
        return cli_misuse(args->command, "name the program to run, as in: ringprof run -- java -jar app.jar");
    snprintf(launch_id, sizeof(launch_id), "%" PRIx64 "-%d", start, (int)getpid());

    const bool is_profiled = !cds_find_conflict(args->program, &conflict);
    int status = set_tool_options(args, launch_id, &conf);
    if (status == CLI_OK && !is_profiled)
        status = withdraw_agent(&conflict);
    if (status != CLI_OK)
        return status;
    status = launch_and_wait(args->program, conf.exit_timeout_ns + NS_PER_S);
    if (status < 0) {
        cli_message("cannot run %s: %s; check its name and PATH", args->program[0], strerror(-status));
        return status == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    }
    if (is_profiled)
        run_report(&conf, launch_id, (int64_t)start);
    return status;
}

const struct cli_command cli_run = {
    .name = "run",
    .usage = "[KEY=VALUE...] -- java ...",
    .summary = "Run a program under the agent, then print what was hot",
    .details =
        "The program may be anything that starts JVMs. Each KEY=VALUE is a setting; `ringprof check` lists them.\n"
        "The report goes to stderr, and the exit status is the program's.\n\n"
        "Example: ringprof run cpu.throttle=1ms -- java -jar app.jar\n",
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .run = run_program,
};
