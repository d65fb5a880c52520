/* Restoring a cache entry to the disk, or exporting it as an archive. */
#ifndef CUDAENV_CACHE_RESTORE_H
#define CUDAENV_CACHE_RESTORE_H

#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/paths.h"

struct ce_restore_request {
    const char *key;
    struct ce_strings prefixes;
    struct ce_cache_paths where; /* without paths: anything in the working directory */
    bool lookup_only;
    bool clean;
};

struct ce_restore_result {
    struct ce_entry_info entry; /* without a key on a miss */
    bool exact;

    uint64_t files_written;
    uint64_t bytes_written;
    uint64_t removed;
    uint64_t inputs_changed;
};

/* Tries the key and then each prefix. A damaged entry is
 * passed over with a notice. A miss is no failure, and after a failure the target is as it was. */
bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restore_result *result, struct ce_error *err);

/* The format follows the name: .tar.zst, .tar.gz, .zip or .7z. */
bool ce_cache_export(struct ce_cache *cache, const char *key, const char *path,
                     struct ce_entry_info *entry, struct ce_error *err);

#endif
