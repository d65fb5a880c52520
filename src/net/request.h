/* One attempt at a request, with the redirects that it leads to. */
#ifndef CUDAENV_NET_REQUEST_PRIVATE_H
#define CUDAENV_NET_REQUEST_PRIVATE_H

#include "cudaenv/net/request.h"
#include "curl.h"

/* The caller sets the first three members, and passes the same structure to each attempt. */
struct ce_attempt {
    const struct ce_http_request *request;
    uint64_t stall_seconds;
    int64_t deadline;   /* in ticks, or 0 for none */
    uint64_t delivered; /* the bytes that this attempt and earlier ones gave to the sink */
    struct ce_http_reply reply;

    /* These describe a failure. */
    bool retryable;
    bool never_connected;
    int64_t retry_after; /* the pause that the server asked for, in nanoseconds */
};

/* `ca_file` replaces the system's certificates, unless it is NULL. */
void ce_set_trusted_certificates(CURL *curl, const char *ca_file);
struct curl_slist *ce_as_curl_list(struct ce_arena *arena, const struct ce_strings *strings);

/* The error does not name the address, so that the caller can add it once. */
bool ce_attempt_run(CURL *curl, struct ce_attempt *attempt, struct ce_error *err);
/* Fails with CE_INTERRUPTED after Ctrl-C, or once the request is cancelled. */
bool ce_request_check_cancelled(const struct ce_http_request *request, struct ce_error *err);

#endif
