/* OTLP/gRPC: a message behind five bytes, over HTTP/2, with the outcome in trailers. */
#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/formats/otlp.h"
#include "lib/otlp/transport.h"
#include "lib/util/compress.h"
#include "lib/util/text.h"

#define HTTP_CURE "this is no gRPC port; use the backend's, usually 4317, or set otlp.protocol = http/protobuf"

enum {
    PREFIX_SIZE = 5,
    FIRST_CAUSE = 1000, /* beyond HTTP's statuses */
};

enum grpc_code {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_UNAUTHENTICATED = 16,
};

/* By their numbers. OTLP's specification says which may be tried again. */
static const struct {
    const char *name;
    bool retryable;
} codes[] = {
    {"OK", false},
    {"CANCELLED", true},
    {"UNKNOWN", false},
    {"INVALID_ARGUMENT", false},
    {"DEADLINE_EXCEEDED", true},
    {"NOT_FOUND", false},
    {"ALREADY_EXISTS", false},
    {"PERMISSION_DENIED", false},
    {"RESOURCE_EXHAUSTED", false},
    {"FAILED_PRECONDITION", false},
    {"ABORTED", true},
    {"OUT_OF_RANGE", true},
    {"UNIMPLEMENTED", false},
    {"INTERNAL", false},
    {"UNAVAILABLE", true},
    {"DATA_LOSS", true},
    {"UNAUTHENTICATED", false},
};

static void frame(const struct buffer *message, bool compressed, struct buffer *body)
{
    const uint32_t size = htobe32((uint32_t)message->size);

    buffer_append_byte(body, compressed);
    buffer_append(body, &size, sizeof(size));
    buffer_append(body, message->data, message->size);
}

/* A server answers in the request's compression, or in none. One that cannot be read still said OK. */
static void judge_taken(const struct http_request *request, const struct buffer *body, struct judgement *judgement)
{
    const size_t size = body->size > PREFIX_SIZE ? body->size - PREFIX_SIZE : 0;
    struct buffer message = {0};

    if (size && !body->data[0])
        buffer_append(&message, body->data + PREFIX_SIZE, size);
    else if (size)
        (request->conf->otlp.compression == CONF_COMPRESSION_ZSTD ? decompress_zstd : decompress_gz)(
            body->data + PREFIX_SIZE, size, HTTP_REPLY_MAX, &message);
    transport_judge_taken(message.data, message.size, judgement);
    buffer_release(&message);
}

static void append_percent_decoded(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        const bool escaped = text[0] == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);

        buffer_append_byte(out, (uint8_t)(escaped ? strtol((const char[]){text[1], text[2], 0}, NULL, 16) : *text));
        text += escaped ? 2 : 0;
    }
}

/* A binary header is in base64, with or without its padding. Return: whether it has a RetryInfo. */
static bool read_retry_info(const char *details, uint64_t *seconds)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct buffer status = {0};
    uint32_t bits = 0;

    for (size_t i = 0; details[i] && strchr(alphabet, details[i]); i++) {
        bits = bits << 6 | (uint32_t)(strchr(alphabet, details[i]) - alphabet);
        if (i % 4)
            buffer_append_byte(&status, (uint8_t)(bits >> (6 - 2 * (i % 4))));
    }

    const bool found = otlp_decode_retry_info(status.data, status.size, seconds);

    buffer_release(&status);
    return found;
}

static const char *advice_for(const struct http_request *request, long code, const char *message)
{
    if (code == GRPC_PERMISSION_DENIED || code == GRPC_UNAUTHENTICATED)
        return transport_credentials_advice(request->signal);
    if (code == GRPC_RESOURCE_EXHAUSTED)
        return "raise the backend's limit on size or rate, or shorten window";
    if (code != GRPC_UNIMPLEMENTED)
        return NULL;
    if (strcasestr(message, "compress"))
        return "set otlp.compression = gzip, or none";
    if (conf_protocol_of(request->conf, request->signal) == CONF_PROTOCOL_PARCA)
        return "this is not Parca; set otlp.protocol = grpc";
    return request->signal == CONF_PROFILES
               ? "a Collector needs a profiles pipeline and --feature-gates=service.profilesSupport"
               : "check the backend's pipeline for this signal";
}

