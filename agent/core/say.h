/* The agent's only voice: one line on stderr. */
#ifndef AGENT_CORE_SAY_H
#define AGENT_CORE_SAY_H

/* Control characters become '?'. A line that stderr has no room for is dropped rather than waited on. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_line(const char *line);

#endif
