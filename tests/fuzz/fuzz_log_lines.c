/* The input serves as the JVM's log under each collector, and as a command line. */
#include <stdlib.h>
#include <string.h>

#include "agent/sources/events/text/collections.h"
#include "agent/sources/events/text/secrets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_pause(const struct gc_pause *pause)
{
    require(pause->duration >= 0 && strlen(pause->name) < LOG_NAME_SIZE);
}

static void check_collection(const struct collection *collection)
{
    require(collection->name && strlen(collection->cause) < LOG_NAME_SIZE && collection->start <= collection->end);
    require(collection->longest_pause >= 0 && collection->longest_pause <= collection->sum_of_pauses);
    require((collection->before.used == UNKNOWN) == (collection->after.used == UNKNOWN));
}

static void take_log(struct slice log, enum collector collector)
{
    struct collections collections = {.collector = collector, .paused = check_pause, .collected = check_collection};
    struct safepoint safepoint = {0};
    struct log_line line;

    while (log.length) {
        if (!log_line_split(slice_take(&log, "\n"), &line))
            continue;
        collections_take(&collections, line.time, line.text);
        if (log_line_safepoint(line.text, &safepoint))
            require(safepoint.time_to_safepoint >= 0 && safepoint.time_to_safepoint <= safepoint.pause);
        require(log_line_unloaded(line.text).length <= line.text.length && log_line_dropped(line.text) <= INT64_MAX);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct slice input = {(const char *)data, size};
    char text[512];
    struct textbuf out = textbuf_in(text, sizeof(text));

    for (enum collector collector = COLLECTOR_OTHER; collector <= COLLECTOR_SHENANDOAH; collector++)
        take_log(input, collector);
    secrets_mask_option(input, "a+b*", slice_has_control, &out);
    out = textbuf_in(text, sizeof(text));
    secrets_mask_command((struct slice){input.at, size / 3}, input, "a+b*", &out);
    return 0;
}
