/* Gives each chunk of a save a place: one that the cache has already, or one in a new frame. */
#ifndef CUDAENV_CACHE_SAVE_CHUNK_STORE_H
#define CUDAENV_CACHE_SAVE_CHUNK_STORE_H

#include "cache/format/entry.h"
#include "pack_finder.h"

struct ce_chunk_store;

/* Makes a store for the files of `tree`. It starts out knowing the chunks of `base`, which may be
 * NULL. `level` is zstd's, or 0 for the default. */
struct ce_chunk_store *ce_chunk_store_new(struct ce_cache *cache, struct ce_pack_finder *finder,
                                          const struct ce_tree *tree, const struct ce_entry *base,
                                          int level);
void ce_chunk_store_free(struct ce_chunk_store *store);

/* Sets the extent's frame and offset if a chunk with its digest is known. Until the store is
 * finished, the frame is a number of the store's own. Any thread may call this. */
bool ce_chunk_store_find(struct ce_chunk_store *store, struct ce_extent *extent, bool *found,
                         struct ce_error *err);
/* The same, but a chunk that is not known is added to the frame that this worker is filling.
 * Workers are numbered below ce_cache_workers. */
bool ce_chunk_store_put(struct ce_chunk_store *store, unsigned worker, struct ce_extent *extent,
                        const void *bytes, struct ce_error *err);

/* The functions below are for one thread, while no other uses the store. */

/* Stops using the old frames that would make a restore of the tree costly, and returns whether
 * there were any. Their chunks count as unknown from then on. */
bool ce_chunk_store_avoid_scattered(struct ce_chunk_store *store, const struct ce_tree *tree);
bool ce_chunk_store_avoids(const struct ce_chunk_store *store, const struct ce_extent *extent);
/* Returns the bytes of the chunks that the cache did not have at all. */
uint64_t ce_chunk_store_new_bytes(const struct ce_chunk_store *store);
/* Stores the entry's file list if it is large, and all that is pending. It sets the entry's frames,
 * renumbers its extents to them, and gives the packs that were written. */
bool ce_chunk_store_finish(struct ce_chunk_store *store, struct ce_entry *entry,
                           struct ce_packs *fresh, struct ce_error *err);

#endif
