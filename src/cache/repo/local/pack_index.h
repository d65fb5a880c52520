/* Keeps the SQLite index in step with the packs of the local store, and notices a pack that has
 * been written to since. The caller must not be in a transaction of the index. */
#ifndef CUDAENV_CACHE_REPO_LOCAL_PACK_INDEX_H
#define CUDAENV_CACHE_REPO_LOCAL_PACK_INDEX_H

#include "cache/repo/packs.h"

/* Returns a number that changes with any write to the pack's file, or 0 if the file is absent. */
uint64_t ce_pack_fingerprint(struct ce_cache *cache, const struct ce_pack *pack);
/* Adds packs that this process has just written, as known to be right. */
void ce_pack_index_add(struct ce_cache *cache, const struct ce_packs *packs);
/* Lists the store, adds the packs that the index lacks, and drops those that have gone. */
bool ce_pack_index_update(struct ce_cache *cache, struct ce_error *err);

#endif
