#include "lib/otlp/verdict.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/formats/otlp.h"
#include "lib/util/text.h"

enum {
    QUOTE_MAX = 160,
    QUOTE_SOURCE_MAX = 64 << 10, /* room for any secret that begins in the part that is shown */
    SECRET_MIN = 4,
};

#define GRPC_CURE "this looks like a gRPC endpoint: use the backend's OTLP/HTTP port, usually 4318"

/* The cause, then the cure. */
static const char *const failure_advice[] = {
    [HTTP_NO_LIBRARY] = "libcurl cannot be loaded; install the package libcurl4 or libcurl",
    [HTTP_UNRESOLVED] = "the host is unknown; check otlp.endpoint",
    [HTTP_UNREACHABLE] = "no connection; check otlp.endpoint, and that the backend runs",
    [HTTP_TIMED_OUT] = "no reply in time; check the backend, or raise otlp.timeout",
    [HTTP_NOT_HTTP] = "the reply is not HTTP/1; " GRPC_CURE,
    [HTTP_UNTRUSTED] = "the server's certificate is not trusted; name its CA in otlp.ca, and use a host name that "
                       "it lists",
    [HTTP_BAD_CA] = "the CA certificates cannot be read; set otlp.ca to a PEM file",
    [HTTP_BAD_KEY] = "the client certificate cannot be used; otlp.client.certificate and otlp.client.key must be "
                     "matching PEM files without a password",
    [HTTP_HANDSHAKE] = "the TLS handshake failed; check whether the endpoint is http://, or wants "
                       "otlp.client.certificate",
    [HTTP_HUNG_UP] = "the server hung up; check whether the endpoint is https://, or a gRPC port (OTLP/HTTP is "
                     "usually on 4318)",
    [HTTP_HUGE_REPLY] = "the reply is over 4 MiB; check that otlp.endpoint is an OTLP/HTTP receiver",
    [HTTP_OTHER_FAILURE] = "the request failed",
};

void verdict_set(struct verdict *verdict, enum outcome outcome, const char *format, ...)
{
    char raw[2 * DELIVERY_MESSAGE_MAX];
    struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);
    text_append_printable(&text, raw);
    const char *printable = buffer_text(&text);
    *verdict = (struct verdict){.outcome = outcome};
    memcpy(verdict->message, printable, text_prefix_length(printable, strlen(printable), DELIVERY_MESSAGE_MAX - 1));
    buffer_release(&text);
}

static void mask(struct buffer *text, const char *original, const char *secret, size_t length)
{
    const char *end = original + text->size;

    if (length < SECRET_MIN)
        return;
    for (const char *at = original; (at = memmem(at, (size_t)(end - at), secret, length)); at += length)
        memset(text->data + (at - original), '*', length);
}

/* Appends foreign text, cut short. Servers echo the credentials that they refuse, so each word of ours is masked. */
static void append_quote(struct buffer *out, const void *data, size_t size, const struct conf_headers *headers)
{
    struct buffer text = {0};

    size = size < QUOTE_SOURCE_MAX ? size : QUOTE_SOURCE_MAX;
    buffer_append(&text, data, size);
    if (!text.size)
        return;
    for (const char *line = NULL; (line = conf_next_header(headers, line));) {
        const char *value = strchr(line, ':') + strlen(": ");

        mask(&text, data, value, strlen(value));
        for (size_t length; *value; value += length + (value[length] != '\0')) {
            length = strcspn(value, " ,;=\"");
            mask(&text, data, value, length);
        }
    }
    while (text.size && strchr(" \r\n", text.data[text.size - 1]))
        text.size--;
    size_t shown = text_prefix_length((const char *)text.data, text.size, QUOTE_MAX);
    if (shown) {
        buffer_append_text(out, " (");
        text_append_utf8(out, (const char *)text.data, shown);
        buffer_append_text(out, shown < text.size ? "...)" : ")");
    }
    buffer_release(&text);
}

static bool has_type(const struct http_reply *reply, const char *type)
{
    return strncasecmp(reply->content_type, type, strlen(type)) == 0;
}

