/* Restoring a cache entry to the disk. */
#ifndef CUDAENV_CACHE_RESTORE_H
#define CUDAENV_CACHE_RESTORE_H

#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/paths.h"

struct ce_restore_request {
    const char *key;
    struct ce_strings prefixes;
    /* Without paths, the entry may write anywhere in the working directory. */
    struct ce_cache_paths where;
    struct ce_strings command; /* what would build the entry, if that is known */
    bool lookup_only;          /* The entry is found and checked, and no file changes. */
    bool clean;                /* What the entry lacks is removed from its paths. */
    bool only_if_exact; /* No prefix is tried and a miss is silent, since the caller tries again. */
    bool try_scoped_key; /* An entry that was saved with `match_paths` will also do. */
};

/* An entry that matched the key or a prefix, and was not restored. */
struct ce_passed_over {
    const char *key;
    /* It is damaged, untrusted, later-format, other-paths or moved. */
    const char *reason;
    const char *message;
};

struct ce_restore_result {
    struct ce_entry_info entry; /* After a miss, its key is NULL. */
    bool exact;
    bool other_command; /* The entry was built by a command other than the request's. */
    struct {
        CE_VECTOR(struct ce_passed_over);
    } passed_over;

    uint64_t files_written;
    uint64_t bytes_written;
    uint64_t removed;
    uint64_t inputs_changed;
};

/* Tries the key, and then the newest entries of each prefix. An entry that cannot be used is passed
 * over, and a miss is no failure. After a failure, the target is as it was. */
bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restore_result *result, struct ce_error *err);

#endif
