/* The packs of an open cache: reading, marking, copying and indexing them. */
#ifndef CUDAENV_CACHE_REPO_PACKS_H
#define CUDAENV_CACHE_REPO_PACKS_H

#include "cache/format/pack.h"
#include "cudaenv/core/memory.h"
#include "repo.h"

/* Any thread may call the functions that read. A pack that is absent,
 * short or damaged makes them fail with CE_INTEGRITY. */

/* Returns the name of the pack's object, with its folder. */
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
/* Starts to fetch the frame, unless the local cache may have it. See ce_ahead_drop. */
void ce_frame_read_ahead(struct ce_cache *cache, const struct ce_frame *frame);
/* Fills in the frames of a pack whose name and size are set. */
bool ce_pack_read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                        struct ce_error *err);
/* Checks with one small read that the pack is there, and is not cut short. */
bool ce_pack_probe(struct ce_cache *cache, struct ce_pack *pack, struct ce_error *err);
/* Reads and checks those of the frames that are in this pack. */
bool ce_pack_check_frames(struct ce_cache *cache, const struct ce_pack *pack,
                          const struct ce_frames *frames, struct ce_error *err);
/* Lets everyone read these packs of the local cache. */
void ce_packs_release(struct ce_cache *cache, const struct ce_packs *packs);
/* Notes that the pack seems damaged, so that later saves on any machine do not rely on it. */
void ce_pack_suspect(struct ce_cache *cache, const struct ce_pack *pack);

/* Marks are empty objects, through whose names machines tell each other about packs. */

enum ce_mark_kind {
    CE_MARK_SUSPECT,  /* A reader found damage in the pack. */
    CE_MARK_RETIRED,  /* A gc has copied what is needed of the pack, and a later one deletes it. */
    CE_MARK_DELETING, /* A gc is about to delete the pack, unless an entry needs it by then. */
    CE_MARK_KINDS,
};

/* The marks as one listing showed them. */
struct ce_marks {
    struct ce_objects objects;
    struct ce_map by_pack[CE_MARK_KINDS];
};

/* The caller frees the marks, also after a failure. */
bool ce_marks_list(struct ce_cache *cache, struct ce_marks *marks, struct ce_error *err);
void ce_marks_free(struct ce_marks *marks);
/* Returns the pack's mark of this kind, or NULL. */
const struct ce_object *ce_marks_find(const struct ce_marks *marks, enum ce_mark_kind kind,
                                      const struct ce_pack *pack);
/* Returns whether the pack has a mark of any kind, so that no new entry should use it. */
bool ce_marks_forbid(const struct ce_marks *marks, const struct ce_pack *pack);

/* Returns a mark's name with its folder. `run` tells one gc's mark from another's, or is NULL. */
const char *ce_mark_name(struct ce_arena *arena, enum ce_mark_kind kind, const struct ce_pack *pack,
                         const char *run);
/* Returns false for a name, without its folder, that is not that of a pack's mark. */
bool ce_mark_parse(struct ce_arena *arena, const char *name, enum ce_mark_kind *kind,
                   struct ce_digest *pack);
/* Writes an empty object. It fails under --read-only. */
bool ce_mark_write(struct ce_cache *cache, const char *name, struct ce_error *err);

/* The local cache as a copy of what has passed between this machine and a remote.
 *
 * A pack of which only some frames came is a file with holes and no table. That is safe, because a
 * frame is checked whenever it is read. Copies only save work, so nothing here fails, and none is
 * made where the disk is nearly full. Any thread may call these functions. */

/* Copies leave this much of the disk to the build. */
#define CE_FREE_SPACE_RESERVE (1 * CE_GIB)

/* The same as ce_frames_fetch, if the local cache has those bytes. They are not checked. */
bool ce_local_fetch(struct ce_cache *cache, const struct ce_frame *first,
                    const struct ce_frame *last, struct ce_buf *bytes);
/* Copies `bytes`, which start at the frame, and returns whether it did. */
bool ce_local_keep_frames(struct ce_cache *cache, const struct ce_frame *first,
                          const struct ce_buf *bytes);
/* Copies a whole object, and returns whether it did. */
bool ce_local_keep_object(struct ce_cache *cache, const struct ce_upload *upload);

/* Keeps the SQLite index in step with the packs of the local cache, and notices a pack that has
 * been written to since. The caller must not be in a transaction of the index. */

/* Returns a number that changes with any write to the pack's file, or 0 if the file is absent. */
uint64_t ce_pack_fingerprint(struct ce_cache *cache, const struct ce_pack *pack);
/* Adds packs that this process has just written, as known to be right. */
void ce_pack_index_add(struct ce_cache *cache, const struct ce_packs *packs);
/* Lists the local cache, adds the packs that the index lacks, and drops those that have gone. */
bool ce_pack_index_update(struct ce_cache *cache, struct ce_error *err);

#endif