static void judge_code(const struct http_request *request, const struct http_reply *reply, struct judgement *judgement)
{
    const long code = strtol(reply->grpc.status, NULL, 10);
    const bool known = code >= 0 && (size_t)code < COUNT_OF(codes);
    const bool told_when = read_retry_info(reply->grpc.details, &judgement->retry_after_s);
    const bool of_credentials = code == GRPC_PERMISSION_DENIED || code == GRPC_UNAUTHENTICATED;
    const char *advice = advice_for(request, code, reply->grpc.message);

    judgement->cause = FIRST_CAUSE + (known ? code : (long)COUNT_OF(codes));
    (void)snprintf(judgement->status, sizeof(judgement->status), "gRPC %s", known ? codes[code].name : "UNKNOWN");
    append_percent_decoded(&judgement->words, reply->grpc.message);
    if ((known && codes[code].retryable) || (code == GRPC_RESOURCE_EXHAUSTED && told_when) ||
        (of_credentials && request->headers_unusable)) {
        judgement->outcome = OUTCOME_DEFERRED;
        advice = of_credentials ? advice : NULL;
    } else if (code == GRPC_UNIMPLEMENTED && request->optional && !strcasestr(reply->grpc.message, "compress")) {
        judgement->outcome = OUTCOME_DECLINED;
    } else {
        judgement->outcome = OUTCOME_REFUSED;
        judgement->refusal = code == GRPC_INVALID_ARGUMENT     ? REFUSAL_OF_REQUEST
                             : code == GRPC_RESOURCE_EXHAUSTED ? REFUSAL_OF_SIZE
                                                               : REFUSAL_OF_SENDER;
    }
    buffer_printf(&judgement->why, "%s%s%s", judgement->status, advice ? "; " : "", advice ? advice : "");
}

bool grpc_refuses_any_message(const struct http_reply *reply)
{
    const long code = strtol(reply->grpc.status, NULL, 10);

    return code == GRPC_UNIMPLEMENTED || code == GRPC_UNAUTHENTICATED || code == GRPC_PERMISSION_DENIED;
}

/* What an OTLP/HTTP receiver makes of a call, if it speaks HTTP/2 at all. */
static bool is_plain_http(const struct http_reply *reply)
{
    if (reply->failure != HTTP_REPLIED)
        return reply->failure == HTTP_NOT_HTTP;
    return reply->status / 100 == 2 || reply->status == 400 || reply->status == 404 || reply->status == 405 ||
           reply->status == 415;
}

static void judge(const struct http_request *request, const struct http_reply *reply, struct judgement *judgement)
{
    const bool has_status = reply->grpc.status[0];
    const bool is_grpc = text_starts_with(reply->content_type, "application/grpc");

    /* A server that refuses a call early resets the stream, which libcurl takes for a failure. */
    if (has_status && strcmp(reply->grpc.status, "0") == 0) {
        judge_taken(request, &reply->body, judgement);
    } else if (has_status) {
        judge_code(request, reply, judgement);
    } else if (is_grpc && reply->failure == HTTP_REPLIED && reply->status == 200) {
        judgement->outcome = OUTCOME_FAILED;
        buffer_append_text(&judgement->why, "the reply has no grpc-status; a proxy on the way must pass trailers on");
    } else if (!is_grpc && is_plain_http(reply)) {
        judgement->outcome = OUTCOME_FAILED;
        judgement->misdirected = true;
        judgement->cause = -(long)HTTP_HUNG_UP;
        buffer_append_text(&judgement->why, HTTP_CURE);
        if (!text_starts_with(request->url, "https:"))
            buffer_append_text(&judgement->why, ", or write https:// if it wants TLS");
    } else {
        http_transport.judge(request, reply, judgement);
    }
}

const struct transport grpc_transport = {"application/grpc", "grpc-encoding", true, frame, judge};
