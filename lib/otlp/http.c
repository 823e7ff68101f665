#include "lib/otlp/http.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "conf/value.h"
#include "lib/otlp/libcurl.h"
#include "lib/otlp/transport.h"
#include "lib/util/array.h"
#include "lib/util/text.h"

enum {
    REDIRECTS_MAX = 3,
    CANCEL_POLL_MS = 100,
    SILENCE_MAX_S = 120, /* ends a request to a dead peer where otlp.timeout sets no limit */
};

_Static_assert(HTTP_DETAIL_MAX >= CURL_ERROR_SIZE, "libcurl writes its error there");

struct http_client {
    const struct libcurl *curl;
    CURLM *multi; /* owns the connection */
    CURL *easy;
};

struct transfer {
    const struct libcurl *curl;
    CURL *easy;
    CURLcode setup; /* the first option that was refused */
    struct http_reply *reply;
    char retry_after[64];
    char date[64];
};

#define SET(transfer, option, value) \
    note_setup((transfer), (transfer)->curl->easy_setopt((transfer)->easy, (option), (value)))

static void note_setup(struct transfer *transfer, CURLcode code)
{
    if (transfer->setup == CURLE_OK)
        transfer->setup = code;
}

static const char *authority_of(const char *url)
{
    const char *separator = strstr(url, "://");

    return separator ? separator + strlen("://") : url;
}

static const char *host_of(const char *url)
{
    const char *authority = authority_of(url);
    const char *at = memrchr(authority, '@', strcspn(authority, "/?#"));

    return at ? at + 1 : authority;
}

void http_append_public_url(struct buffer *out, const char *url)
{
    const char *host = host_of(url);

    buffer_append(out, url, (size_t)(authority_of(url) - url));
    buffer_append(out, host, strcspn(host, "?#"));
}

static bool is_loopback(const char *url)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    const char *host = host_of(url);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(host, names[i]) && strchr(":/", host[strlen(names[i])]))
            return true;
    return false;
}

struct http_client *http_client_new(void)
{
    return calloc(1, sizeof(struct http_client));
}

static void disconnect(struct http_client *client)
{
    if (client->easy)
        client->curl->easy_cleanup(client->easy);
    if (client->multi)
        client->curl->multi_cleanup(client->multi);
    client->easy = NULL;
    client->multi = NULL;
}

/* OpenSSL writes to its socket without MSG_NOSIGNAL, and the signal's disposition is not ours to change. */
static void hold_sigpipe(sigset_t *previous)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &set, previous);
}

