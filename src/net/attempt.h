/* One try at a request. */
#ifndef CUDAENV_NET_ATTEMPT_H
#define CUDAENV_NET_ATTEMPT_H

#include "cudaenv/http.h"
#include "curl.h"

struct ce_attempt {
    const struct ce_http_request *request;
    uint64_t stall_seconds;
    uint64_t delivered; /* to the sink, by this attempt and those before it */

    /* Results of a failure. */
    bool worth_repeating;
    bool never_connected;
    int64_t server_pause; /* from Retry-After, in nanoseconds */
};

/* The error does not name the address. */
bool ce_attempt_run(CURL *curl, struct ce_attempt *attempt, struct ce_error *err);
/* False, with CE_INTERRUPTED, after Ctrl-C or the request's own cancellation. */
bool ce_request_still_wanted(const struct ce_http_request *request, struct ce_error *err);

#endif
