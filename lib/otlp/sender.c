#include "lib/otlp/sender.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/otlp_signals.h"
#include "lib/formats/parca.h"
#include "lib/formats/pprof.h"
#include "lib/otlp/transport.h"
#include "lib/store/jvm_chunks.h"
#include "lib/util/compress.h"
#include "lib/window/code.h"
#include "lib/window/merge.h"

enum {
    REQUEST_MAX = 64 << 20, /* before compression: the limit that OTLP recommends */
};

struct sender *sender_new(const struct conf *conf, const atomic_bool *cancel)
{
    struct sender *sender = calloc(1, sizeof(*sender));

    if (!sender || !(sender->client = http_client_new())) {
        free(sender);
        return NULL;
    }
    sender_configure(sender, conf);
    sender->cancel = cancel;
    return sender;
}

void sender_configure(struct sender *sender, const struct conf *conf)
{
    sender->conf = *conf;
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (conf_sends(conf, signal))
            conf_load_credentials(&sender->credentials[signal], conf, signal, environ, NULL);
    memset(sender->declined_until, 0, sizeof(sender->declined_until));
    memset(sender->was_accepted, 0, sizeof(sender->was_accepted));
    sender->profiles_refused = false;
}

void held_window_release(struct held_window *held)
{
    free(held->path);
    buffer_release(&held->file);
    window_free(held->window);
    *held = (struct held_window){0};
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    http_client_free(sender->client);
    held_window_release(&sender->at_hand);
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        intern_release(&sender->finished[signal]);
    free(sender);
}

static void note_headers_failure(void *context, const struct conf_error *failure)
{
    struct sender *sender = context;

    if (!sender->headers_failure[0])
        snprintf(sender->headers_failure, sizeof(sender->headers_failure), "%s", failure->message);
}

void sender_refresh(struct sender *sender, enum conf_signal signal)
{
    struct conf_reporter reporter = {.report = note_headers_failure, .context = sender};
    struct conf_credentials *credentials = &sender->credentials[signal];
    struct conf_credentials fresh;

    sender->headers_failure[0] = '\0';
    sender->adapted = sender->conf;
    conf_adapt_to_signal(&sender->adapted, signal, environ);
    conf_load_credentials(&fresh, &sender->conf, signal, environ, &reporter);
    /* An edit's keys come into force with its endpoints: a moment later, or never if it has a failure. */
    if (!fresh.ahead)
        *credentials = fresh;
    memcpy(sender->adapted.otlp.client_certificate, credentials->certificate, CONF_PATH_MAX);
    memcpy(sender->adapted.otlp.client_key, credentials->key, CONF_PATH_MAX);
    sender->destination = destination_of(&sender->conf, signal, &credentials->headers);
    sender->destination.again = sender->again;
    sender->destination.takes_any = sender->takes_any;
}

/* A 404 is no word on the signal from a server that took it before, or that refuses profiles too. */
static bool is_optional(const struct sender *sender, enum conf_signal signal)
{
    return signal != CONF_PROFILES && !sender->was_accepted[signal] &&
           !(sender->profiles_refused && conf_share_origin(&sender->conf, signal, CONF_PROFILES));
}

/*
 * A gRPC server refuses an unknown service or caller at once and resets the stream. libcurl drops that answer if it
 * comes while the message is being sent. A call without a message gets the same one.
 */
static void ask_why(struct sender *sender, struct http_request request, struct http_reply *reply)
{
    struct http_reply answer;

    request.body = &(struct buffer){.data = (uint8_t[1]){0}};
    http_post(sender->client, &request, &answer);
    if (grpc_refuses_any_message(&answer))
        reply->grpc = answer.grpc;
    buffer_release(&answer.body);
}

