/* The entries that were last saved from the working directory or restored to it. They are a note
 * in the local index. */
#ifndef CUDAENV_CACHE_TREE_RECENT_H
#define CUDAENV_CACHE_TREE_RECENT_H

#include "cudaenv/cache/cache.h"

/* A look at each of them may cost a request. */
#define CE_RECENT_LIMIT 8

/* Returns their stored keys, the latest first. */
struct ce_strings ce_recent_keys(struct ce_cache *cache);
void ce_recent_note(struct ce_cache *cache, const char *stored_key);

#endif
