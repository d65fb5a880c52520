/* Finds the entry whose key is most like a given one. */
#ifndef CUDAENV_CACHE_EXPLAIN_NEAREST_H
#define CUDAENV_CACHE_EXPLAIN_NEAREST_H

#include "cudaenv/cache/cache.h"

/* Keys are compared word by word, without their scopes, and the newer entry wins a tie. `scope` is
 * that of the caller's paths, or "". Unless `before` is 0, only entries that were saved before that
 * time count. `stored_key` is NULL when no entry has a word in common. */
bool ce_nearest_entry(struct ce_cache *cache, const char *scope, const char *key, int64_t before,
                      const char **stored_key, struct ce_error *err);

#endif
