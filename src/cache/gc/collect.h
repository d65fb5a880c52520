/* Keeps the local cache within CUDAENV_CACHE_MAX_SIZE. */
#ifndef CUDAENV_CACHE_GC_COLLECT_H
#define CUDAENV_CACHE_GC_COLLECT_H

#include "cache/repo/repo.h"
#include "cudaenv/cache/gc.h"

/* Evicts if the local cache is past its limit. Where other commands hold its lock, this waits for a
 * few seconds if it is `patient`, and then leaves the work to a later command. */
void ce_local_evict(struct ce_cache *local, const char *spared, bool patient);

#endif
