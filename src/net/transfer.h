/* The bytes of one exchange with one server. */
#ifndef CUDAENV_NET_TRANSFER_H
#define CUDAENV_NET_TRANSFER_H

#include "attempt.h"
#include "cudaenv/os/os.h"

/* Set the first three members. */
struct ce_transfer {
    CURL *curl;
    struct ce_attempt *attempt;
    struct ce_error *err;

    uint64_t position; /* in the whole file, of the next byte that the server sends */
    uint64_t total;    /* of the whole file, where a range's header told it */
    struct ce_file source;
    uint64_t sent;
    int64_t last_activity;
    curl_off_t bytes_moved;
    bool stalled;
    bool satisfied;      /* it was broken off because all that was wanted had come */
    bool failed_locally; /* `err` holds the cause */
};

/* Runs the exchange that the handle is set up for, and sets the attempt's reply. */
CURLcode ce_transfer_run(struct ce_transfer *transfer);
/* False, with CE_INTERRUPTED, after Ctrl-C or the request's own cancellation. */
bool ce_request_still_wanted(const struct ce_http_request *request, struct ce_error *err);

#endif
