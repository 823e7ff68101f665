/* From a command's options and operands to a selection. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/slice.h"
#include "cli/common/prefetch.h"
#include "cli/common/rings.h"
#include "cli/common/selection.h"
#include "cli/common/settings.h"
#include "cli/common/times.h"
#include "conf/quantity.h"
#include "lib/util/text.h"
#include "lib/window/names.h"

static int parse_id(const struct cli_arguments *args, const char *option, uint8_t *id, size_t size, bool *given)
{
    const char *text = cli_value(args, option);
    *given = text != NULL;
    if (text && !text_parse_hex(text, id, size))
        return cli_misuse(args->command, "--%s cannot be \"%s\"; give the %s's id, which has %zu hexadecimal digits",
                          option, text, option, 2 * size);
    return CLI_OK;
}

static int parse_filter(const struct cli_arguments *args, struct filter *filter)
{
    *filter = (struct filter){.thread = cli_value(args, "thread"),
                              .frame = cli_value(args, "frame"),
                              .endpoint = cli_value(args, "endpoint")};
    const char *slow = cli_value(args, "slower-than");
    uint64_t ns = 0;
    if (slow && (quantity_parse(QUANTITY_DURATION, slice_of(slow), &ns) != 0 || ns > INT64_MAX))
        return cli_misuse(args->command, "--slower-than cannot be \"%s\"; give a time with its unit, such as 500ms",
                          slow);
    filter->slower_than = slow && !ns ? 1 : (int64_t)ns;
    for (const char *at = cli_value(args, "state"); at;) {
        struct slice name = {at, strcspn(at, ",")};
        enum thread_state state = THREAD_RUNNING;
        while (state < THREAD_STATE_COUNT && !slice_is(name, names_state(state)))
            state++;
        if (state == THREAD_STATE_COUNT)
            return cli_misuse(args->command,
                              "--state cannot be \"%.*s\"; choose among running, native, sleeping, waiting, parked "
                              "and blocked",
                              (int)name.length, name.at);
        filter->states |= 1U << state;
        at = at[name.length] ? at + name.length + 1 : NULL;
    }
    struct window_link *link = &filter->link;
    if (parse_id(args, "trace", link->trace_id, sizeof(link->trace_id), &filter->by_trace) != CLI_OK)
        return CLI_USAGE;
    return parse_id(args, "span", link->span_id, sizeof(link->span_id), &filter->by_span);
}

static int parse_input(const struct cli_arguments *args, struct selection *selection)
{
    const char *store = cli_value(args, "store");
    const char *only = args->operand_count == 1 ? args->operands[0] : NULL;
    if (store && args->operand_count)
        return cli_misuse(args->command, "give either --store or files, not both");
    if (only && text_is_number(only)) {
        uint32_t pid;
        int status = cli_parse_pid(args->command, only, &pid);
        return status == CLI_OK ? selection_use_process(selection, pid) : status;
    }
    for (size_t i = 0; i < args->operand_count; i++) {
        if (is_standard_input(args->operands[i]) && isatty(STDIN_FILENO))
            return cli_misuse(args->command, "- reads standard input, which is a terminal; pipe a recording in");
    }
    struct stat status;
    if (only && stat(only, &status) == 0 && S_ISDIR(status.st_mode))
        store = only;
    if (store && snprintf(selection->store, sizeof(selection->store), "%s", store) >= (int)sizeof(selection->store))
        return cli_misuse(args->command, "the store's path is too long");
    if (store)
        return CLI_OK;
    selection->files = (const char *const *)args->operands;
    selection->file_count = args->operand_count;
    return selection->file_count ? CLI_OK : cli_default_store(selection->store);
}

int selection_parse(const struct cli_arguments *args, struct selection *selection)
{
    *selection = (struct selection){.query = {.service = cli_value(args, "service"), .until = INT64_MAX}};
    if (cli_period(args, &selection->query.since, &selection->query.until) != CLI_OK ||
        parse_filter(args, &selection->filter) != CLI_OK)
        return CLI_USAGE;
    /* 0 would mean no end. */
    if (selection->query.until == 0)
        selection->query.until = -1;
    struct conf conf;
    (void)cli_load_settings(&conf, NULL, NULL);
    memcpy(selection->app_packages, conf.app.packages, sizeof(selection->app_packages));
    return parse_input(args, selection);
}
