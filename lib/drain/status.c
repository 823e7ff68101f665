#include "lib/drain/status.h"

#include <string.h>

#include "base/clock.h"
#include "lib/util/text.h"

bool status_failure_set(struct status_failure *fault, const char *text)
{
    size_t length = text_prefix_length(text, strlen(text), sizeof(fault->text) - 1);

    /* A reader may catch a mix of two texts, which is harmless: it is only shown. */
    memcpy(fault->text, text, length);
    fault->text[length] = '\0';
    atomic_store(&fault->epoch_ns, clock_ns(CLOCK_REALTIME));
    return !atomic_exchange(&fault->lasting, 1);
}

bool status_failure_clear(struct status_failure *fault)
{
    return atomic_exchange(&fault->lasting, 0);
}

void status_failure_text(const struct status_failure *fault, char text[STATUS_TEXT_SIZE])
{
    memcpy(text, fault->text, STATUS_TEXT_SIZE);
    text[STATUS_TEXT_SIZE - 1] = '\0';
}
