/* The agent's only voice: one line on stderr. */
#pragma once

/* Control characters become '?'. A line that stderr has no room for is dropped rather than waited on. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_line(const char *line);
