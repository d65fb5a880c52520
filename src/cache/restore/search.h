/* Chooses the entry that a restore takes. */
#ifndef CUDAENV_CACHE_RESTORE_SEARCH_H
#define CUDAENV_CACHE_RESTORE_SEARCH_H

#include "cache/key/variant.h"
#include "cudaenv/cache/restore.h"

/* Gives the stored key of the first variant that can be read and agrees with the run, or NULL. */
bool ce_candidate_find_variant(struct ce_cache *cache, const struct ce_run_facts *run,
                               const char *stored_key, const char **variant, struct ce_error *err);

#endif
