/* What any recording says, in its names, attributes and events, is taken apart as explain and top do. */
#include <stdlib.h>

#include "lib/analysis/causes.h"
#include "lib/analysis/overlap.h"
#include "lib/analysis/requests.h"
#include "lib/formats/jfr/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jfr_reader *reader = jfr_reader_new(data, size);
    struct inquiry *inquiry = inquiry_new(&(struct question){0});
    struct overlap overlap = {0};
    struct requests requests = {0};
    struct causes causes = {0};
    struct window *window;
    size_t count = 0;

    require(reader && inquiry);
    for (int result; (result = jfr_reader_next(reader, &window)) != 0; window_free(window)) {
        if (result != 1)
            continue;
        require(overlap_identify(&overlap, window, jfr_reader_origin(reader)) == 0);
        require(overlap_remove(&overlap, window) == 0 && requests_add(&requests, window) == 0);
        require(inquiry_add(inquiry, window) == 0);
        count++;
    }
    requests_finish(&requests);
    free(requests_summarize(&requests, 0, INT64_MAX, 0));
    require(!count || inquiry_causes(inquiry, &causes) == 0);
    for (size_t i = 0; i < causes.count; i++)
        require(causes.list[i].name && causes.list[i].summary.size);
    causes_release(&causes);
    inquiry_free(inquiry);
    requests_release(&requests);
    overlap_release(&overlap);
    jfr_reader_free(reader);
    return 0;
}
