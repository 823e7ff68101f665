/* What stands between the process and its allocator. */
#pragma once

/* Once, before the JVM starts, and for good. Return: NULL, or why it cannot be done. */
const char *relays_install(void);