static const char *status_advice(const struct http_request *request, const struct http_reply *reply)
{
    static const char *const credentials[] = {
        [CONF_PROFILES] = "check the credentials in otlp.headers or otlp.headers.file",
        [CONF_LOGS] = "check the credentials for logs (otlp.logs.headers), or set otlp.logs.enabled = false",
        [CONF_METRICS] =
            "check the credentials for metrics (otlp.metrics.headers), or set otlp.metrics.enabled = false",
    };
    const struct conf *conf = request->conf;
    bool zstd = conf->otlp.compression == CONF_COMPRESSION_ZSTD;

    if (has_type(reply, "application/grpc"))
        return GRPC_CURE;
    switch (reply->status) {
    case 400:
        return zstd ? "if the backend takes no zstd, as Pyroscope does not, set otlp.compression = gzip" : NULL;
    case 401:
    case 403:
        return credentials[request->signal];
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

static bool is_retryable(long status, bool headers_unusable)
{
    return status == 429 || status == 502 || status == 503 || status == 504 ||
           (headers_unusable && (status == 401 || status == 403));
}

static enum outcome judge_failure(const struct http_request *request, const struct http_reply *reply,
                                  struct buffer *why)
{
    bool tls = strncasecmp(request->url, "https:", strlen("https:")) == 0;

    if (reply->failure == HTTP_CANCELLED)
        return OUTCOME_CANCELLED;
    if (reply->failure == HTTP_HUNG_UP && tls)
        buffer_append_text(why, "the server hung up; check whether it wants another otlp.client.certificate");
    else
        buffer_append_text(why, failure_advice[reply->failure]);
    if (reply->failure == HTTP_HUGE_REPLY)
        return OUTCOME_REFUSED;
    append_quote(why, reply->detail, strlen(reply->detail), request->headers);
    return OUTCOME_FAILED;
}

/* As a gateway's form for logging in. Some receivers give that type to a plain "OK" too. */
static bool is_web_page(const struct http_reply *reply)
{
    return has_type(reply, "text/html") && reply->body.size && memchr(reply->body.data, '<', reply->body.size);
}

static enum refusal refusal_of(const struct http_reply *reply)
{
    if (reply->failure != HTTP_REPLIED || has_type(reply, "application/grpc"))
        return REFUSAL_OF_SENDER;
    if (reply->status / 100 == 2)
        return is_web_page(reply) ? REFUSAL_OF_SENDER : REFUSAL_FOR_GOOD;
    return reply->status == 400 || reply->status == 413 || reply->status == 422 ? REFUSAL_OF_REQUEST
                                                                                : REFUSAL_OF_SENDER;
}

/* @words gains what the server says. */
static enum outcome judge_success(const struct http_reply *reply, struct buffer *why, struct buffer *words)
{
    int64_t rejected = 0;

    if (is_web_page(reply)) {
        buffer_append_text(why, "the reply is a web page; check the credentials, and that otlp.endpoint is an "
                                "OTLP/HTTP receiver");
        return OUTCOME_REFUSED;
    }
    if (otlp_decode_response(reply->body.data, reply->body.size, &rejected, words) != 0)
        return OUTCOME_ACCEPTED;
    if (rejected > 0) {
        buffer_printf(why, "partial success, with %" PRId64 " rejected", rejected);
        return OUTCOME_REFUSED;
    }
    buffer_append_text(why, "accepted with a warning");
    return words->size ? OUTCOME_WARNED : OUTCOME_ACCEPTED;
}

static enum outcome judge_error(const struct http_request *request, const struct http_reply *reply,
                                bool headers_unusable, struct buffer *why, struct buffer *words)
{
    const char *advice = status_advice(request, reply);

    if (request->optional && (reply->status == 404 || reply->status == 405 || reply->status == 501))
        return OUTCOME_DECLINED;
    buffer_printf(why, "HTTP %ld%s%s", reply->status, advice ? "; " : "", advice ? advice : "");
    if (reply->detail[0])
        http_append_public_url(words, reply->detail);
    else if (has_type(reply, "text/") || otlp_decode_status(reply->body.data, reply->body.size, words) != 0)
        buffer_append(words, reply->body.data, reply->body.size);
    return is_retryable(reply->status, headers_unusable) ? OUTCOME_DEFERRED : OUTCOME_REFUSED;
}

void verdict_of_reply(const struct http_request *request, const struct http_reply *reply, bool headers_unusable,
                      struct verdict *verdict)
{
    const char *signal = conf_signal_name(request->signal);
    struct buffer url = {0};
    struct buffer why = {0};
    struct buffer words = {0};
    enum outcome outcome;

    if (reply->failure != HTTP_REPLIED)
        outcome = judge_failure(request, reply, &why);
    else if (reply->status / 100 == 2 && !has_type(reply, "application/grpc"))
        outcome = judge_success(reply, &why, &words);
    else
        outcome = judge_error(request, reply, headers_unusable, &why, &words);
    append_quote(&why, words.data, words.size, request->headers);
    http_append_public_url(&url, request->url);

    if (outcome == OUTCOME_ACCEPTED || outcome == OUTCOME_CANCELLED)
        *verdict = (struct verdict){.outcome = outcome};
    else if (outcome == OUTCOME_WARNED)
        verdict_set(verdict, outcome, "sent to %.120s: %s", buffer_text(&url), buffer_text(&why));
    else if (outcome == OUTCOME_REFUSED)
        verdict_set(verdict, outcome, "%.120s refused %s: %s", buffer_text(&url), signal, buffer_text(&why));
    else if (outcome == OUTCOME_DECLINED)
        verdict_set(
            verdict, outcome,
            "%.120s takes no %s (HTTP %ld). Logs and metrics that a backend has no use for are dropped, and "
            "profiles go on; set otlp.logs.enabled and otlp.metrics.enabled to false if that is as it should be",
            buffer_text(&url), signal, reply->status);
    else
        verdict_set(verdict, outcome, "cannot send to %.120s: %s", buffer_text(&url), buffer_text(&why));
    verdict->refusal = outcome == OUTCOME_REFUSED ? refusal_of(reply) : REFUSAL_FOR_GOOD;
    verdict->cause = reply->failure != HTTP_REPLIED ? -(long)reply->failure : reply->status;
    verdict->retry_after_s = reply->retry_after_s;
    buffer_release(&url);
    buffer_release(&why);
    buffer_release(&words);
}
