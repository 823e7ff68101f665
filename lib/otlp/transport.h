/* How a request travels and how its reply is read: OTLP/HTTP, or one unary call of gRPC. */
#pragma once

#include "lib/otlp/http.h"
#include "lib/otlp/verdict.h"

/* What a transport makes of a reply. verdict_of_reply() puts it into words. */
struct judgement {
    enum outcome outcome;
    enum refusal refusal;
    long cause;
    uint64_t retry_after_s;
    bool misdirected;    /* the port speaks another protocol */
    char status[40];     /* such as "HTTP 404" */
    struct buffer why;   /* ours: the cause and the cure */
    struct buffer words; /* the server's */
};

struct transport {
    const char *content_type;
    const char *encoding_header;
    bool is_grpc;

    /* Appends the body for a message, which has been compressed if `compressed`. */
    void (*frame)(const struct buffer *message, bool compressed, struct buffer *body);

    /* For any reply, also for none. */
    void (*judge)(const struct http_request *request, const struct http_reply *reply, struct judgement *judgement);
};

extern const struct transport http_transport, grpc_transport;

/* Whether the reply's status is about the service or the caller. */
bool grpc_refuses_any_message(const struct http_reply *reply);

/* The setting to check when a signal's credentials are refused. */
const char *transport_credentials_advice(enum conf_signal signal);

/* Reads the response message of a request that was taken. */
void transport_judge_taken(const void *message, size_t size, struct judgement *judgement);
