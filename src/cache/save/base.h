/* Chooses the earlier entry on which a save to a remote builds. */
#ifndef CUDAENV_CACHE_SAVE_BASE_H
#define CUDAENV_CACHE_SAVE_BASE_H

#include "cache/format/entry.h"
#include "cache/repo/repo.h"

/* Loads a base for an entry whose key and patterns are set, or gives NULL if there is none. */
bool ce_base_load(struct ce_cache *cache, const struct ce_entry *entry,
                  const struct ce_entry **found, struct ce_error *err);

#endif
