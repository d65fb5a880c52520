/* HTTP with retries, resumption and a stall timeout.
 *
 * Honours *_proxy, SSL_CERT_FILE, SSL_CERT_DIR, CUDAENV_RETRIES and CUDAENV_STALL_TIMEOUT. Fails
 * with CE_NOT_FOUND for 404 and 410, CE_DENIED for 401 and 403, CE_EXISTS for 412, and
 * CE_UNREACHABLE once the retries are spent or under --offline. Messages show no credentials. */
#ifndef CUDAENV_NET_HTTP_H
#define CUDAENV_NET_HTTP_H

#include "cudaenv/base/context.h"

#include <stdatomic.h>

/* Connections, kept open between requests. Threads may share them. */
struct ce_http;
struct ce_http_request;

/* Takes each byte of the body once and in order, however many attempts that needs. */
typedef bool ce_http_sink(void *user, const void *bytes, size_t size, struct ce_error *err);
/* Adds the credentials for one attempt, as "Name: value". They go only to the request's own
 * scheme, host and port, wherever it is redirected. */
typedef void ce_http_authorizer(const void *credentials, const struct ce_http_request *request,
                                struct ce_arena *arena, struct ce_strings *headers);

struct ce_http_reply {
    long status;        /* 0 when none came */
    char refusal[2048]; /* how the body of an error starts; it may quote credentials */
};

struct ce_http_request {
    const char *method; /* NULL for GET */
    const char *url;
    struct ce_strings headers;
    ce_http_authorizer *authorize;
    const void *credentials;

    const void *upload;      /* the bytes to send, or */
    const char *upload_file; /* the file that holds them */
    uint64_t upload_size;

    uint64_t offset; /* of the first byte wanted */
    uint64_t length; /* 0 for all; fewer arrive only where the file ends */
    ce_http_sink *sink;
    void *user;
    struct ce_buf *into; /* in place of a sink; appended to, by at most `limit` bytes */
    uint64_t limit;
    struct ce_http_reply *reply; /* optional */
    uint64_t *total; /* optional; gets the whole file's size, or 0, before the sink's first call */

    bool single_attempt;
    bool repeat_conflicts;        /* 409 means "try again" here */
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

/* Nanoseconds since 1970 from HTTP's form or ISO 8601 in UTC, else 0. Only after a request. */
int64_t ce_http_parse_time(const char *text);
/* The variable's value without the space around it, or NULL. Fails for one that a header cannot
 * hold. */
bool ce_http_setting(struct ce_arena *arena, const char *name, const char **value,
                     struct ce_error *err);
/* An authorizer whose credentials are one finished header, or NULL. */
ce_http_authorizer ce_http_fixed_header;

#endif
