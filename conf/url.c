#include <string.h>

#include "conf/quantity.h"
#include "conf/value.h"

bool conf_check_url(struct slice url, struct textbuf *why)
{
    struct slice rest = url;
    uint64_t port = 0;

    if (slice_take_prefix(&rest, "grpc://"))
        return textbuf_refuse(
            why, "its scheme is grpc://; write http:// or https://, and set otlp.protocol = grpc for gRPC");
    if (!slice_take_prefix(&rest, "http://") && !slice_take_prefix(&rest, "https://"))
        return textbuf_refuse(why, "it does not start with http:// or https://; write it as http://HOST:4318");
    /* Anywhere, since a password with a slash in it would pass for a path. */
    if (slice_find(rest, "@") < rest.length)
        return textbuf_refuse(why,
                              "it holds a user name or password; take them out, and put Authorization=Basic%%20... "
                              "in RINGPROF_OTLP_HEADERS or otlp.headers.file (write an @ of the path as %%40)");
    if (slice_find(rest, "?") < rest.length)
        return textbuf_refuse(why, "it has a query, and a URL is not kept secret; take that out, and put a token in "
                                   "RINGPROF_OTLP_HEADERS or otlp.headers.file");
    if (slice_find(rest, " \"<>\\{}#") < rest.length)
        return textbuf_refuse(why, "it holds a space or one of \"<>\\{}#; take that out, or percent-encode it");

    struct slice authority = {rest.at, slice_find(rest, "/")};
    bool bracketed = authority.length > 0 && authority.at[0] == '[';
    size_t host_length = bracketed ? slice_find(authority, "]") + 1 : slice_find(authority, ":");
    if (host_length == 0 || host_length > authority.length)
        return textbuf_refuse(why, "it names no host; write it as http://HOST:4318");

    rest = slice_after(authority, host_length);
    if (rest.length > 0 && (!slice_take_prefix(&rest, ":") || quantity_parse(QUANTITY_NUMBER, rest, &port) != 0 ||
                            port == 0 || port > UINT16_MAX))
        return textbuf_refuse(why, "its port is not a number from 1 to 65535; write it as http://HOST:4318");
    return true;
}

struct conf_url conf_split_url(struct slice url)
{
    struct conf_url parts = {.scheme = slice_take(&url, ":")};

    (void)slice_take_prefix(&url, "//");
    parts.path = slice_after(url, slice_find(url, "/"));
    url.length -= parts.path.length;
    parts.host = (struct slice){url.at, url.length && url.at[0] == '[' ? slice_find(url, "]") : slice_find(url, ":")};
    parts.host.length += parts.host.length < url.length && url.at[0] == '[';
    parts.port = slice_after(url, parts.host.length + (parts.host.length < url.length));
    return parts;
}

/* Without the port, if that is the scheme's own. */
static struct slice origin_of(struct slice url)
{
    struct slice rest = url;
    const char *usual_port = slice_take_prefix(&rest, "https://") ? ":443" : ":80";

    (void)slice_take_prefix(&rest, "http://");
    url.length -= rest.length - slice_find(rest, "/?#");
    if (url.length > strlen(usual_port) && slice_is(slice_after(url, url.length - strlen(usual_port)), usual_port))
        url.length -= strlen(usual_port);
    return url;
}

void conf_mask_path(struct textbuf *url)
{
    const char *host = strstr(url->at, "://");
    const char *path = host ? strchr(host + strlen("://"), '/') : NULL;

    if (path && path[1]) {
        url->length = (size_t)(path - url->at);
        textbuf_add(url, slice_of("/***"));
    }
}

uint64_t conf_server_of(struct slice url)
{
    const struct slice origin = origin_of(url);
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

    for (size_t i = 0; i < origin.length; i++)
        hash = (hash ^ (uint8_t)ascii_lower(origin.at[i])) * 0x100000001b3;
    return url.length ? hash | 1 : 0;
}

bool conf_same_origin(struct slice url, struct slice other)
{
    return slice_equals(origin_of(url), origin_of(other));
}
