#include "cli/common/page/findings.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "cli/common/page/model.h"
#include "lib/analysis/causes.h"

static int read_period(struct selection *selection, struct inquiry *inquiry, int64_t since, int64_t until)
{
    if (since != selection->query.since || until != selection->query.until) {
        unsigned readings = selection->readings;
        selection_refresh(selection);
        selection->readings = readings; /* so that damage is named only once */
        selection->query.since = since;
        selection->query.until = until;
    }
    return selection_read(selection, inquiry_add, inquiry);
}

/* As in `explain`, a period that has a start is set against as long a time before it. */
static int inquire(struct selection *selection, struct inquiry *inquiry)
{
    const struct selection asked = *selection;
    int64_t since = asked.query.since;
    int64_t until = asked.query.until;
    int64_t now = (int64_t)clock_ns(CLOCK_REALTIME);
    int64_t length = (until && until < now ? until : now) - since;
    selection->type = NULL;
    selection->as_stored = selection->every_snapshot = true;
    int error = since && length > 0 ? read_period(selection, inquiry, length < since ? since - length : 0, since) : 0;
    if (!error)
        error = read_period(selection, inquiry, since, until);
    selection->type = asked.type;
    selection->as_stored = asked.as_stored;
    selection->every_snapshot = asked.every_snapshot;
    return error;
}

static void append_cause(struct buffer *out, struct cause *cause)
{
    const char *const fields[][2] = {
        {"title", cause->title},
        {"text", buffer_text(&cause->summary)},
        {"type", cause->type},
        {"method", cause->method},
    };
    buffer_printf(out, "{\"from\":%" PRId64 ",\"to\":%" PRId64, cause->when.start / 1000000, cause->when.end / 1000000);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_printf(out, ",\"%s\":", fields[i][0]);
        model_append_string(out, fields[i][1] ? fields[i][1] : "");
    }
    buffer_append_byte(out, '}');
}

int findings_append_json(struct buffer *out, struct selection *selection)
{
    /* One trace is not a period, and its samples would be taken for all that the JVM did. */
    if (filter_is_by_link(&selection->filter))
        return 0;
    struct inquiry *inquiry =
        inquiry_new(&(struct question){.period = {selection->query.since, selection->query.until}});
    struct causes causes = {0};
    int error = inquiry ? inquire(selection, inquiry) : -ENOMEM;
    if (!error)
        error = inquiry_causes(inquiry, &causes);
    for (size_t i = 0; i < causes.count && !error; i++) {
        buffer_append_text(out, i ? ",\n" : "");
        append_cause(out, &causes.list[i]);
    }
    causes_release(&causes);
    inquiry_free(inquiry);
    return error ? error : buffer_status(out);
}
