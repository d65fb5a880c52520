/* One try at a request. */
#ifndef CUDAENV_NET_ATTEMPT_H
#define CUDAENV_NET_ATTEMPT_H

#include "cudaenv/net/http.h"
#include "curl.h"

struct ce_attempt {
    const struct ce_http_request *request;
    uint64_t stall_seconds;
    uint64_t delivered; /* to the sink, by this attempt and those before it */
    struct ce_http_reply reply;

    /* Results of a failure. */
    bool worth_repeating;
    bool never_connected;
    int64_t server_pause; /* from Retry-After, in nanoseconds */
};

/* Follows redirects. The error does not name the address. */
bool ce_attempt_run(CURL *curl, struct ce_attempt *attempt, struct ce_error *err);

#endif
