/* Keeps the exporter's own cost and the ring file's status section current. */
#pragma once

#include "lib/otlp/delivery.h"
#include "ring/file.h"

/* The ring file's totals outlast an exporter, so this remembers what this one has added to them. */
struct report {
    const struct ring_file *file;
    uint64_t cost_ns;
    uint64_t windows_sent, windows_refused, windows_dropped, bytes_sent;
    struct delivery_signal signals[CONF_SIGNAL_COUNT];
    uint64_t last_drop; /* when retention last removed an unsent window, or 0 */
};

void report_start(struct report *report, const struct ring_file *file);

/* Updates RING_COUNTER_COST_EXPORTER_NS and delivery's part of the status section, and answers those who wait for it.
 */
void report_status(struct report *report, struct delivery *delivery);

/* Counts unsent windows that retention removed, and tells the user when that begins. */
void report_dropped(struct report *report, uint64_t windows);
