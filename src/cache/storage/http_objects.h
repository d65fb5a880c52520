/* Objects that are read, written and removed with GET, PUT and DELETE: what S3 and WebDAV share. */
#ifndef CUDAENV_CACHE_STORAGE_HTTP_OBJECTS_H
#define CUDAENV_CACHE_STORAGE_HTTP_OBJECTS_H

#include "cudaenv/net/http.h"
#include "remote.h"

struct ce_bucket {
    struct ce_storage storage;
    struct ce_arena *arena;
    struct ce_http *http;
    const char *url; /* of the folder that holds the objects */
    ce_http_authorizer *authorize;
    const void *credentials;
    /* Adds to an error what the reply tells of its cause. */
    void (*explain)(const struct ce_bucket *bucket, const struct ce_http_reply *reply,
                    struct ce_error *err);
};

/* Sets the connections, and every operation but `list`. */
void ce_bucket_init(const struct ce_context *context, struct ce_bucket *bucket);
/* With the bucket's credentials. The request must have a `reply`. */
bool ce_bucket_send(const struct ce_bucket *bucket, struct ce_http_request *request,
                    struct ce_error *err);
bool ce_bucket_write(struct ce_storage *storage, const struct ce_upload *upload,
                     struct ce_error *err);

#endif
