/* Evicting entries and freeing their space. */
#ifndef CUDAENV_CACHE_GC_H
#define CUDAENV_CACHE_GC_H

#include "cudaenv/cache/cache.h"

struct ce_cache_limits {
    uint64_t size;        /* UINT64_MAX for none */
    uint64_t age_seconds; /* since the last use; UINT64_MAX for none */
    const char *spared;   /* a key that stays in any case, or NULL */
};

struct ce_gc_result {
    size_t entries_removed;
    size_t entries_kept;
    uint64_t bytes_freed;
    uint64_t bytes_kept;
};

/* The local store's limit from CUDAENV_CACHE_MAX_SIZE; a remote has none. */
uint64_t ce_cache_size_limit(const struct ce_cache *cache);
/* Removes damaged and least recently used entries, and the packs that no entry needs. */
bool ce_cache_gc(struct ce_cache *cache, const struct ce_cache_limits *limits,
                 struct ce_gc_result *swept, struct ce_error *err);
/* Evicts from the local store, or from the one behind a remote, if it is past its limit. A failure
 * is a notice. Takes the lock. */
void ce_cache_keep_within_limit(struct ce_cache *cache, const char *spared);

#endif
