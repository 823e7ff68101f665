/* What the user asks of `ringprof record`, checked as far as it can be without the JVM. */
#pragma once

#include "cli/common/dump/dump.h"
#include "cli/common/ranking.h"

struct record_plan {
    uint32_t pid;
    uint64_t duration_ns;
    struct conf given;
    struct buffer override;       /* as agent options */
    struct buffer attach_options; /* those that only an agent's start can take */
    struct intern types;          /* to report on */
    struct ranking ranking;
    bool writes; /* a profile, rather than tables */
    struct dump dump;
};

/* `plan` starts as all zeros; release it whatever the result. Return: CLI_OK, or an exit status after a message. */
int record_plan_parse(const struct cli_arguments *args, struct record_plan *plan);
void record_plan_release(struct record_plan *plan);

/* Whether the user named a setting, such as "jfr.events". */
bool record_plan_gives(const struct record_plan *plan, const char *key);

/* Whether the user asked for a sampler or a group of events, so that its lack is a failure. */
bool record_plan_wants(const struct record_plan *plan, const char *source);
