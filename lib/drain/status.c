#include "lib/drain/status.h"

#include <string.h>

#include "base/clock.h"
#include "lib/util/text.h"

bool status_failure_set(struct status_failure *failure, const char *text)
{
    size_t length = text_prefix_length(text, strlen(text), sizeof(failure->text) - 1);

    /* A reader may catch a mix of two texts, which is harmless: it is only shown. */
    memcpy(failure->text, text, length);
    failure->text[length] = '\0';
    atomic_store(&failure->epoch_ns, clock_ns(CLOCK_REALTIME));
    return !atomic_exchange(&failure->lasting, 1);
}

bool status_failure_clear(struct status_failure *failure)
{
    return atomic_exchange(&failure->lasting, 0);
}

void status_failure_text(const struct status_failure *failure, char text[STATUS_TEXT_SIZE])
{
    memcpy(text, failure->text, STATUS_TEXT_SIZE);
    text[STATUS_TEXT_SIZE - 1] = '\0';
}
