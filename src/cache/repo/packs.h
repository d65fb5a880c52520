/* Reading the packs of an open cache. Any thread may call these functions. A pack that is absent,
 * short or damaged makes them fail with CE_INTEGRITY. */
#ifndef CUDAENV_CACHE_REPO_PACKS_H
#define CUDAENV_CACHE_REPO_PACKS_H

#include "cache/format/pack.h"
#include "repo.h"

/* These return the name of the pack's object, without and with its folder. */
const char *ce_pack_name(struct ce_arena *arena, const struct ce_pack *pack);
const char *ce_pack_object(struct ce_arena *arena, const struct ce_pack *pack);
/* Returns false for a listed object that is not a pack of a version that we know. */
bool ce_pack_from_object(const struct ce_object *object, struct ce_pack *pack);

/* Replaces `bytes` with the part of one pack that runs from the start of `first` to the end of
 * `last`. The bytes are not checked. */
bool ce_frames_fetch(struct ce_cache *cache, const struct ce_frame *first,
                     const struct ce_frame *last, struct ce_buf *bytes, struct ce_error *err);
/* Fetches one frame into the reader's `packed`, and unpacks it into its `raw`. */
bool ce_frame_read(struct ce_cache *cache, struct ce_frame_reader *reader,
                   const struct ce_frame *frame, struct ce_error *err);
/* Fills in the frames of a pack whose name and size are set. */
bool ce_pack_read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                        struct ce_error *err);
/* Checks with one small read that the pack is there, and is not cut short. */
bool ce_pack_probe(struct ce_cache *cache, struct ce_pack *pack, struct ce_error *err);
/* Reads and checks those of the frames that are in this pack. */
bool ce_pack_check_frames(struct ce_cache *cache, const struct ce_pack *pack,
                          const struct ce_frames *frames, struct ce_error *err);
/* Notes that the pack seems damaged, so that later saves on any machine do not rely on it. */
void ce_pack_suspect(struct ce_cache *cache, const struct ce_pack *pack);

#endif
