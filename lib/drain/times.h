/* When a window starts and ends. The ring file tells each time in several ways, and any one of them may be damaged. */
#pragma once

#include "ring/file.h"

/* Sets the times of a seal that has its heads. It ends now, or with the last sign of life if the JVM is not ours. */
void seal_set_times(const struct ring_file *file, const struct ring_seal *last, struct ring_seal *seal, bool is_ours);

/* Whether a seal that was found half done can be one that seal_set_times() made. */
bool seal_times_are_possible(const struct ring_file *file, const struct ring_seal *last, const struct ring_seal *seal);
