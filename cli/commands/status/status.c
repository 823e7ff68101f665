/* ringprof status: each profiled JVM, and whether all is well. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/commands/status/survey.h"
#include "cli/common/command.h"
#include "cli/common/rings.h"
#include "cli/common/settings.h"

#define ANSWER_WAIT_NS (3 * NS_PER_S)

static void note_unreadable(struct survey *survey, const char *path, int err)
{
    struct buffer line = {0};

    buffer_printf(&line, "cannot read %s: %s", path, cli_ring_error(err));
    (void)intern_add(&survey->failures, buffer_text(&line), line.size);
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
    else if ((cli_value(args, "json") ? survey_print_json(&survey) : survey_print_table(&survey)) != 0)
        status = cli_fail("out of memory");
    else if (!survey.well)
        status = CLI_FAILED;
    for (size_t i = 0; i < survey.jvms.count; i++)
        health_release(&survey.jvms.items[i]);
    free(survey.jvms.items);
    intern_release(&survey.failures);
    return status;
}

const struct cli_command cli_status = {
    .name = "status",
    .usage = "[PID] [--rings DIR] [--json]",
    .summary = "Show each profiled JVM, and whether its profiler is well",
    .details =
        "This is the health of ringprof, not of the application: `ringprof explain` judges that.\n"
        "COST is the CPU time of agent and exporter since the start, as a share of one CPU. SAMPLES and LOST count\n"
        "samples; STORED, SENT and BACKLOG count windows. The exit status is 1 if anything is wrong.\n",
    .options = {{"rings", 0, "DIR", "Where the ring files are (default: ring.dir)"},
                {"json", 0, NULL, "Print JSON instead of a table"}},
    .max_operands = 1,
    .run = run_status,
};
