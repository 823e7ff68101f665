/* Which events of the JVM's own recorder may be stored. */
#pragma once

#include <stdbool.h>

/* Whether an event that has a field of text is the application's, or known to hold no argument, property or variable.
 */
bool bridge_text_is_vetted(const char *event);
