/* Turns the files of a tree into extents, storing the chunks that the cache lacks. */
#ifndef CUDAENV_CACHE_SAVE_INGEST_H
#define CUDAENV_CACHE_SAVE_INGEST_H

#include "cache/repo/inventory.h"
#include "cache/tree/stat_cache.h"

struct ce_ingested {
    struct ce_frames frames; /* what the tree's extents refer to */
    struct ce_packs fresh;
    uint64_t bytes_read;
};

/* Files whose stamp and chunks are known are not read. One that changes meanwhile is read again,
 * and fails the call if it keeps changing. Notes each file in the stamps. */
bool ce_ingest(struct ce_inventory *inventory, struct ce_tree *tree, struct ce_stat_cache *stamps,
               int level, struct ce_ingested *result, struct ce_error *err);

#endif
