/* The last step of a save to a remote, where a gc on another machine takes no lock of ours. */
#ifndef CUDAENV_CACHE_SAVE_CONFIRM_H
#define CUDAENV_CACHE_SAVE_CONFIRM_H

#include "cache/format/entry.h"
#include "cache/repo/packs.h"

/* Appends to `lost` those packs of a written entry that are gone or are about to be deleted. If
 * there are none, no gc will delete a pack while the entry needs it. */
bool ce_confirm_packs(struct ce_cache *cache, const struct ce_entry *entry, struct ce_packs *lost,
                      struct ce_error *err);

#endif
