/* Sharing has a price: after many saves, an entry's chunks are spread over many packs, in frames
 * that mostly hold what it no longer needs. This decides which chunks a save stores again, so that
 * a restore stays about as cheap as that of a first save. */
#ifndef CUDAENV_CACHE_SAVE_SCATTER_H
#define CUDAENV_CACHE_SAVE_SCATTER_H

#include "cache/format/frame.h"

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
