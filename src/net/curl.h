/* libcurl, loaded at first use: it and its dependencies would double the start-up time of
 * every command that needs no network. */
#ifndef CUDAENV_NET_CURL_H
#define CUDAENV_NET_CURL_H

#include "cudaenv/core/error.h"

/* The older spellings of options are the ones that every supported libcurl knows. */
#define CURL_DISABLE_DEPRECATION
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define CE_CURL_FUNCTIONS(X)                                                                       \
    X(global_init)                                                                                 \
    X(getdate)                                                                                     \
    X(easy_init)                                                                                   \
    X(easy_reset) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup)

struct ce_curl {
#define CE_CURL_MEMBER(name) __typeof__ (&curl_##name)(name);
    CE_CURL_FUNCTIONS(CE_CURL_MEMBER)
};

/* Usable once ce_curl_load has succeeded. */
extern struct ce_curl ce_curl;

bool ce_curl_load(struct ce_error *err);

#endif
