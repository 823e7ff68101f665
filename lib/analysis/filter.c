#include "lib/analysis/filter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/slice.h"
#include "lib/window/names.h"

bool filter_matches(const char *pattern, const char *name)
{
    struct slice inner = slice_of(pattern);
    bool from_start = slice_take_prefix(&inner, "^");
    bool to_end = inner.length > 0 && inner.at[inner.length - 1] == '$';
    inner.length -= to_end;
    return slice_matches(slice_of(name), inner, (from_start ? 0 : MATCH_OPEN_START) | (to_end ? 0 : MATCH_OPEN_END));
}

void filter_describe(struct buffer *out, const struct filter *filter)
{
    struct buffer options = {0}; /* each after a space */
    if (filter->thread)
        buffer_printf(&options, " --thread \"%s\"", filter->thread);
    if (filter->frame)
        buffer_printf(&options, " --frame \"%s\"", filter->frame);
    for (enum thread_state state = THREAD_RUNNING; state < THREAD_STATE_COUNT; state++) {
        bool is_first = !(filter->states & ((1U << state) - 1));
        if (filter->states & 1U << state)
            buffer_printf(&options, "%s%s", is_first ? " --state " : ",", names_state(state));
    }
    if (filter->endpoint)
        buffer_printf(&options, " --endpoint \"%s\"", filter->endpoint);
    if (filter->slower_than)
        buffer_printf(&options, " --slower-than %.9gms", (double)filter->slower_than / 1e6);
    if (filter->by_trace) {
        buffer_append_text(&options, " --trace ");
        buffer_append_hex(&options, filter->link.trace_id, sizeof(filter->link.trace_id));
    }
    if (filter->by_span) {
        buffer_append_text(&options, " --span ");
        buffer_append_hex(&options, filter->link.span_id, sizeof(filter->link.span_id));
    }
    if (options.size)
        buffer_append(out, options.data + 1, options.size - 1);
    out->failed |= options.failed;
    buffer_release(&options);
}

bool *filter_methods(const char *pattern, const struct window *window)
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

static bool passes_by_request(const struct filter *filter, struct window *window, struct window_sample *sample)
{
    const struct request *request = requests_find(&filter->requests, window, sample);
    const char *name = sample->link ? REQUEST_UNKNOWN : REQUEST_NONE;
    if (request)
        name = intern_key(&filter->requests.names, request->endpoint);
    if (filter->names_endpoints)
        sample->subject = window_add_string(window, name);
    return (!filter->endpoint || filter_matches(filter->endpoint, name)) &&
           (!filter->slower_than || (request && request->duration > filter->slower_than));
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
    if (!filter->thread && !filter->frame && !filter->states && !filter_is_by_link(filter) &&
        !filter_needs_requests(filter))
        return 0;
    bool *methods = filter->frame ? filter_methods(filter->frame, window) : NULL;
    if (filter->frame && !methods)
        return -ENOMEM;
    size_t kept = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        struct window_sample *sample = &window->samples.items[i];
        if (passes(filter, methods, window, sample) &&
            (!filter_needs_requests(filter) || passes_by_request(filter, window, sample)))
            window->samples.items[kept++] = *sample;
    }
    window->samples.count = kept;
    free(methods);
    return window_status(window);
}