void sender_post(struct sender *sender, const struct buffer *message, struct verdict *verdict)
{
    static const char *const encodings[] = {[CONF_COMPRESSION_GZIP] = "gzip", [CONF_COMPRESSION_ZSTD] = "zstd", NULL};
    const enum conf_signal signal = sender->destination.signal;
    const enum conf_protocol protocol = conf_protocol_of(&sender->conf, signal);
    /* Parca's profiles are compressed already. */
    const enum conf_compression compression =
        protocol == CONF_PROTOCOL_PARCA ? CONF_COMPRESSION_NONE : sender->adapted.otlp.compression;
    char url[CONF_SIGNAL_URL_MAX];
    struct buffer packed = {0};
    struct buffer body = {0};
    struct http_reply reply = {0};
    const struct http_request request = {
        .transport = protocol == CONF_PROTOCOL_HTTP ? &http_transport : &grpc_transport,
        .conf = &sender->adapted,
        .signal = signal,
        .headers = &sender->credentials[signal].headers,
        .headers_unusable = sender->headers_failure[0] != '\0',
        .optional = is_optional(sender, signal),
        .url = url,
        .body = &body,
        .encoding = encodings[compression],
        .cancel = sender->cancel,
    };
    int error = 0;

    conf_signal_url(&sender->conf, signal, url);
    if (request.encoding)
        error = (compression == CONF_COMPRESSION_GZIP ? compress_gzip : compress_zstd)(message->data, message->size,
                                                                                       &packed);
    request.transport->frame(request.encoding ? &packed : message, request.encoding != NULL, &body);
    buffer_release(&packed);
    if (error || body.failed) {
        verdict_set(verdict, OUTCOME_FAILED, "cannot compress a request: %s", strerror(error ? -error : ENOMEM));
    } else {
        http_post(sender->client, &request, &reply);
        if (request.transport->is_grpc && reply.failure == HTTP_HUNG_UP && !reply.grpc.status[0])
            ask_why(sender, request, &reply);
        verdict_of_reply(&request, &reply, verdict);
        verdict->misdirected &= !sender->was_accepted[signal];
        sender->bytes_sent += reply.failure == HTTP_REPLIED ? body.size : 0;
    }
    buffer_release(&reply.body);
    buffer_release(&body);
}

/* Machine code gives away addresses and constants, so it stays on this machine. */
static int write_without_code(const struct window *window, struct buffer *payload)
{
    struct window *copy = window_new();
    int error = copy ? window_merge(copy, window) : -ENOMEM;

    if (!error) {
        window_remove_code(copy);
        error = jfr_write(copy, payload);
    }
    window_free(copy);
    return error;
}

/* A payload that would make its request too large is left out: the profile matters more. */
static int attach(const struct window *window, const struct buffer *file, const struct unsent *unsent,
                  struct buffer *payload, struct otlp_options *encoding)
{
    const uint32_t options = unsent->marker.options;
    int error = 0;

    if ((options & MARKER_ATTACH_JFR) && window_has_code(window))
        error = write_without_code(window, payload);
    else if (options & MARKER_ATTACH_JFR)
        error = decompress_zstd(file->data, file->size, REQUEST_MAX / 2, payload);
    else if (options & MARKER_ATTACH_PPROF)
        error = pprof_write_compressed(window, payload);
    else if (options & MARKER_ATTACH_JVM)
        error = stored_chunks_of_window(unsent->path, REQUEST_MAX / 2, payload);
    if (!error && payload->size && payload->size <= REQUEST_MAX / 2) {
        encoding->payload_format = options & MARKER_ATTACH_PPROF ? "pprof" : "jfr";
        encoding->payload = payload->data;
        encoding->payload_size = payload->size;
    }
    return error == -EFBIG ? 0 : error;
}

static int read_window(struct sender *sender, const struct unsent *unsent)
{
    struct buffer *file = &sender->at_hand.file;

    if (sender->at_hand.path && strcmp(sender->at_hand.path, unsent->path) == 0 &&
        (file->size || !(unsent->marker.options & MARKER_ATTACH_JFR)))
        return 0;
    held_window_release(&sender->at_hand);
    buffer_append(file, unsent->data.data, unsent->data.size);
    int error = unsent->data.size ? buffer_status(file) : marker_read_window(unsent->path, file);
    if (!error)
        error = jfr_read(file->data, file->size, &sender->at_hand.window);
    /* Without memory for this, the window is merely read again. */
    sender->at_hand.path = error ? NULL : strdup(unsent->path);
    return error;
}

