/* One exchange with one server: libcurl's callbacks, which move the bytes and watch for stalls. */
#ifndef CUDAENV_NET_TRANSFER_H
#define CUDAENV_NET_TRANSFER_H

#include "cudaenv/net/request.h"
#include "curl.h"

/* The caller sets the members down to `err`, and the rest start as zero. */
struct ce_transfer {
    CURL *curl;
    const struct ce_http_request *request;
    uint64_t stall_seconds;
    uint64_t delivered; /* the bytes that the sink has had, earlier transfers included */
    struct ce_error *err;

    struct ce_http_reply reply;
    int64_t retry_after; /* the pause that the server asked for, in nanoseconds */
    uint64_t total;      /* the size of the whole file, where Content-Range gave it */
    bool stalled;
    bool failed_locally; /* the cause is not the server, and `err` holds it */

    /* Only the callbacks use these. */
    uint64_t position; /* where in the whole file the server's next byte belongs */
    uint64_t sent;
    int64_t last_activity;
    curl_off_t bytes_moved;
    uint64_t header_bytes;
};

/* Runs the exchange that the handle is set up for. It is broken off, with an error code, as soon as
 * the whole range has been delivered. */
CURLcode ce_transfer_run(struct ce_transfer *transfer);
/* Fails with CE_INTERRUPTED after Ctrl-C, or once the request is cancelled. */
bool ce_request_check_cancelled(const struct ce_http_request *request, struct ce_error *err);

#endif
