/* What S3 and WebDAV share: objects that are read, written and removed with GET, PUT and DELETE. */
#ifndef CUDAENV_CACHE_STORAGE_HTTP_OBJECTS_H
#define CUDAENV_CACHE_STORAGE_HTTP_OBJECTS_H

#include "cudaenv/net/http.h"
#include "storage.h"

/* The most bytes in one page of a listing, or in a whole one where there are no pages. */
#define CE_LISTING_LIMIT (256 * CE_MIB)

/* A kind of remote embeds this as its first member. */
struct ce_http_storage {
    struct ce_storage storage;
    struct ce_arena *arena;
    struct ce_http *http;
    atomic_bool is_google; /* a reply has shown that this is Google Cloud Storage */

    /* The kind sets these before it calls ce_http_storage_init. */
    const char *url;     /* of the folder that holds the objects */
    const char *ca_file; /* optional, as is `should_retry` */
    ce_http_authorizer *authorize;
    ce_http_retry_policy *should_retry;
    void *credentials;
    /* Adds to an error what the server's reply tells about its cause. */
    void (*explain)(struct ce_http_storage *server, const struct ce_http_reply *reply,
                    struct ce_error *err);
};

/* Sets up the connections and every operation but `list`. */
void ce_http_storage_init(const struct ce_context *context, struct ce_http_storage *server);
/* Sends a request with the storage's credentials. The request must have a `reply`. */
bool ce_http_storage_send(struct ce_http_storage *server, struct ce_http_request *request,
                          struct ce_error *err);
/* The `write` operation, for a kind that has to do something before it. */
bool ce_http_storage_write(struct ce_storage *storage, const struct ce_upload *upload,
                           struct ce_error *err);

#endif
