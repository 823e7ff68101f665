/* Keeps the status, and decides what is worth a line: a change of state, unless the state keeps flapping. */
#pragma once

#include "lib/otlp/verdict.h"

enum {
    REPORT_BURST = 3,     /* lines on one topic, before it is limited to */
    REPORT_QUIET_S = 600, /* one in this time */
    REPORT_TOPICS_MAX = 16,
};

struct report_topic {
    long key; /* 0: free */
    unsigned lines;
    uint64_t last_said;
};

/* Set `say`, `context` and `signal`; the rest starts as zeros. */
struct report {
    void (*say)(void *context, const char *line); /* NULL: silent */
    void *context;
    enum conf_signal signal;
    struct delivery_status status;
    uint64_t items_sent;
    bool declined;
    bool told_already; /* another signal's report has told of the failure of the next attempt */

    long announced;   /* the topic of the failure that the user was last told of; 0 once that is over */
    bool interrupted; /* that failure kept windows waiting, or went on for more than one window */
    char headers_failure[DELIVERY_MESSAGE_MAX];
    struct report_topic topics[REPORT_TOPICS_MAX];
};

/* @strikes is that of the window: with any, the failure is its own and says nothing of the backend. */
void report_attempt(struct report *report, const struct verdict *verdict, uint32_t strikes, uint64_t now);

/* @failure is "" while the headers are sound. */
void report_headers(struct report *report, const char *failure, uint64_t now);

enum report_notice {
    REPORT_MEMORY_FULL = 1,
    REPORT_MEMORY_LOST,
    REPORT_DAMAGED_MARKERS,
    REPORT_FOREIGN_WINDOWS,
    REPORT_NO_THREAD,
    REPORT_NO_SEARCH,
    REPORT_DECLINED,
    REPORT_WITHHELD,
};

/* For what is no attempt's outcome. Each kind is said once. */
void report_notice(struct report *report, enum report_notice notice, const char *line, uint64_t now);