static int encode(struct sender *sender, const struct unsent *unsent, otlp_requests *requests)
{
    struct otlp_options encoding = {.thread_names = unsent->marker.options & MARKER_THREAD_NAMES};
    struct buffer payload = {0};
    int error = read_window(sender, unsent);
    const struct window *window = sender->at_hand.window;

    if (error)
        return error;
    if (unsent->signal != CONF_PROFILES)
        return unsent->signal == CONF_LOGS ? otlp_encode_logs(window, requests) : otlp_encode_metrics(window, requests);
    if (conf_protocol_of(&sender->conf, CONF_PROFILES) == CONF_PROTOCOL_PARCA)
        return parca_encode(window, &encoding, requests);
    error = attach(window, &sender->at_hand.file, unsent, &payload, &encoding);
    if (!error)
        error = otlp_encode(window, &encoding, requests);
    buffer_release(&payload);
    return error;
}

static const char *describe(int error)
{
    switch (error) {
    case -EBADMSG:
    case -EINVAL:
        return "it is damaged";
    case -EPERM:
        return "it is no regular file of this user's";
    case -ENOTSUP:
        return "a later release of ringprof wrote it";
    default:
        return strerror(-error);
    }
}

static void judge_own_error(const char *path, int error, struct verdict *verdict)
{
    if (error == -ENOENT)
        *verdict = (struct verdict){.outcome = OUTCOME_NONE};
    else if (error == -EAGAIN)
        *verdict = (struct verdict){.outcome = OUTCOME_BUSY};
    else if (error == -ENOMEM || error == -EMFILE || error == -ENFILE)
        verdict_set(verdict, OUTCOME_FAILED, "cannot prepare a window for sending: %s", strerror(-error));
    else
        verdict_set(verdict, OUTCOME_UNREADABLE, "not sending %s: %s", path, describe(error));
}

/*
 * @fd is the claimed marker, or -1. A part that is put off or bad holds back no other; any other failure does.
 * One refused part leaves all that is outstanding to `ship`, since a retry would repeat it.
 */
static void send_parts(struct sender *sender, struct unsent *unsent, int fd, const otlp_requests *requests,
                       struct verdict *verdict)
{
    struct marker_parts *parts = &unsent->marker.parts[unsent->signal];
    bool put_off = false;

    /* Another release may split the window in another way. */
    if (parts->count != requests->count)
        *parts = (struct marker_parts){.count = (uint32_t)requests->count};
    for (size_t n = 0; n < requests->count; n++) {
        /* Each attempt begins one part further, so that one which always ends it keeps no other back. */
        const size_t i = (n + unsent->marker.attempts) % requests->count;
        uint8_t bit = (uint8_t)(1U << i % 8);
        struct verdict part;

        if (i < MARKER_PARTS_MAX && parts->done[i / 8] & bit)
            continue;
        sender_post(sender, &requests->items[i].body, &part);
        /* A second "later", or one that says when, is about the backend and not about one part. */
        const bool overloaded = part.outcome == OUTCOME_DEFERRED && (put_off || part.retry_after_s);
        put_off |= part.outcome == OUTCOME_DEFERRED;
        part.items = verdict->items;
        if (verdict_keeps_window(&part) || (part.outcome >= verdict->outcome && !verdict_keeps_window(verdict)))
            *verdict = part;
        if (part.outcome == OUTCOME_ACCEPTED || part.outcome == OUTCOME_WARNED)
            verdict->items += requests->items[i].item_count;
        if (overloaded || part.outcome >= OUTCOME_FAILED || part.refusal == REFUSAL_OF_SENDER)
            break;
        if (outcome_is_final(part.outcome) && !verdict_keeps_window(&part) && i < MARKER_PARTS_MAX) {
            parts->done[i / 8] |= bit;
            if (fd >= 0 && n + 1 < requests->count)
                marker_update(fd, unsent->path, &unsent->marker);
        }
    }
}

