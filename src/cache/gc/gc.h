/* One run of the cache's gc. */
#ifndef CUDAENV_CACHE_GC_GC_H
#define CUDAENV_CACHE_GC_GC_H

#include "cache/repo/inventory.h"
#include "cudaenv/cache/gc.h"

struct ce_frame_key {
    struct ce_digest pack;
    uint64_t offset;
};

struct ce_collection {
    struct ce_cache *cache;
    const struct ce_cache_limits *limits;
    struct ce_gc_result *swept;
    struct ce_digest_text run; /* tells this run's marks from another's */
    struct ce_inventory inventory;
    struct ce_objects kept; /* entries */
    struct ce_objects evicted;
    uint64_t size; /* that the kept entries need */
    bool full;
    uint64_t *needed;     /* bytes of each pack of the inventory */
    struct ce_map frames; /* each needed frame's key, to where it was moved */
};

/* NULL for a frame that no kept entry needs. The result has a pack once the frame has moved. */
struct ce_frame *ce_collection_frame(const struct ce_collection *collection,
                                     const struct ce_frame *frame);
/* Moves the needed frames out of packs that are mostly dead, or out of as many as the size limit
 * takes, and rewrites the entries. Those packs are then not needed. Only under the exclusive lock.
 */
bool ce_collection_repack(struct ce_collection *collection, struct ce_error *err);

#endif
