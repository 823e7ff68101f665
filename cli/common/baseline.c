#include "cli/common/baseline.h"

#include "base/clock.h"
#include "cli/common/times.h"

bool baseline_is_given(const struct cli_arguments *args)
{
    return cli_value(args, "base-since") || cli_value(args, "base-until");
}

int baseline_parse(const struct cli_arguments *args, struct store_query *before, struct store_query *after)
{
    int64_t now = (int64_t)clock_ns(CLOCK_REALTIME);
    int64_t length = (after->until < now ? after->until : now) - after->since;
    before->since = baseline_is_given(args) || length > after->since ? 0 : after->since - length;
    before->until = after->since;
    if (cli_named_period(args, "base-since", "base-until", &before->since, &before->until) != CLI_OK)
        return CLI_USAGE;
    if (!cli_value(args, "since") && !cli_value(args, "base-until"))
        return cli_misuse(args->command,
                          "say where one period ends and the other starts, with --since or --base-until");
    if (!cli_value(args, "since") && args->operand_count < 2)
        after->since = before->until;
    /* 0 would mean no end. */
    before->until = before->until ? before->until : -1;
    return CLI_OK;
}
