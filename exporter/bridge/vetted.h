/* Which events of the JVM's own recorder may be stored. */
#ifndef RINGPROF_BRIDGE_VETTED_H
#define RINGPROF_BRIDGE_VETTED_H

#include <stdbool.h>

/* Whether an event that has a field of text is the application's, or known to hold no argument, property or variable.
 */
bool bridge_text_is_vetted(const char *event);

#endif
