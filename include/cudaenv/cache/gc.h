/* Evicting entries and results, and freeing their space. */
#ifndef CUDAENV_CACHE_GC_H
#define CUDAENV_CACHE_GC_H

#include "cudaenv/cache/cache.h"

struct ce_gc_request {
    uint64_t size;        /* the most that may stay, or UINT64_MAX */
    uint64_t age_seconds; /* the longest that anything may have been unused, or UINT64_MAX */
    const char *spared;   /* a key that stays in any case, or NULL */
    bool dry_run;         /* Nothing changes, and the result is an estimate. */
};

struct ce_gc_result {
    struct ce_strings removed; /* the keys, which may be cut short for a damaged entry */
    size_t entries_kept;
    size_t results_removed;
    size_t results_kept;
    size_t packs_repacked;
    uint64_t bytes_freed;
    uint64_t bytes_kept;
    uint64_t bytes_pending; /* the part of `bytes_kept` that only waits for the grace period */
};

struct ce_cache_size {
    size_t entries;
    size_t results;
    uint64_t entry_bytes; /* This includes the packs, also those that no entry needs any more. */
    uint64_t result_bytes;
};

/* Counts what a local cache holds, in the bytes that its limit goes by. It changes nothing. */
bool ce_cache_measure(struct ce_cache *local, struct ce_cache_size *size, struct ce_error *err);
/* Returns the local cache's limit from CUDAENV_CACHE_MAX_SIZE. A remote has none. */
uint64_t ce_cache_size_limit(const struct ce_cache *cache);
/* Rewrites old entries in the current format where it can. Then it removes what is damaged or too
 * old, keeps the most recently used of the rest that fit, and frees the space that those do not
 * need. It is safe beside other commands, and against a kill. */
bool ce_cache_gc(struct ce_cache *cache, const struct ce_gc_request *request,
                 struct ce_gc_result *result, struct ce_error *err);
/* Evicts from the local cache, or from the one behind a remote, if it is past its limit. The caller
 * must not hold the local cache's lock. If other commands keep it busy, this leaves
 * the work to a later one, and a failure is only a notice. */
void ce_cache_keep_within_limit(struct ce_cache *cache, const char *spared);

#endif