static void discard_sigpipe(const sigset_t *previous)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    sigtimedwait(&set, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

void http_client_free(struct http_client *client)
{
    sigset_t signals;

    if (!client)
        return;
    hold_sigpipe(&signals);
    disconnect(client);
    discard_sigpipe(&signals);
    free(client);
}

static size_t take_body(char *data, size_t size, size_t count, void *context)
{
    struct http_reply *reply = context;

    if (size * count > HTTP_REPLY_MAX - reply->body.size) {
        reply->failure = HTTP_HUGE_REPLY;
        return 0;
    }
    buffer_append(&reply->body, data, size * count);
    return reply->body.failed ? 0 : size * count;
}

static void copy_header(const char *line, size_t length, const char *name, char *value, size_t size)
{
    size_t at = strlen(name);

    if (length < at || strncasecmp(line, name, at) != 0)
        return;
    while (at < length && strchr(" \t", line[at]))
        at++;
    while (length > at && strchr(" \t\r\n", line[length - 1]))
        length--;
    snprintf(value, size, "%.*s", (int)(length - at), line + at);
}

void http_reply_take_header(struct http_reply *reply, const char *line, size_t length)
{
    copy_header(line, length, "Content-Type:", reply->content_type, sizeof(reply->content_type));
    copy_header(line, length, "grpc-status:", reply->grpc.status, sizeof(reply->grpc.status));
    copy_header(line, length, "grpc-message:", reply->grpc.message, sizeof(reply->grpc.message));
    copy_header(line, length, "grpc-status-details-bin:", reply->grpc.details, sizeof(reply->grpc.details));
}

static size_t take_header(char *line, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t length = size * count;

    http_reply_take_header(transfer->reply, line, length);
    copy_header(line, length, "Retry-After:", transfer->retry_after, sizeof(transfer->retry_after));
    copy_header(line, length, "Date:", transfer->date, sizeof(transfer->date));
    return length;
}

/* A date is taken against the server's own clock, where it tells that. */
static uint64_t retry_after_seconds(const struct transfer *transfer)
{
    const char *text = transfer->retry_after;

    if (strspn(text, "0123456789") == strlen(text))
        return strtoull(text, NULL, 10);
    time_t then = transfer->curl->getdate(text, NULL);
    time_t now = transfer->curl->getdate(transfer->date, NULL);
    if (now < 0)
        now = time(NULL);
    return then > now ? (uint64_t)(then - now) : 0;
}

/* A static or relocated libcurl knows no such place, or one of another distribution. */
static const char *system_ca(void)
{
    static const char *const variables[] = {"SSL_CERT_FILE", "SSL_CERT_DIR"};
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
        "/etc/ssl/certs",
    };

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *path = getenv(variables[i]);

        if (path && access(path, R_OK) == 0)
            return path;
    }
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], R_OK) == 0)
            return places[i];
    return NULL;
}

static void set_tls(struct transfer *transfer, const struct conf *conf)
{
    const char *ca = conf->otlp.ca[0] ? conf->otlp.ca : system_ca();
    struct stat status;

    SET(transfer, CURLOPT_SSL_VERIFYPEER, 1L);
    SET(transfer, CURLOPT_SSL_VERIFYHOST, 2L);
    if (ca && stat(ca, &status) == 0 && S_ISDIR(status.st_mode)) {
        SET(transfer, CURLOPT_CAINFO, NULL);
        SET(transfer, CURLOPT_CAPATH, ca);
    } else if (ca) {
        SET(transfer, CURLOPT_CAINFO, ca);
        /* Unchecked: a TLS library that refuses this has no folder of its own to trust. */
        transfer->curl->easy_setopt(transfer->easy, CURLOPT_CAPATH, NULL);
    }
    if (conf->otlp.client_certificate[0])
        SET(transfer, CURLOPT_SSLCERT, conf->otlp.client_certificate);
    if (conf->otlp.client_key[0])
        SET(transfer, CURLOPT_SSLKEY, conf->otlp.client_key);
    /* Without one, OpenSSL asks the terminal about an encrypted key. */
    SET(transfer, CURLOPT_KEYPASSWD, "");
}

static void add_header(struct transfer *transfer, struct curl_slist **list, const char *line)
{
    struct curl_slist *longer = transfer->curl->slist_append(*list, line);

    if (longer)
        *list = longer;
    else
        note_setup(transfer, CURLE_OUT_OF_MEMORY);
}

static struct curl_slist *list_headers(struct transfer *transfer, const struct http_request *request)
{
    const struct transport *transport = request->transport;
    const uint64_t timeout_s = (request->conf->otlp.timeout_ns + NS_PER_S - 1) / NS_PER_S;
    struct curl_slist *list = NULL;
    char line[64];

    snprintf(line, sizeof(line), "Content-Type: %s", transport->content_type);
    add_header(transfer, &list, line);
    if (request->encoding) {
        snprintf(line, sizeof(line), "%s: %s", transport->encoding_header, request->encoding);
        add_header(transfer, &list, line);
    }
    if (request->signal == CONF_PROFILES)
        add_header(transfer, &list, "OTLP-Profiles-Development-Version: 1");
    if (transport->is_grpc)
        add_header(transfer, &list, "TE: trailers");
    if (transport->is_grpc && timeout_s) {
        snprintf(line, sizeof(line), "grpc-timeout: %" PRIu64 "S", timeout_s);
        add_header(transfer, &list, line);
    }
    add_header(transfer, &list, "Expect:"); /* or libcurl waits a second for a 100 that may never come */
    for (const char *given = NULL; (given = conf_next_header(request->headers, given));)
        add_header(transfer, &list, given);
    return list;
}

