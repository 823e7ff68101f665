/* Writes windows as OTLP profile requests (proto 1.10 and later), and reads the replies. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

struct otlp_options {
    /* "jfr" with a plain .jfr file, "pprof" with a .pb.gz file, or NULL. It goes with the first profile only. */
    const char *payload_format;
    const void *payload;
    size_t payload_size;

    bool thread_names; /* thread.name and thread.id on each sample */
    bool unsplit;      /* one request, however large, for a file */
};

struct otlp_request {
    struct buffer body; /* not compressed */
    size_t item_count;  /* profiles, log records or metrics */
};

typedef ARRAY(struct otlp_request) otlp_requests;

/*
 * Encodes a rounded window as requests that each keep within Pyroscope's default limits; none if it has no samples.
 * Each has one profile, since a backend may keep one profile of a request and refuse the next, and ignore their ids.
 * A window read back from its JFR file gives the same bytes. The payload has no effect on how it is split.
 * `requests` starts as all zeros, and is released by the caller whatever the result.
 * Return: 0, -ENOMEM, or -EINVAL if the window is not rounded.
 */
int otlp_encode(const struct window *window, const struct otlp_options *options, otlp_requests *requests);
void otlp_requests_release(otlp_requests *requests);

/*
 * Reads the body of a 200 reply. `message` gains the server's own words, if any: make them printable before use.
 * Return: 0, or -EBADMSG if this is no OTLP response.
 */
int otlp_decode_response(const void *body, size_t size, int64_t *rejected_profiles, struct buffer *message);

/* Reads the message from the body of an error reply. Return: 0, or -EBADMSG if this is no google.rpc.Status. */
int otlp_decode_status(const void *body, size_t size, struct buffer *message);

/* Return: whether a google.rpc.Status says when to try again; `seconds` is then set, rounded up. */
bool otlp_decode_retry_info(const void *status, size_t size, uint64_t *seconds);
