/* The local store as a copy of what has passed between this machine and a remote.
 *
 * A pack of which only some frames came is a file with holes and no table. That is safe, because a
 * frame is checked whenever it is read. Copies only save work, so nothing here fails, and none is
 * made where the disk is nearly full. Any thread may call these functions. */
#ifndef CUDAENV_CACHE_REPO_LOCAL_COPY_H
#define CUDAENV_CACHE_REPO_LOCAL_COPY_H

#include "packs.h"

/* Copies leave this much of the disk to the build. */
#define CE_FREE_SPACE_RESERVE (1 * CE_GIB)

/* The same as ce_frames_fetch, if the local store has those bytes. They are not checked. */
bool ce_local_fetch(struct ce_cache *cache, const struct ce_frame *first,
                    const struct ce_frame *last, struct ce_buf *bytes);
/* Copies `bytes`, which start at the frame, and returns whether it did. */
bool ce_local_keep_frames(struct ce_cache *cache, const struct ce_frame *first,
                          const struct ce_buf *bytes);
/* Copies a whole object, and returns whether it did. */
bool ce_local_keep_object(struct ce_cache *cache, const struct ce_upload *upload);

#endif
