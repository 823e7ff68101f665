/*
 * A window's events as OTLP logs, and its health as OTLP metrics: see docs/backends.md. Each adds one request,
 * or none if there is nothing to tell, and returns 0 or -ENOMEM. A window always gives the same bytes.
 */
#pragma once

#include "lib/formats/otlp.h"

enum {
    OTLP_EVENTS_OF_A_KIND = 200, /* in one window; beyond that, one more record sums up the shortest pauses */
};

int otlp_encode_logs(const struct window *window, otlp_requests *requests);
int otlp_encode_metrics(const struct window *window, otlp_requests *requests);
