/* OTLP/HTTP, and what gRPC shares with it. */
#include "lib/otlp/transport.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/formats/otlp.h"

#define GRPC_CURE "this looks like a gRPC endpoint: set otlp.protocol = grpc, or use the OTLP/HTTP port, usually 4318"

/* The cause, then the cure. */
static const char *const failure_advice[] = {
    [HTTP_NO_LIBRARY] = "libcurl cannot be loaded; install the package libcurl4 or libcurl",
    [HTTP_NO_VERSION_2] =
        "this libcurl has no HTTP/2, which gRPC needs; install one that has, or set otlp.protocol = http/protobuf",
    [HTTP_UNRESOLVED] = "the host is unknown; check otlp.endpoint",
    [HTTP_UNREACHABLE] = "no connection; check otlp.endpoint and its port, and that the backend runs",
    [HTTP_TIMED_OUT] = "no reply in time; check the backend, or raise otlp.timeout",
    [HTTP_NOT_HTTP] = "the reply is not HTTP/1; " GRPC_CURE,
    [HTTP_UNTRUSTED] = "the server's certificate is not trusted; name its CA in otlp.ca, and use a host name that "
                       "it lists",
    [HTTP_BAD_CA] = "the CA certificates cannot be read; set otlp.ca to a PEM file",
    [HTTP_BAD_KEY] = "the client certificate cannot be used; otlp.client.certificate and otlp.client.key must be "
                     "matching PEM files without a password",
    [HTTP_HANDSHAKE] = "the TLS handshake failed; check whether the endpoint is http://, or wants "
                       "otlp.client.certificate",
    [HTTP_HUNG_UP] = "the server hung up; check whether the endpoint is https://, and that otlp.protocol fits its port "
                     "(gRPC is usually on 4317, OTLP/HTTP on 4318)",
    [HTTP_HUGE_REPLY] = "the reply is over 4 MiB; check that otlp.endpoint is an OTLP/HTTP receiver",
    [HTTP_OTHER_FAILURE] = "the request failed",
};

const char *transport_credentials_advice(enum conf_signal signal)
{
    static const char *const credentials[] = {
        [CONF_PROFILES] = "check the credentials in otlp.headers or otlp.headers.file",
        [CONF_LOGS] = "check the credentials for logs (otlp.logs.headers), or set otlp.logs.enabled = false",
        [CONF_METRICS] =
            "check the credentials for metrics (otlp.metrics.headers), or set otlp.metrics.enabled = false",
    };

    return credentials[signal];
}

static bool has_type(const struct http_reply *reply, const char *type)
{
    return strncasecmp(reply->content_type, type, strlen(type)) == 0;
}

static const char *status_advice(const struct http_request *request, const struct http_reply *reply)
{
    const struct conf *conf = request->conf;
    bool zstd = conf->otlp.compression == CONF_COMPRESSION_ZSTD;

    switch (reply->status) {
    case 400:
        return zstd ? "if the backend takes no zstd, as Pyroscope does not, set otlp.compression = gzip" : NULL;
    case 401:
    case 403:
        return transport_credentials_advice(request->signal);
    case 404:
    case 405:
        if (request->signal != CONF_PROFILES)
            return "check the endpoint, and the backend's pipeline for this signal";
        return "otlp.endpoint must be the base URL, and a Collector needs a profiles pipeline and "
               "--feature-gates=service.profilesSupport";
    case 413:
        return request->signal == CONF_PROFILES && conf->otlp.attach != CONF_ATTACH_NONE
                   ? "set otlp.attach = none, or raise the backend's size limit"
                   : "shorten window, or raise the backend's size limit";
    case 415:
        return zstd ? "set otlp.compression = gzip"
                    : "the backend must take OTLP/HTTP as protobuf; try otlp.compression = none";
    default:
        return reply->status / 100 == 3 ? "this redirect is not followed; set otlp.endpoint to its target" : NULL;
    }
}

/* As a gateway's form for logging in. Some receivers give that type to a plain "OK" too. */
static bool is_web_page(const struct http_reply *reply)
{
    return has_type(reply, "text/html") && reply->body.size && memchr(reply->body.data, '<', reply->body.size);
}

static void judge_failure(const struct http_request *request, const struct http_reply *reply,
                          struct judgement *judgement)
{
    const bool tls = strncasecmp(request->url, "https:", strlen("https:")) == 0;
    const enum http_failure failure = reply->failure;

