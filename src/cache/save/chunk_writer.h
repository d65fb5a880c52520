/* Gives each chunk of a save a place: one that the cache has already, or one in a new frame. */
#ifndef CUDAENV_CACHE_SAVE_CHUNK_WRITER_H
#define CUDAENV_CACHE_SAVE_CHUNK_WRITER_H

#include "cache/format/entry.h"
#include "pack_finder.h"

struct ce_chunk_writer;

/* Makes a writer for the files of `tree`. It starts out knowing the chunks of `base`, which may be
 * NULL. `level` is zstd's, or 0 for the default. */
struct ce_chunk_writer *ce_chunk_writer_new(struct ce_cache *cache, struct ce_pack_finder *finder,
                                            const struct ce_tree *tree, const struct ce_entry *base,
                                            int level);
void ce_chunk_writer_free(struct ce_chunk_writer *writer);

/* Sets the extent's frame and offset if a chunk with its digest is known. Until the writer is
 * finished, the frame is a number of the writer's own. Any thread may call this. */
bool ce_chunk_writer_find(struct ce_chunk_writer *writer, struct ce_extent *extent, bool *found,
                          struct ce_error *err);
/* The same, but a chunk that is not known is added to the frame that this worker is filling.
 * Workers are numbered below ce_cache_workers. */
bool ce_chunk_writer_put(struct ce_chunk_writer *writer, unsigned worker, struct ce_extent *extent,
                         const void *bytes, struct ce_error *err);

/* The functions below are for one thread, while no other uses the writer. */

/* Stops using the old frames that would make a restore of the tree costly, and returns whether
 * there were any. Their chunks count as unknown from then on. */
bool ce_chunk_writer_avoid_scattered(struct ce_chunk_writer *writer, const struct ce_tree *tree);
bool ce_chunk_writer_avoids(const struct ce_chunk_writer *writer, const struct ce_extent *extent);
/* Returns the bytes of the chunks that the cache did not have at all. */
uint64_t ce_chunk_writer_new_bytes(const struct ce_chunk_writer *writer);
/* Stores the entry's file list if it is large, and all that is pending. It sets the entry's frames,
 * renumbers its extents to them, and gives the packs that were written. */
bool ce_chunk_writer_finish(struct ce_chunk_writer *writer, struct ce_entry *entry,
                            struct ce_packs *fresh, struct ce_error *err);

/* Sharing has a price: after many saves, an entry's chunks are spread over many packs, in frames
 * that mostly hold what it no longer needs. This decides which chunks a save stores again, so that
 * a restore stays about as cheap as that of a first save. */

/* A frame that a save may refer to. */
struct ce_frame_use {
    struct ce_frame *frame;
    uint64_t needed; /* the uncompressed bytes of it that the entry refers to */
    bool fresh;      /* This save is writing it, so it may have no pack or size yet. */
    bool avoided;    /* Its chunks are to be stored again. */
};

struct ce_frame_uses {
    CE_VECTOR(struct ce_frame_use);
};

/* Sets `avoided`, and returns whether that affects a needed frame. With `strict`, each pack costs a
 * restore a request and each byte a download, so the limits are tight. */
bool ce_avoid_scattered_frames(struct ce_frame_uses *uses, bool strict);

#endif
