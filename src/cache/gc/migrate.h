/* Rewrites the entries of version 1 in the current format. */
#ifndef CUDAENV_CACHE_GC_MIGRATE_H
#define CUDAENV_CACHE_GC_MIGRATE_H

#include "cache/repo/repo.h"

/* An entry keeps its id, its times and its mode, and stays unsigned. Nothing happens on a storage
 * that cannot keep the times, since they order eviction and the matches of a prefix. An entry that
 * is left as it is serves as well as before, so only an interrupt is a failure. For the local
 * cache, the caller holds its lock exclusively. */
bool ce_gc_migrate(struct ce_cache *cache, struct ce_error *err);

#endif
