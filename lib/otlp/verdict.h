/* What came of sending, by the rules of OTLP, and how to tell the user. */
#pragma once

#include "lib/otlp/delivery.h"
#include "lib/otlp/http.h"

/* Of a window in several parts, the last outcome in this order counts. */
enum outcome {
    OUTCOME_NONE, /* nothing to send: empty, gone, or meant for another destination */
    OUTCOME_ACCEPTED,
    OUTCOME_WARNED, /* accepted, with a remark */
    OUTCOME_REFUSED,
    OUTCOME_DECLINED, /* the backend takes no logs, or no metrics, at all */
    OUTCOME_UNREADABLE,
    /* After these, the window still waits. */
    OUTCOME_BUSY,     /* another process is sending it */
    OUTCOME_DEFERRED, /* the backend said "later" */
    OUTCOME_FAILED,   /* no reply */
    OUTCOME_CANCELLED,
};

/* What an OUTCOME_REFUSED says. After all but the first, the window stays marked for `ringprof ship`. */
enum refusal {
    REFUSAL_FOR_GOOD,   /* a part was taken, so that a repeat would count twice; or repeats are given up */
    REFUSAL_OF_REQUEST, /* this request is bad */
    REFUSAL_OF_SIZE,    /* it is too much for a limit, which can be raised */
    REFUSAL_OF_SENDER,  /* the destination refuses us */
};

struct verdict {
    enum outcome outcome;
    enum refusal refusal;
    long cause; /* the status, or a negated enum http_failure: equal causes are one state */
    uint64_t retry_after_s;
    bool misdirected;                   /* the port speaks another protocol */
    uint64_t items;                     /* that were accepted */
    char message[DELIVERY_MESSAGE_MAX]; /* printable, without secrets; "" where there is nothing to say */
};

static inline bool outcome_is_final(enum outcome outcome)
{
    return outcome < OUTCOME_BUSY;
}

static inline bool verdict_keeps_window(const struct verdict *verdict)
{
    return verdict->outcome == OUTCOME_REFUSED && verdict->refusal != REFUSAL_FOR_GOOD;
}

void verdict_of_reply(const struct http_request *request, const struct http_reply *reply, struct verdict *verdict);

/* For messages: the URL without what may be secret, and without the long path of a gRPC call. */
void verdict_append_destination(struct buffer *out, const char *url, bool is_grpc);

/* For what happened on our side. */
void verdict_set(struct verdict *verdict, enum outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
