/* The kinds of remote storage. Opening one uses no network. */
#ifndef CUDAENV_CACHE_STORAGE_REMOTE_H
#define CUDAENV_CACHE_STORAGE_REMOTE_H

#include "storage.h"

/* Of one page of a listing, or of a whole one where there are no pages. */
#define CE_LISTING_LIMIT (256 * CE_MIB)

struct ce_remote {
    struct ce_storage *storage;
    const char *name; /* without credentials */
    bool uses_network;
};

bool ce_remote_open(const struct ce_context *context, const char *address, struct ce_remote *remote,
                    struct ce_error *err);

/* `location` is "bucket/prefix". */
bool ce_s3_open(const struct ce_context *context, const char *location, struct ce_remote *remote,
                struct ce_error *err);
/* Its `list` fails with CE_UNSUPPORTED or CE_NOT_FOUND where the server gives no listing. */
bool ce_web_open(const struct ce_context *context, const char *url, struct ce_remote *remote,
                 struct ce_error *err);
bool ce_actions_open(const struct ce_context *context, struct ce_remote *remote,
                     struct ce_error *err);

/* Keeps a roster, a file that names the objects, for each folder of `inner`: it is the listing
 * where `inner` has none, and lets a static server offer a store that was written elsewhere. */
struct ce_storage *ce_storage_with_listing_files(const struct ce_context *context,
                                                 struct ce_storage *inner);

#endif
