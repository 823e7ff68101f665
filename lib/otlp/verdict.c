#include "lib/otlp/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/otlp/transport.h"
#include "lib/util/text.h"

enum {
    QUOTE_MAX = 160,
    QUOTE_SOURCE_MAX = 64 << 10, /* room for any secret that begins in the part that is shown */
    SECRET_MIN = 4,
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

void verdict_of_reply(const struct http_request *request, const struct http_reply *reply, struct verdict *verdict)
{
    const char *signal = conf_signal_name(request->signal);
    struct judgement judgement = {
        .cause = reply->failure != HTTP_REPLIED ? -(long)reply->failure : reply->status,
        .retry_after_s = reply->retry_after_s,
    };
    struct buffer url = {0};

    request->transport->judge(request, reply, &judgement);
    append_quote(&judgement.why, judgement.words.data, judgement.words.size, request->headers);
    verdict_append_destination(&url, request->url, request->transport->is_grpc);

    const enum outcome outcome = judgement.outcome;
    const char *why = buffer_text(&judgement.why);

    if (outcome == OUTCOME_ACCEPTED || outcome == OUTCOME_CANCELLED)
        *verdict = (struct verdict){.outcome = outcome};
    else if (outcome == OUTCOME_WARNED)
        verdict_set(verdict, outcome, "sent to %.120s: %s", buffer_text(&url), why);
    else if (outcome == OUTCOME_REFUSED)
        verdict_set(verdict, outcome, "%.120s refused %s: %s", buffer_text(&url), signal, why);
    else if (outcome == OUTCOME_DECLINED)
        verdict_set(
            verdict, outcome,
            "%.120s takes no %s (%s). Logs and metrics that a backend has no use for are dropped, and "
            "profiles go on; set otlp.logs.enabled and otlp.metrics.enabled to false if that is as it should be",
            buffer_text(&url), signal, judgement.status);
    else
        verdict_set(verdict, outcome, "cannot send to %.120s: %s", buffer_text(&url), why);
    verdict->refusal = judgement.refusal;
    verdict->cause = judgement.cause;
    verdict->retry_after_s = judgement.retry_after_s;
    verdict->misdirected = judgement.misdirected;
    buffer_release(&url);
    buffer_release(&judgement.why);
    buffer_release(&judgement.words);
}

void verdict_append_destination(struct buffer *out, const char *url, bool is_grpc)
{
    http_append_public_url(out, url);
    if (is_grpc && !out->failed) {
        out->size -= conf_split_url(slice_of(url)).path.length;
        buffer_append_text(out, " (gRPC)");
    }
}
