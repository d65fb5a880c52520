/* Gives each chunk of a save a place: one that the cache has, or one in a new frame. */
#ifndef CUDAENV_CACHE_SAVE_CHUNK_STORE_H
#define CUDAENV_CACHE_SAVE_CHUNK_STORE_H

#include "cache/repo/inventory.h"

struct ce_chunk_store;

/* `level` is zstd's. Each worker, numbered from 0, fills a frame of its own. */
struct ce_chunk_store *ce_chunk_store_new(struct ce_inventory *inventory, unsigned workers,
                                          int level);
void ce_chunk_store_free(struct ce_chunk_store *store);

/* Sets the extent's frame and offset if its digest is known. */
bool ce_chunk_store_find(struct ce_chunk_store *store, struct ce_extent *extent, bool *found,
                         struct ce_error *err);
/* The same, but a chunk that is not known is added. */
bool ce_chunk_store_put(struct ce_chunk_store *store, unsigned worker, struct ce_extent *extent,
                        const void *bytes, struct ce_error *err);

/* The rest is for one thread, while no other works. */

/* Stops using old frames of which the tree needs little, if they would make a restore fetch far
 * more than it needs. Their chunks are unknown from then on. Returns whether there were any. */
bool ce_chunk_store_shun_sparse(struct ce_chunk_store *store, const struct ce_tree *tree);
bool ce_chunk_store_is_shunned(const struct ce_chunk_store *store, const struct ce_extent *extent);
/* Stores what is pending, and renumbers the tree's extents to `frames`, which are those that it
 * uses. */
bool ce_chunk_store_finish(struct ce_chunk_store *store, struct ce_tree *tree,
                           struct ce_frames *frames, struct ce_packs *fresh, struct ce_error *err);

#endif
