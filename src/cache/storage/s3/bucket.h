/* An open S3 bucket, and its operations that go beyond plain HTTP. */
#ifndef CUDAENV_CACHE_STORAGE_S3_BUCKET_H
#define CUDAENV_CACHE_STORAGE_S3_BUCKET_H

#include "cache/storage/http_objects.h"

struct ce_bucket {
    struct ce_http_storage server;
    const char *root;   /* the bucket's own URL */
    const char *prefix; /* the folder in it that holds the store, or "" */
};

/* These are a storage's `list` and `remove_many`, for a storage that is a struct ce_bucket. */
bool ce_bucket_list(struct ce_storage *storage, const char *folder, const char *prefix,
                    struct ce_objects *objects, struct ce_error *err);
bool ce_bucket_remove_many(struct ce_storage *storage, const struct ce_strings *names,
                           struct ce_error *err);

#endif
