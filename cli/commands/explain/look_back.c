#include "cli/commands/explain/look_back.h"

#include "base/clock.h"

#define MINUTE_NS ((int64_t)(60 * NS_PER_S))

int look_back(struct selection *selection, int64_t until, struct inquiry *inquiry)
{
    /* Minutes before `until`, and how many to read from there. */
    static const struct {
        int64_t back, length;
    } parts[] = {{1440, 2}, {720, 2}, {360, 2}, {180, 2}, {120, 2}, {90, 2}, {60, 2}, {45, 2}, {30, 30}};
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(parts) && !error; i++) {
        const int64_t since = until - parts[i].back * MINUTE_NS;
        /* Files are read whole whatever the period, so once is enough. */
        const int64_t end = selection->file_count ? until : since + parts[i].length * MINUTE_NS;
        if (end <= 0)
            continue;
        selection->query.since = since > 0 ? since : 0;
        selection->query.until = end;
        selection_refresh(selection);
        error = selection_read(selection, inquiry_add, inquiry);
        if (selection->file_count)
            break;
    }
    return error;
}

int look_at_end(struct selection *selection, struct stretch period, struct inquiry *inquiry)
{
    const struct stretch parts[] = {{period.start - (period.end - period.start), period.start}, period};
    int error = look_back(selection, parts[0].start, inquiry);
    for (size_t i = 0; i < COUNT_OF(parts) && !error; i++) {
        selection->query.since = parts[i].start;
        selection->query.until = parts[i].end;
        selection_refresh(selection);
        error = selection_read(selection, inquiry_add, inquiry);
    }
    return error;
}
