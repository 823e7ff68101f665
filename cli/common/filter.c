#include "cli/common/filter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/slice.h"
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

int filter_parse(const struct cli_arguments *args, struct filter *filter)
{
    *filter = (struct filter){.thread = cli_value(args, "thread"), .frame = cli_value(args, "frame")};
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

bool filter_matches(const char *pattern, const char *name)
{
    bool from_start = *pattern == '^';
    pattern += from_start;
    const char *end = pattern + strlen(pattern);
    bool to_end = end > pattern && end[-1] == '$';
    end -= to_end;

    /* After a mismatch, the last star takes one more character. An open start is a star too. */
    const char *after_star = from_start ? NULL : pattern;
    const char *retry = name;
    for (;;) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (pattern == end && (!to_end || !*name)) {
            return true;
        } else if (pattern < end && *pattern == *name) {
            pattern++;
            name++;
        } else if (after_star && *retry) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
}

/* For each method id, whether its name matches. NULL when out of memory. */
static bool *match_methods(const char *pattern, const struct window *window)
{
    bool *matches = calloc((size_t)window->methods.count + 1, sizeof(*matches));
    struct buffer name = {0};
    for (uint32_t method = 1; matches && method <= window->methods.count; method++) {
        name.size = 0;
        names_append_method(&name, window, method);
        matches[method] = filter_matches(pattern, buffer_text(&name));
    }
    if (name.failed) {
        free(matches);
        matches = NULL;
    }
    buffer_release(&name);
    return matches;
}

static bool has_link(const struct filter *filter, const struct window *window, const struct window_sample *sample)
{
    const struct window_link *link = window_link(window, sample->link);
    return sample->link &&
           (!filter->by_trace || memcmp(link->trace_id, filter->link.trace_id, sizeof(link->trace_id)) == 0) &&
           (!filter->by_span || memcmp(link->span_id, filter->link.span_id, sizeof(link->span_id)) == 0);
}

static bool passes(const struct filter *filter, const bool *methods, const struct window *window,
                   const struct window_sample *sample)
{
    /* Only a running thread uses CPU time, allocates, or hits a probe. */
    bool has_state = profile_is(sample->type, PROFILE_HAS_STATE);
    if (filter->states && !(filter->states & 1U << (has_state ? sample->state : THREAD_RUNNING)))
        return false;
    if (filter_is_by_link(filter) && !has_link(filter, window, sample))
        return false;
    if (filter->thread && !filter_matches(filter->thread, names_thread(window, sample->thread)))
        return false;
    struct window_stack stack = window_stack(window, sample->stack);
    for (size_t i = 0; methods && i < stack.depth; i++) {
        if (methods[window_frame(window, stack.frames[i])->method])
            return true;
    }
    return !methods;
}

int filter_apply(const struct filter *filter, struct window *window)
{
    if (!filter->thread && !filter->frame && !filter->states && !filter_is_by_link(filter))
        return 0;
    bool *methods = filter->frame ? match_methods(filter->frame, window) : NULL;
    if (filter->frame && !methods)
        return -ENOMEM;
    size_t kept = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        if (passes(filter, methods, window, &window->samples.items[i]))
            window->samples.items[kept++] = window->samples.items[i];
    }
    window->samples.count = kept;
    free(methods);
    return 0;
}
