/* HTTP requests with retries, resumption and a stall timeout.
 *
 * Requests honour the *_proxy variables, SSL_CERT_FILE, SSL_CERT_DIR, CUDAENV_RETRIES and
 * CUDAENV_STALL_TIMEOUT. They fail with CE_NOT_FOUND for 404 and 410, with CE_DENIED for 401 and
 * 403, with CE_EXISTS for 412, and with CE_UNREACHABLE once the retries are spent or under
 * --offline. No message shows credentials. Under the context's `fail_fast`, a request is retried
 * once and waits 5 s for a silent or throttling server, unless those variables say otherwise. */
#ifndef CUDAENV_NET_HTTP_H
#define CUDAENV_NET_HTTP_H

#include "cudaenv/base/context.h"
#include "cudaenv/net/address.h"

#include <stdatomic.h>

/* A pool of connections that stay open between requests. Threads may share one. */
struct ce_http;
struct ce_http_request;

/* Receives each byte of the body once and in order, however many attempts that takes. */
typedef bool ce_http_sink(void *user, const void *bytes, size_t size, struct ce_error *err);
/* Appends the headers that authorize one attempt, each as "Name: value". `url` is the request's
 * own. The headers go only to its scheme, host and port, wherever the request is redirected. */
typedef bool ce_http_authorizer(void *credentials, const struct ce_http_request *request,
                                const struct ce_url *url, struct ce_arena *arena,
                                struct ce_strings *headers, struct ce_error *err);

struct ce_http_reply {
    long status;           /* 0 when no reply came */
    char error_body[2048]; /* the start of an error's body, which may quote credentials */
    char server[32];       /* the start of the Server header, in lower case */
    int64_t sent_at;       /* in ticks, just after the request was authorized */
};

/* Tells whether to repeat a request that the server has refused. `usually` is the answer that the
 * status alone gives. */
typedef bool ce_http_retry_policy(void *credentials, const struct ce_http_reply *reply,
                                  bool usually);

struct ce_http_request {
    const char *method; /* NULL means GET */
    const char *url;
    const char *shown_url; /* optional; for messages, where the path holds a secret */
    struct ce_strings headers;
    ce_http_authorizer *authorize;      /* optional */
    ce_http_retry_policy *should_retry; /* optional */
    void *credentials;                  /* for those two */
    const char *ca_file;                /* optional; replaces the certificates that are trusted */

    const void *upload; /* the body, or NULL for none */
    uint64_t upload_size;

    /* The range to read. A length of 0 means all the rest; fewer bytes than `length` arrive only
     * where the file ends. */
    uint64_t offset;
    uint64_t length;
    /* The body goes to the sink, or is appended to `into`. More than `limit` bytes for `into` is
     * CE_INTEGRITY. */
    ce_http_sink *sink;
    void *user;
    struct ce_buf *into;
    uint64_t limit;
    struct ce_http_reply *reply; /* optional */
    uint64_t *total; /* optional; gets the whole file's size, or 0, before the sink's first call */

    bool single_attempt;
    bool no_redirects; /* a redirect is a failure */
    bool no_proxy;
    bool short_timeout;           /* CUDAENV_STALL_TIMEOUT defaults to 5 s */
    bool retry_conflicts;         /* this server means "try again" by 409 */
    const atomic_bool *cancelled; /* optional; once true, the request ends as CE_INTERRUPTED */
};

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

/* Returns the nanoseconds since 1970 of a time in HTTP's format or in ISO 8601, and 0 for
 * any other text. libcurl must be loaded, as it is after any request. */
int64_t ce_http_parse_time(const char *text);
/* Reads a variable whose value will go into a header. The value is trimmed, and is NULL when
 * nothing is left. One that has several lines is CE_USAGE. */
bool ce_http_setting(struct ce_arena *arena, const char *name, const char **value,
                     struct ce_error *err);
/* An authorizer whose credentials are the text of one header, or NULL for an anonymous request. */
ce_http_authorizer ce_http_fixed_header;

#endif
