/* One agent to a JVM, however often it is named and however many copies of the library are loaded. */
#pragma once

#include <stdbool.h>

/* Whether this copy or another, of any release, has made its claim. The JVM loads agents one at a time. */
bool instance_exists(void);
void instance_claim(void);
void instance_release(void);
