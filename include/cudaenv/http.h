/* HTTP with retries, resumption and a stall timeout.
 *
 * Honours *_proxy, SSL_CERT_FILE, SSL_CERT_DIR, CUDAENV_RETRIES and CUDAENV_STALL_TIMEOUT. Fails
 * with CE_NOT_FOUND for 404 and 410, CE_DENIED for 401 and 403, and CE_UNREACHABLE once the
 * retries are spent or under --offline. Messages show no credentials. */
#ifndef CUDAENV_HTTP_H
#define CUDAENV_HTTP_H

#include "cudaenv/context.h"

#include <stdatomic.h>

/* One thread's connections, kept open between requests. */
struct ce_http;

/* Takes each byte of the body once and in order, however many attempts that needs. */
typedef bool ce_http_sink(void *user, const void *bytes, size_t size, struct ce_error *err);

struct ce_http_request {
    const char *url;
    uint64_t offset; /* of the first byte wanted */
    ce_http_sink *sink;
    void *user;
    bool single_attempt;
    const atomic_bool *cancelled; /* optional; once true, the request ends as CE_INTERRUPTED */
};

/* Cheap: libcurl is loaded by the first request. */
struct ce_http *ce_http_new(const struct ce_context *context);
void ce_http_free(struct ce_http *http);
bool ce_http_send(struct ce_http *http, const struct ce_http_request *request,
                  struct ce_error *err);

/* Reads a small document from a URL or a local path, refusing more than `limit` bytes. */
bool ce_fetch(const struct ce_context *context, const char *address, uint64_t limit,
              bool single_attempt, struct ce_buf *body, struct ce_error *err);

#endif
