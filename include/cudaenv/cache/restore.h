/* Restoring a cache entry to the disk. */
#ifndef CUDAENV_CACHE_RESTORE_H
#define CUDAENV_CACHE_RESTORE_H

#include "cudaenv/cache/key.h"

struct ce_restore_request {
    const char *key;
    struct ce_strings prefixes;
    /* Without paths, the entry may write anywhere in the working directory. */
    struct ce_cache_paths where;
    const struct ce_key *expansion; /* what `key` was expanded from, or NULL */
    /* This is what would build the entry, if that is known. With it and `expansion`, the outputs of
     * the run that this one supersedes are removed. */
    struct ce_strings command;
    bool lookup_only;   /* The entry is found and checked, and no file changes. */
    bool clean;         /* What the entry lacks is removed from its paths. */
    bool only_if_exact; /* No prefix is tried and a miss is silent, since the caller tries again. */
    bool try_scoped_key; /* An entry that was saved with `match_paths` will also do. */
};

/* An entry that matched the key or a prefix, and was not restored. */
struct ce_passed_over {
    const char *key;
    /* cudaenv-cache(1) lists the reasons. */
    const char *reason;
    const char *message;
};

struct ce_restore_result {
    struct ce_entry_info entry; /* After a miss, its key is NULL. */
    bool exact;
    bool obstructed; /* The run's own result is there, but would replace a file of the user's. */
    bool contested;  /* The key's own entry is another command's. */
    struct ce_strings foreign_outputs; /* those of these files that the entry's command made */
    struct {
        CE_VECTOR(struct ce_passed_over);
    } passed_over;

    uint64_t files_written;
    uint64_t bytes_written;
    uint64_t removed;
    uint64_t inputs_changed;
};

/* Tries the key and its variants, and then the newest entries of each prefix. An entry that cannot
 * be used is passed over, and a miss is no failure. After a failure, the target is as it was. */
bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restore_result *result, struct ce_error *err);

/* Gives the stored key of the variant that agrees with the request, or else the key itself. */
bool ce_cache_find_variant(struct ce_cache *cache, const struct ce_restore_request *request,
                           const char **stored, struct ce_error *err);
/* Removes the entry of a key as ce_cache_remove does, and its variants too. If there is none, it
 * removes those that were saved under the key with `match_paths`, whatever their paths. */
bool ce_cache_remove_with_variants(struct ce_cache *cache, const char *key, struct ce_error *err);

#endif
