#include "cli/common/ranking.h"

#include <errno.h>
#include <string.h>

#include "cli/common/units.h"
#include "conf/quantity.h"

enum {
    USUAL_ROWS = 20,
};

static const char *const groupings[] = {"methods", "lines", "threads", "classes", "endpoints", "locks", NULL};

int ranking_parse(const struct cli_arguments *args, struct ranking *ranking)
{
    const char *type = cli_value(args, "type");
    const char *limit = cli_value(args, "limit");
    size_t by = TALLY_METHODS;
    uint64_t rows = USUAL_ROWS;
    if (cli_choice(args, "by", groupings, &by) != CLI_OK)
        return CLI_USAGE;
    if (limit && quantity_parse(QUANTITY_NUMBER, slice_of(limit), &rows) != 0)
        return cli_misuse(args->command, "--limit cannot be \"%s\"; give a number of rows, or 0 for all", limit);
    *ranking = (struct ranking){type ? type : "cpu",
                                (enum tally_by)by,
                                rows ? rows : SIZE_MAX,
                                cli_value(args, "json"),
                                {.application = cli_value(args, "app")}};
    if (ranking->focus.application && by != TALLY_METHODS && by != TALLY_LINES)
        return cli_misuse(args->command, "--app chooses among methods or lines; leave out --by %s", groupings[by]);
    if (by == TALLY_CLASSES && profile_types[profile_type_named(ranking->type)].subject != SUBJECT_CLASS)
        return cli_misuse(args->command,
                          "--by classes needs a --type whose samples have a class, such as alloc, live or lock");
    if (by == TALLY_LOCKS && profile_type_named(ranking->type) != SAMPLE_LOCK &&
        profile_type_named(ranking->type) != SAMPLE_BLAME)
        return cli_misuse(args->command, "--by locks needs --type lock or --type blame");
    return CLI_OK;
}

void ranking_prepare(const struct ranking *ranking, struct selection *selection, struct tally *tally)
{
    selection->type = ranking->type;
    selection->filter.names_endpoints = ranking->by == TALLY_ENDPOINTS;
    tally->by = ranking->by;
}

const char *ranking_heading(enum tally_by by)
{
    static const char *const headings[] = {"METHOD", "LINE", "THREAD", "CLASS", "ENDPOINT", "LOCK"};
    return headings[by];
}

const char *ranking_amount_heading(enum unit unit)
{
    static const char *const headings[] = {"TIME", "SIZE", "HITS"};
    return headings[unit];
}

struct cli_json ranking_start_json(const struct ranking *ranking)
{
    struct cli_json json = cli_json_start();
    cli_json_text(&json, json.root, "type", ranking->type);
    cli_json_text(&json, json.root, "unit", unit_name(unit_of_type(ranking->type)));
    cli_json_text(&json, json.root, "by", groupings[ranking->by]);
    return json;
}

void ranking_add_period(struct cli_json *json, cJSON *parent, const struct tally *tally)
{
    cli_json_moment(json, parent, "since", tally->start);
    cli_json_moment(json, parent, "until", tally->end);
    cli_json_real(json, parent, "seconds", tally->seconds);
}

int ranking_fail(int error)
{
    return error == -ECANCELED ? CLI_FAILED : cli_fail("cannot go on: %s", strerror(-error));
}
