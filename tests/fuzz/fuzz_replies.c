/*
 * A backend's reply, over HTTP and gRPC. The input is a line each for HTTP's status, the content type, and gRPC's
 * status, message and details, and then the body.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/slice.h"
#include "lib/formats/otlp.h"
#include "lib/otlp/transport.h"

#define HEADER "Authorization: Bearer hunter2hunter2"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void take_header(struct slice *input, const char *name, struct http_reply *reply)
{
    const struct slice value = slice_take(input, "\n");
    struct buffer line = {0};

    buffer_append_text(&line, name);
    buffer_append(&line, value.at, value.length);
    http_reply_take_header(reply, (const char *)line.data, line.size);
    buffer_release(&line);
}

static void judge(const struct http_request *request, const struct http_reply *reply)
{
    struct verdict verdict;

    verdict_of_reply(request, reply, &verdict);
    require(!slice_has_control(slice_of(verdict.message)) && slice_is_utf8(slice_of(verdict.message)));
    require(verdict.message[0] || verdict.outcome == OUTCOME_ACCEPTED);
    require(!strstr(verdict.message, "hunter2hunter2"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct conf_headers headers = {sizeof(HEADER), HEADER};
    static struct conf conf;
    static struct http_reply reply;
    char *text = calloc(1, size + 1);
    struct http_request request = {
        .conf = &conf, .headers = &headers, .url = "http://backend/v1", .optional = size % 2};
    char status[4];
    uint64_t seconds;

    require(text);

    struct slice input = {memcpy(text, data, size), size};

    conf_defaults(&conf);
    reply = (struct http_reply){0};
    const struct slice first = slice_take(&input, "\n");
    snprintf(status, sizeof(status), "%.*s", (int)first.length, first.at);
    reply.status = strtol(status, NULL, 10);
    take_header(&input, "content-type:", &reply);
    take_header(&input, "grpc-status:", &reply);
    take_header(&input, "grpc-message:", &reply);
    take_header(&input, "grpc-status-details-bin:", &reply);
    buffer_append(&reply.body, input.at, input.length);

    request.transport = &http_transport;
    judge(&request, &reply);
    request.transport = &grpc_transport;
    judge(&request, &reply);
    conf.otlp.compression = CONF_COMPRESSION_ZSTD;
    judge(&request, &reply);
    /* Base64 would hide these bytes from the search. */
    (void)otlp_decode_retry_info(reply.body.data, reply.body.size, &seconds);
    buffer_release(&reply.body);
    free(text);
    return 0;
}
