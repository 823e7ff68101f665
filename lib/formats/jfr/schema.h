/* The types that our chunks declare. */
#pragma once

#include "lib/util/buffer.h"
#include "schema/event_types.h"

/* An id keeps its meaning for good: the JDK fails on a file in which one changes between chunks. */
enum jfr_type_id {
    JFR_BOOLEAN = 4,
    JFR_CHAR = 5,
    JFR_FLOAT = 6,
    JFR_DOUBLE = 7,
    JFR_BYTE = 8,
    JFR_SHORT = 9,
    JFR_INT = 10,
    JFR_LONG = 11,
    JFR_STRING = 20,

    JFR_CLASS = 21,
    JFR_THREAD = 22,
    JFR_CLASS_LOADER = 23,
    JFR_FRAME_TYPE = 24,
    JFR_THREAD_STATE = 25,
    JFR_STACK_TRACE = 26,
    JFR_STACK_FRAME = 27,
    JFR_METHOD = 28,
    JFR_PACKAGE = 29,
    JFR_SYMBOL = 30,
    JFR_MAPPING = 40,
    JFR_METHOD_DETAIL = 41,
    JFR_THREAD_DETAIL = 42,

    JFR_CONTENT_TYPE = 50,
    JFR_LABEL = 51,
    JFR_CATEGORY = 52,
    JFR_TIMESTAMP = 53,
    JFR_TIMESPAN = 54,
    JFR_DATA_AMOUNT = 55,
    JFR_MEMORY_ADDRESS = 56,
    JFR_PERCENTAGE = 57,

    /* The other samples have their ids in the table of profile types. */
    JFR_THREAD_PARK = 106,
    JFR_SAMPLE_DETAIL = 108,
    JFR_ACTIVE_SETTING = 109,
    JFR_WINDOW = 110,
    JFR_ATTRIBUTE = 111,
    JFR_COUNTER = 112,

    /* Added to the ids in an event catalog. */
    JFR_CATALOG_EVENTS = 1000,
    JFR_CATALOG_VALUE_TYPES = 2000,
};

/* Appends the metadata block: the types above, and those of the catalog. `other_id` gives it a second id. */
void jfr_put_metadata(struct buffer *out, const struct event_catalog *catalog, bool other_id);