    judgement->outcome = failure == HTTP_CANCELLED ? OUTCOME_CANCELLED : OUTCOME_FAILED;
    judgement->misdirected = failure == HTTP_NOT_HTTP || failure == HTTP_HANDSHAKE || (failure == HTTP_HUNG_UP && !tls);
    /* A port of another protocol does one or the other, by chance, and that is no news. */
    if (failure == HTTP_NOT_HTTP)
        judgement->cause = -(long)HTTP_HUNG_UP;
    if (failure == HTTP_CANCELLED)
        return;
    if (failure == HTTP_HUNG_UP && tls)
        buffer_append_text(&judgement->why, "the server hung up; check whether it wants another "
                                            "otlp.client.certificate, and that otlp.protocol fits its port");
    else
        buffer_append_text(&judgement->why, failure_advice[failure]);
    if (failure == HTTP_HUGE_REPLY) {
        judgement->outcome = OUTCOME_REFUSED;
        judgement->refusal = REFUSAL_OF_SENDER;
    } else {
        buffer_append_text(&judgement->words, reply->detail);
    }
}

void transport_judge_taken(const void *message, size_t size, struct judgement *judgement)
{
    int64_t rejected = 0;

    judgement->outcome = OUTCOME_ACCEPTED;
    if (otlp_decode_response(message, size, &rejected, &judgement->words) != 0)
        return;
    if (rejected > 0) {
        buffer_printf(&judgement->why, "partial success, with %" PRId64 " rejected", rejected);
        judgement->outcome = OUTCOME_REFUSED;
    } else if (judgement->words.size) {
        buffer_append_text(&judgement->why, "accepted with a warning");
        judgement->outcome = OUTCOME_WARNED;
    }
}

static bool is_retryable(long status, bool headers_unusable)
{
    return status == 429 || status == 502 || status == 503 || status == 504 ||
           (headers_unusable && (status == 401 || status == 403));
}

static enum refusal refusal_of(long status)
{
    if (status == 413)
        return REFUSAL_OF_SIZE;
    return status == 400 || status == 422 ? REFUSAL_OF_REQUEST : REFUSAL_OF_SENDER;
}

static void judge_error(const struct http_request *request, const struct http_reply *reply, struct judgement *judgement)
{
    const char *advice = status_advice(request, reply);
    struct buffer *words = &judgement->words;

    (void)snprintf(judgement->status, sizeof(judgement->status), "HTTP %ld", reply->status);
    if (request->optional && (reply->status == 404 || reply->status == 405 || reply->status == 501)) {
        judgement->outcome = OUTCOME_DECLINED;
        return;
    }
    buffer_printf(&judgement->why, "%s%s%s", judgement->status, advice ? "; " : "", advice ? advice : "");
    if (reply->detail[0])
        http_append_public_url(words, reply->detail);
    else if (has_type(reply, "text/") || otlp_decode_status(reply->body.data, reply->body.size, words) != 0)
        buffer_append(words, reply->body.data, reply->body.size);
    if (is_retryable(reply->status, request->headers_unusable)) {
        judgement->outcome = OUTCOME_DEFERRED;
    } else {
        judgement->outcome = OUTCOME_REFUSED;
        judgement->refusal = refusal_of(reply->status);
    }
}

static void judge(const struct http_request *request, const struct http_reply *reply, struct judgement *judgement)
{
    /* Whether or not the stream was then reset. */
    if (!request->transport->is_grpc && has_type(reply, "application/grpc")) {
        *judgement = (struct judgement){.outcome = OUTCOME_FAILED, .cause = -(long)HTTP_HUNG_UP, .misdirected = true};
        buffer_append_text(&judgement->why, GRPC_CURE);
    } else if (reply->failure != HTTP_REPLIED) {
        judge_failure(request, reply, judgement);
    } else if (reply->status / 100 != 2) {
        judge_error(request, reply, judgement);
    } else if (is_web_page(reply)) {
        buffer_append_text(&judgement->why,
                           "the reply is a web page; check the credentials, and that otlp.endpoint is an "
                           "OTLP/HTTP receiver");
        judgement->outcome = OUTCOME_REFUSED;
        judgement->refusal = REFUSAL_OF_SENDER;
    } else {
        transport_judge_taken(reply->body.data, reply->body.size, judgement);
    }
}

static void frame(const struct buffer *message, bool compressed, struct buffer *body)
{
    (void)compressed;
    buffer_append(body, message->data, message->size);
}

const struct transport http_transport = {"application/x-protobuf", "Content-Encoding", false, frame, judge};
