/* One POST at a time, over a connection that is kept. */
#pragma once

#include <stdatomic.h>

#include "conf/conf.h"
#include "lib/util/buffer.h"

enum {
    HTTP_REPLY_MAX = 4 << 20, /* the limit that OTLP recommends */
    HTTP_DETAIL_MAX = 256,
};

/* Why there is no whole reply. */
enum http_failure {
    HTTP_REPLIED,
    HTTP_CANCELLED,
    HTTP_NO_LIBRARY,
    HTTP_NO_VERSION_2, /* in this libcurl */
    HTTP_UNRESOLVED,
    HTTP_UNREACHABLE,
    HTTP_TIMED_OUT,
    HTTP_NOT_HTTP,  /* the server speaks something else, such as the other version of HTTP */
    HTTP_UNTRUSTED, /* the server's certificate */
    HTTP_BAD_CA,    /* our CA file */
    HTTP_BAD_KEY,   /* our certificate or key file */
    HTTP_HANDSHAKE, /* anything else in setting TLS up */
    HTTP_HUNG_UP,   /* also how TLS 1.3 refuses a client's certificate */
    HTTP_HUGE_REPLY,
    HTTP_OTHER_FAILURE,
};

struct transport;

struct http_request {
    const struct transport *transport;
    const struct conf *conf; /* for the URL, timeout, certificates and compression */
    const struct conf_headers *headers;
    enum conf_signal signal;
    bool headers_unusable; /* their file may yet be mended, so a refusal of our credentials is not final */
    bool optional;         /* the backend may well have no use for this signal */
    const char *url;
    const struct buffer *body; /* as the transport frames it */
    const char *encoding;      /* of its compression, or NULL */
    const atomic_bool *cancel; /* may be NULL; seen within a tenth of a second */
};

/* All text here is the server's or libcurl's: distrust it. */
struct http_reply {
    enum http_failure failure;
    char detail[HTTP_DETAIL_MAX]; /* of the failure; or where a redirect, not followed, points */
    long status;
    char content_type[64];
    uint64_t retry_after_s;
    struct buffer body;
    struct {
        char status[16], message[1024], details[8192];
    } grpc; /* from the headers or the trailers */
};

/* Keeps the value of one line of a reply's head or trailer, if `reply` has a field for it. It needs no NUL. */
void http_reply_take_header(struct http_reply *reply, const char *line, size_t length);

struct http_client;

/* Loads nothing yet. NULL when out of memory. */
struct http_client *http_client_new(void);
void http_client_free(struct http_client *client);

/* Follows a 307 or 308 within the same scheme, host and port, and no other redirect. The caller releases the body. */
void http_post(struct http_client *client, const struct http_request *request, struct http_reply *reply);

/* Appends @url without what may be secret in it: user, password and query. */
void http_append_public_url(struct buffer *out, const char *url);
