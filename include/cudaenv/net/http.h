/* HTTP requests with retries, resumption and a stall timeout.
 *
 * Requests honour the *_proxy variables, SSL_CERT_FILE, SSL_CERT_DIR, CUDAENV_RETRIES and
 * CUDAENV_STALL_TIMEOUT. They fail with CE_NOT_FOUND for 404 and 410, with CE_DENIED for 401 and
 * 403, with CE_EXISTS for 412, and with CE_UNREACHABLE once the retries are spent or under
 * --offline. No message shows credentials. Under the context's `deadline`, a request is retried
 * once and waits 5 s for a silent or throttling server, unless those variables say otherwise. */
#ifndef CUDAENV_NET_HTTP_H
#define CUDAENV_NET_HTTP_H

#include "cudaenv/base/context.h"
#include "cudaenv/net/request.h"

/* A pool of connections that stay open between requests. Threads may share one. */
struct ce_http;

/* Does not load libcurl; the first request does. */
struct ce_http *ce_http_new(const struct ce_context *context);
/* Limits the time that all requests of the pool together spend waiting on a server that throttles
 * them. A request that would pass the limit, or that is still throttled when its retries are spent,
 * fails at once with CE_UNAVAILABLE. */
void ce_http_limit_throttling(struct ce_http *http, uint64_t seconds);
/* Accepts NULL. */
void ce_http_free(struct ce_http *http);
bool ce_http_send(struct ce_http *http, const struct ce_http_request *request,
                  struct ce_error *err);
/* Replaces `body` with a small document from a URL or a local path. One of more than `limit` bytes
 * is refused. */
bool ce_fetch(const struct ce_context *context, const char *address, uint64_t limit,
              bool single_attempt, struct ce_buf *body, struct ce_error *err);

#endif