/* Return: 0, or what kept the window from being encoded. */
static int offer(struct sender *sender, struct unsent *unsent, int fd, struct verdict *verdict)
{
    uint64_t *declined_until = &sender->declined_until[unsent->signal];
    bool *was_accepted = &sender->was_accepted[unsent->signal];
    otlp_requests requests = {0};

    if (ring_now() < *declined_until && is_optional(sender, unsent->signal)) {
        verdict->outcome = OUTCOME_DECLINED;
        return 0;
    }
    int error = encode(sender, unsent, &requests);
    if (error)
        judge_own_error(unsent->path, error, verdict);
    else
        send_parts(sender, unsent, fd, &requests, verdict);
    otlp_requests_release(&requests);
    *was_accepted |= verdict->outcome == OUTCOME_ACCEPTED || verdict->outcome == OUTCOME_WARNED;
    if (unsent->signal == CONF_PROFILES && verdict->outcome >= OUTCOME_ACCEPTED && verdict->outcome <= OUTCOME_REFUSED)
        sender->profiles_refused = verdict->refusal == REFUSAL_OF_SENDER;
    if (verdict->outcome == OUTCOME_DECLINED)
        *declined_until = ring_now() + SENDER_DECLINED_REST_S * NS_PER_S;
    return error;
}

static void note_refusal(const struct sender *sender, struct unsent *unsent, struct verdict *verdict)
{
    static const char cure[] = "; once that is cured, `ringprof ship` sends what was refused";
    const size_t length = strlen(verdict->message);

    /* Called bad twice, by a backend that takes others. */
    if (unsent->marker.signals & MARKER_REFUSED(unsent->signal) && sender->was_accepted[unsent->signal] &&
        verdict->refusal == REFUSAL_OF_REQUEST) {
        verdict->refusal = REFUSAL_FOR_GOOD;
        return;
    }
    marker_refuse(&unsent->marker, sender->destination);
    if (!unsent->data.size && length + sizeof(cure) <= sizeof(verdict->message))
        memcpy(verdict->message + length, cure, sizeof(cure));
}

static void attempt(struct sender *sender, struct unsent *unsent, int fd, struct verdict *verdict)
{
    const int error = offer(sender, unsent, fd, verdict);
    uint32_t finished = outcome_is_final(verdict->outcome) ? MARKER_WAITS(unsent->signal) : 0;

    if (verdict->outcome == OUTCOME_UNREADABLE)
        finished = MARKER_ANY_WAITS;
    if (verdict->misdirected)
        marker_note_misdirected(&unsent->marker, sender->destination);
    if (verdict_keeps_window(verdict))
        note_refusal(sender, unsent, verdict);

    const bool kept = verdict_keeps_window(verdict);

    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT && !kept; signal++)
        if (finished & MARKER_WAITS(signal))
            unsent->marker.signals &= ~(MARKER_WAITS(signal) | MARKER_REFUSED(signal));
    unsent->marker.attempts += (!finished || kept) && unsent->marker.attempts < UINT32_MAX;
    if (fd < 0)
        return;
    /* A later release's window stays marked for that release. Each search finds it, as it does in a read-only store. */
    if (error != -ENOTSUP && marker_update(fd, unsent->path, &unsent->marker) == 0 && !(kept && sender->again))
        return;
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
        if (finished & MARKER_WAITS(signal))
            intern_add(&sender->finished[signal], unsent->path, strlen(unsent->path));
}

void sender_send(struct sender *sender, struct unsent *unsent, struct verdict *verdict)
{
    int fd = -1;

    *verdict = (struct verdict){.outcome = OUTCOME_NONE};
    if (intern_find(&sender->finished[unsent->signal], unsent->path, strlen(unsent->path)))
        return;
    if (!unsent->data.size && (fd = marker_claim(unsent->path, &unsent->marker)) < 0) {
        judge_own_error(unsent->path, fd, verdict);
        return;
    }
    if (marker_is_for(&unsent->marker, sender->destination))
        attempt(sender, unsent, fd, verdict);
    else if (unsent->data.size)
        verdict_set(verdict, OUTCOME_UNREADABLE, "dropped %s from memory: it was meant for another endpoint",
                    unsent->path);
    if (fd >= 0)
        marker_release(fd);
}
