#include "lib/util/say.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/text.h"
#include "ring/control.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct ring_file *agent;

void say_through(const struct ring_file *file)
{
    pthread_mutex_lock(&lock);
    agent = file;
    pthread_mutex_unlock(&lock);
}

void say(const char *format, ...)
{
    const int saved = errno;
    struct buffer printable = {0};
    char raw[2 * RING_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);
    text_append_printable(&printable, raw);

    const char *line = buffer_text(&printable);

    if (printable.failed)
        line = "out of memory";
    else if (printable.size >= RING_MESSAGE_SIZE)
        printable.data[text_prefix_length(line, printable.size, RING_MESSAGE_SIZE - 1)] = '\0';
    pthread_mutex_lock(&lock);
    if (agent)
        ring_message_post(agent, line);
    else
        (void)fprintf(stderr, "ringprof: %s\n", line);
    pthread_mutex_unlock(&lock);
    buffer_release(&printable);
    errno = saved;
}
