#include "agent/base/notes.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char lines[RING_REQUEST_SIZE];
static _Atomic bool collecting;

void notes_collect(bool on)
{
    pthread_mutex_lock(&lock);
    collecting = on;
    lines[0] = '\0';
    pthread_mutex_unlock(&lock);
}

void notes_add(const char *line)
{
    if (!collecting || pthread_mutex_trylock(&lock) != 0)
        return;

    const size_t used = strlen(lines);

    if (strlen(line) + 1 < sizeof(lines) - used)
        (void)snprintf(lines + used, sizeof(lines) - used, "%s\n", line);
    pthread_mutex_unlock(&lock);
}

void notes_take(char out[RING_REQUEST_SIZE])
{
    pthread_mutex_lock(&lock);
    memcpy(out, lines, strlen(lines) + 1);
    lines[0] = '\0';
    pthread_mutex_unlock(&lock);
}