static void set_options(struct transfer *transfer, const struct http_request *request, const char *url)
{
    const bool tls = strncasecmp(url, "https:", strlen("https:")) == 0;

    SET(transfer, CURLOPT_ERRORBUFFER, transfer->reply->detail);
    SET(transfer, CURLOPT_URL, url);
    SET(transfer, CURLOPT_USERAGENT, "ringprof/" RINGPROF_VERSION);
    SET(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size);
    SET(transfer, CURLOPT_POSTFIELDS, request->body->data);
    SET(transfer, CURLOPT_WRITEFUNCTION, take_body);
    SET(transfer, CURLOPT_WRITEDATA, transfer->reply);
    SET(transfer, CURLOPT_HEADERFUNCTION, take_header);
    SET(transfer, CURLOPT_HEADERDATA, transfer);
    SET(transfer, CURLOPT_NOSIGNAL, 1L);
    SET(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
    SET(transfer, CURLOPT_MAXCONNECTS, (long)CONF_SIGNAL_COUNT);
    SET(transfer, CURLOPT_TIMEOUT_MS, (long)((request->conf->otlp.timeout_ns + NS_PER_MS - 1) / NS_PER_MS));
    if (!request->conf->otlp.timeout_ns) {
        SET(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
        SET(transfer, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_MAX_S);
    }
    if (request->transport->is_grpc) {
        if (transfer->curl->easy_setopt(transfer->easy, CURLOPT_HTTP_VERSION,
                                        (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE))
            transfer->reply->failure = HTTP_NO_VERSION_2;
        SET(transfer, CURLOPT_HTTPPROXYTUNNEL, 1L);
        /* libcurl 7.88, as in Debian 12, fails a second call on a connection without TLS. */
        if (!tls)
            SET(transfer, CURLOPT_FORBID_REUSE, 1L);
    }
    if (is_loopback(url))
        SET(transfer, CURLOPT_PROXY, "");
    if (tls)
        set_tls(transfer, request->conf);
}

static CURLcode perform(struct http_client *client, const atomic_bool *cancel)
{
    const struct libcurl *curl = client->curl;
    CURLcode code = CURLE_OUT_OF_MEMORY;
    int running;

    if (curl->multi_add_handle(client->multi, client->easy) != CURLM_OK)
        return code;
    while (curl->multi_perform(client->multi, &running) == CURLM_OK) {
        int count = 0;
        const CURLMsg *message = curl->multi_info_read(client->multi, &count);

        if (message || (cancel && atomic_load(cancel))) {
            code = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
            break;
        }
        if (curl->multi_wait(client->multi, NULL, 0, CANCEL_POLL_MS, &count) != CURLM_OK)
            break;
        /* While libcurl has no socket, as in an old one's name look-up, it returns at once. */
        if (count == 0)
            usleep(2000);
    }
    curl->multi_remove_handle(client->multi, client->easy);
    return code;
}

static enum http_failure failure_of(CURLcode code)
{
    enum {
        CURLE_PEER_FAILED_VERIFICATION_BEFORE_7_62 = 51,
    };

    switch ((int)code) {
    case CURLE_OK:
        return HTTP_REPLIED;
    case CURLE_ABORTED_BY_CALLBACK:
        return HTTP_CANCELLED;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return HTTP_UNRESOLVED;
    case CURLE_COULDNT_CONNECT:
        return HTTP_UNREACHABLE;
    case CURLE_OPERATION_TIMEDOUT:
        return HTTP_TIMED_OUT;
    case CURLE_HTTP2:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_FTP_WEIRD_SERVER_REPLY: /* of any protocol, under its oldest name */
        return HTTP_NOT_HTTP;
    case CURLE_SSL_CACERT:
    case CURLE_PEER_FAILED_VERIFICATION_BEFORE_7_62:
        return HTTP_UNTRUSTED;
    case CURLE_SSL_CACERT_BADFILE:
        return HTTP_BAD_CA;
    case CURLE_SSL_CERTPROBLEM:
        return HTTP_BAD_KEY;
    case CURLE_SSL_CONNECT_ERROR:
        return HTTP_HANDSHAKE;
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2_STREAM:
        return HTTP_HUNG_UP;
    default:
        return HTTP_OTHER_FAILURE;
    }
}

/* Return: where a redirect points, to be freed; or NULL. */
static char *post_once(struct http_client *client, const struct http_request *request, const char *url,
                       struct http_reply *reply)
{
    const struct libcurl *curl = client->curl;
    struct transfer transfer = {.curl = curl, .easy = client->easy, .reply = reply};
    struct curl_slist *headers = list_headers(&transfer, request);
    char *location = NULL;

    set_options(&transfer, request, url);
    SET(&transfer, CURLOPT_HTTPHEADER, headers);
    if (reply->failure != HTTP_REPLIED)
        note_setup(&transfer, CURLE_NOT_BUILT_IN);
    CURLcode code = transfer.setup == CURLE_OK ? perform(client, request->cancel) : transfer.setup;
    if (reply->failure == HTTP_REPLIED)
        reply->failure = failure_of(code);
    if (code == CURLE_OK) {
        curl->easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &reply->status);
        curl->easy_getinfo(client->easy, CURLINFO_REDIRECT_URL, &location);
        reply->retry_after_s = retry_after_seconds(&transfer);
        snprintf(reply->detail, sizeof(reply->detail), "%s", location ? location : "");
        location = location ? strdup(location) : NULL;
        if (reply->status == 0) /* before 7.66, anything passes for HTTP/0.9 */
            reply->failure = HTTP_NOT_HTTP;
    } else if (!reply->detail[0]) {
        snprintf(reply->detail, sizeof(reply->detail), "%s", curl->easy_strerror(code));
    }
    curl->easy_reset(client->easy);
    curl->slist_free_all(headers);
    return location;
}

static bool open_handles(struct http_client *client, struct http_reply *reply)
{
    const char *why;

    if (client->easy)
        return true;
    client->curl = libcurl_load(&why);
    if (client->curl && (client->multi = client->curl->multi_init()))
        client->easy = client->curl->easy_init();
    if (client->easy)
        return true;
    reply->failure = client->curl ? HTTP_OTHER_FAILURE : HTTP_NO_LIBRARY;
    snprintf(reply->detail, sizeof(reply->detail), "%s", client->curl ? strerror(ENOMEM) : why);
    return false;
}

void http_post(struct http_client *client, const struct http_request *request, struct http_reply *reply)
{
    sigset_t signals;

    *reply = (struct http_reply){0};
    hold_sigpipe(&signals);
    char *location = open_handles(client, reply) ? post_once(client, request, request->url, reply) : NULL;
    for (int hops = 0; location && hops < REDIRECTS_MAX; hops++) {
        if ((reply->status != 307 && reply->status != 308) ||
            !conf_same_origin(slice_of(request->url), slice_of(location)))
            break;
        buffer_release(&reply->body);
        *reply = (struct http_reply){0};
        char *next = post_once(client, request, location, reply);
        free(location);
        location = next;
    }
    free(location);
    /* Forget cached addresses and certificates, so that the cure for a failure takes effect. */
    if (reply->failure != HTTP_REPLIED)
        disconnect(client);
    discard_sigpipe(&signals);
}
