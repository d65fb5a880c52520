/* What a gc decides: which entries and results stay, and which packs are worth repacking. Nothing
 * here reads or writes the cache. */
#ifndef CUDAENV_CACHE_GC_EVICTION_H
#define CUDAENV_CACHE_GC_EVICTION_H

#include "cache/format/index_file.h"
#include "cache/storage/storage.h"

/* A set of byte ranges within one frame. */

struct ce_range {
    uint32_t start;
    uint32_t end;
};

/* It starts zeroed. The ranges are in order, and neither overlap nor touch. */
struct ce_ranges {
    CE_VECTOR(struct ce_range);
};

/* Returns how many bytes of the range are in the set. */
uint32_t ce_ranges_overlap(const struct ce_ranges *ranges, struct ce_range range);
void ce_ranges_add(struct ce_arena *arena, struct ce_ranges *ranges, struct ce_range range);

enum ce_gc_verdict {
    CE_GC_OPEN,
    CE_GC_KEEP,
    CE_GC_EVICT,
    CE_GC_IGNORE, /* It has gone, is of a later format, or is not cudaenv's. */
};

/* An entry or a result. */
struct ce_gc_item {
    struct ce_object object;
    uint64_t cost; /* the room that the object takes */
    int64_t used;
    bool is_result;
    bool spared;
    enum ce_gc_verdict verdict;

    /* The rest is known only for an entry that has been read. */
    const struct ce_entry_summary *summary;
    const char *locations_name; /* NULL if the entry cannot be given new locations */
    struct ce_frames frames;
    struct ce_spans spans;
};

/* A frame that a kept entry needs. */
struct ce_gc_frame {
    uint64_t offset; /* in its pack */
    struct ce_ranges live;
    struct ce_frame *moved; /* where a repack has put the live chunks, or NULL */
};

struct ce_gc_pack {
    struct ce_pack pack;
    struct ce_object object;
    uint64_t cost;
    bool fixed; /* It cannot be repacked, so it counts in full if any of it is needed. */
    bool suspect;
    bool needed;
    uint64_t live; /* an estimate of the room that it would take after a repack */
    bool repack;
    bool retired; /* This gc has repacked it. */
    bool deleted;
    struct ce_map frames; /* from the offset of a needed frame to its ce_gc_frame */
};

struct ce_eviction {
    struct ce_arena *arena;
    struct {
        CE_VECTOR(struct ce_gc_item);
    } items;
    struct {
        CE_VECTOR(struct ce_gc_pack *);
    } packs;
    struct ce_map packs_by_name;
};

void ce_eviction_add_pack(struct ce_eviction *eviction, const struct ce_gc_pack *pack);
/* These return NULL for a pack that was not listed, and for a frame that no kept entry needs. */
struct ce_gc_pack *ce_eviction_pack(const struct ce_eviction *eviction, const struct ce_pack *pack);
struct ce_gc_frame *ce_eviction_frame(const struct ce_eviction *eviction,
                                      const struct ce_frame *frame);

/* Gives each open item its verdict. The most recently used come first, and each is kept if it fits
 * within `limit` with the chunks that it adds to those kept before. */
void ce_eviction_decide(struct ce_eviction *eviction, uint64_t limit);
/* Chooses the packs that are mostly dead or suspect, and as many more as `limit` calls for. */
void ce_eviction_choose_repacks(struct ce_eviction *eviction, uint64_t limit);
void ce_eviction_free(struct ce_eviction *eviction);

#endif
