/* libcurl, loaded at first use: it and its dependencies would double the start-up time of
 * every command that needs no network. */
#ifndef CUDAENV_NET_CURL_H
#define CUDAENV_NET_CURL_H

#include "cudaenv/core/error.h"

/* The older names of options are the ones that every supported libcurl knows. */
#define CURL_DISABLE_DEPRECATION
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#if LIBCURL_VERSION_NUM < 0x073e00
#error "cudaenv needs libcurl 7.62 or later; its standalone build and its wheel carry their own"
#endif

/* clang-format off */
#define CE_CURL_FUNCTIONS(X) \
    X(easy_cleanup) \
    X(easy_getinfo) \
    X(easy_init) \
    X(easy_perform) \
    X(easy_reset) \
    X(easy_setopt) \
    X(easy_strerror) \
    X(free) \
    X(getdate) \
    X(global_init) \
    X(url) \
    X(url_cleanup) \
    X(url_get) \
    X(url_set)
/* clang-format on */

struct ce_curl {
#define CE_CURL_MEMBER(name) __typeof__ (&curl_##name)(name);
    CE_CURL_FUNCTIONS(CE_CURL_MEMBER)
};

/* The functions may be called once ce_curl_load has succeeded. */
extern struct ce_curl ce_curl;

bool ce_curl_load(struct ce_error *err);

#endif
