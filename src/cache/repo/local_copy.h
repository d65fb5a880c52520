/* The local store as a copy of what passed between this machine and a remote.
 *
 * A pack of which only some frames came is a file with holes and no table. Frames are checked
 * whenever they are read, so that is safe. Copies only save work, and nothing here fails. */
#ifndef CUDAENV_CACHE_REPO_LOCAL_COPY_H
#define CUDAENV_CACHE_REPO_LOCAL_COPY_H

#include "cache/format/entry.h"
#include "packs.h"

/* The same as ce_frames_fetch, where the local store has those bytes. They are not checked. */
bool ce_local_fetch(struct ce_cache *cache, const struct ce_frame *first,
                    const struct ce_frame *last, struct ce_buf *bytes);
/* `bytes` start at the frame. Returns whether they were kept. */
bool ce_local_keep_frames(struct ce_cache *cache, const struct ce_frame *first,
                          const struct ce_buf *bytes);
/* Moves the file of a pack that was just sent. */
void ce_local_keep_pack(struct ce_cache *cache, const struct ce_upload *upload);
/* Replaces the local entry of that key, or removes it where the local store lacks frames. `whole`
 * spares looking for them. */
void ce_local_keep_entry(struct ce_cache *cache, const struct ce_entry *entry,
                         const struct ce_buf *bytes, bool whole);

#endif
