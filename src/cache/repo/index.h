/* This machine's SQLite index. For the local cache it says which pack may hold a chunk, and for any
 * storage it keeps named notes, such as the stat cache.
 *
 * It only saves work, and all that it says is checked. So nothing here fails: an index that cannot
 * be read knows nothing, and a corrupt one is deleted and grows again. Only one thread at a time
 * may use it. */
#ifndef CUDAENV_CACHE_REPO_INDEX_H
#define CUDAENV_CACHE_REPO_INDEX_H

#include "cache/format/pack.h"
#include "cudaenv/base/context.h"

struct ce_index;

/* The file in `folder`, within the local cache at `root`, is opened at first use. */
struct ce_index *ce_index_new(const struct ce_context *context, const char *root,
                              const char *folder);
void ce_index_close(struct ce_index *index);

/* The calls between these two share a transaction, and pairs may nest. Adding a pack, a guess and
 * reading a fingerprint need one; any other call makes its own. */
void ce_index_begin(struct ce_index *index, bool writing);
void ce_index_end(struct ce_index *index);

/* Returns the packs that the index has, without their tables. */
struct ce_packs ce_index_packs(struct ce_index *index);
bool ce_index_is_empty(struct ce_index *index);
/* Records the chunks of a pack whose table is known. */
void ce_index_add_pack(struct ce_index *index, const struct ce_pack *pack);
void ce_index_drop_packs(struct ce_index *index, const struct ce_packs *packs);
/* Gives the name and the size of the newest pack with a chunk whose digest starts like this one, or
 * returns false if there is none. */
bool ce_index_guess(struct ce_index *index, const struct ce_digest *chunk, struct ce_pack *pack);

/* This is the fingerprint that a pack's file had when its bytes were last known to be right, or 0.
 */
uint64_t ce_index_fingerprint(struct ce_index *index, const struct ce_pack *pack);
void ce_index_set_fingerprint(struct ce_index *index, const struct ce_pack *pack,
                              uint64_t fingerprint);

/* Appends a note to `value`, if there is one. Only the most recently stored notes are kept. */
void ce_index_load(struct ce_index *index, const char *name, struct ce_buf *value);
void ce_index_store(struct ce_index *index, const char *name, const struct ce_buf *value);

#endif
