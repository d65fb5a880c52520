/* Saving files as a cache entry. */
#ifndef CUDAENV_CACHE_SAVE_H
#define CUDAENV_CACHE_SAVE_H

#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/paths.h"

struct ce_save_request {
    const char *key;
    struct ce_cache_paths where;
    struct ce_attributes labels;     /* They go in the header, within CE_LABELS_LIMIT. */
    struct ce_attributes attributes; /* They go in the file list, and may be large. */
    bool replace;
    int level; /* zstd's, or 0 for the default */
};

struct ce_save_result {
    bool saved; /* It is false when a whole entry had the key already. */
    struct ce_entry_info entry;
    uint64_t bytes_read;
    uint64_t bytes_added;
};

/* The entry appears whole or not at all. A damaged entry of that key is replaced, and so is an
 * unsigned or untrusted one if there is a signing key. */
bool ce_cache_save(struct ce_cache *cache, const struct ce_save_request *request,
                   struct ce_save_result *result, struct ce_error *err);

#endif
