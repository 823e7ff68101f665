/* Writes a window for Parca's door for pprof. Its door for OTLP shows each function under its neighbour's name. */
#pragma once

#include "lib/formats/otlp.h"

/* As otlp_encode(): one request, with a series for each type and probe. Of the options it heeds `thread_names`. */
int parca_encode(const struct window *window, const struct otlp_options *options, otlp_requests *requests);
