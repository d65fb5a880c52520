/* Listing and deleting files, which the cache service leaves to GitHub's REST API. Both calls need
 * GITHUB_TOKEN, and see the files of every branch. */
#ifndef CUDAENV_CACHE_STORAGE_GITHUB_REST_H
#define CUDAENV_CACHE_STORAGE_GITHUB_REST_H

#include "service.h"

struct ce_rest_file {
    const char *key;
    uint64_t size;
    int64_t used; /* nanoseconds since 1970 */
    int64_t id;
};

struct ce_rest_files {
    CE_VECTOR(struct ce_rest_file);
};

/* Appends our files whose keys start with `prefix`. */
bool ce_rest_list(const struct ce_service *service, const char *prefix, struct ce_rest_files *files,
                  struct ce_error *err);
/* Deleting a file that is gone succeeds. */
bool ce_rest_delete(const struct ce_service *service, const struct ce_rest_file *file,
                    struct ce_error *err);

#endif
