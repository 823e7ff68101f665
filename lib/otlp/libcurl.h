/* libcurl, loaded when it is needed: with its 30 libraries it costs 8 ms and 4 MB. -DRINGPROF_LINK_CURL links it. */
#pragma once

#include <curl/curl.h>

/* All are in libcurl 7.29, as RHEL 7 has it. */
#define LIBCURL_FUNCTIONS(X) \
    X(global_init)           \
    X(easy_init)             \
    X(easy_cleanup)          \
    X(easy_reset)            \
    X(easy_setopt)           \
    X(easy_getinfo)          \
    X(easy_strerror)         \
    X(multi_init)            \
    X(multi_cleanup)         \
    X(multi_add_handle)      \
    X(multi_remove_handle)   \
    X(multi_perform)         \
    X(multi_wait)            \
    X(multi_info_read)       \
    X(slist_append)          \
    X(slist_free_all)        \
    X(getdate)

struct libcurl {
#define LIBCURL_MEMBER(name) typeof(curl_##name) *(name);
    LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
#undef LIBCURL_MEMBER
};

/* Return: the initialized library, or NULL with the reason in @why. It is tried once in a process. */
const struct libcurl *libcurl_load(const char **why);
