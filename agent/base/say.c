#include "agent/base/say.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/base/notes.h"

enum {
    LINE_SIZE = 1024,
};

void say_line(const char *line)
{
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    char text[LINE_SIZE];
    const int saved = errno;
    size_t length = (size_t)snprintf(text, sizeof(text), "ringprof: %s", line);

    notes_add(line);
    length = length < sizeof(text) ? length : sizeof(text) - 1;
    for (size_t i = 0; i < length; i++) {
        const uint8_t byte = (uint8_t)text[i];

        if (byte < ' ' || byte == 0x7f || (i > 0 && (uint8_t)text[i - 1] == 0xc2 && byte < 0xa0))
            text[i] = '?';
    }
    text[length++] = '\n';
    if (poll(&out, 1, 0) == 1 && out.revents == POLLOUT)
        while (write(STDERR_FILENO, text, length) < 0 && errno == EINTR)
            continue;
    errno = saved;
}

void say(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    say_line(line);
}
