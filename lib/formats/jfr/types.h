/* The layouts of our own chunks' fixed types, in the terms of schema/event_types.h. Their ids are enum jfr_type_id. */
#pragma once

#include "schema/profile_types.h"

/* Unlike a catalog's, a pooled type here may have any fields, and a struct field is an array. Ends with NULL. */
extern const struct event_value_type *const jfr_value_types[];

extern const struct event_catalog jfr_fixed_events;
extern const struct event_type *const jfr_park_event;
