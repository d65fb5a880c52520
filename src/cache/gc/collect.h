/* One run of the gc. */
#ifndef CUDAENV_CACHE_GC_COLLECT_H
#define CUDAENV_CACHE_GC_COLLECT_H

#include "cache/repo/repo.h"
#include "cudaenv/cache/gc.h"

/* The same as ce_cache_gc, for a caller that holds the local store's lock exclusively if `cache` is
 * the local store. */
bool ce_gc_collect(struct ce_cache *cache, const struct ce_gc_request *request,
                   struct ce_gc_result *result, struct ce_error *err);

#endif
