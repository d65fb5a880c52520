/* The SQLite index: which pack may hold a chunk, and the stat cache.
 *
 * It only saves work, and all that it says is checked. So nothing here fails: an index that cannot
 * be read knows nothing, and a corrupt one is deleted and grows again. For one thread at a time. */
#ifndef CUDAENV_CACHE_REPO_INDEX_H
#define CUDAENV_CACHE_REPO_INDEX_H

#include "cache/format/pack.h"
#include "cudaenv/base/context.h"

struct ce_index;

struct ce_indexed_pack {
    struct ce_digest name;
    int64_t id;
    uint64_t sound_stamp; /* the object's stamp when its frames were last known to be right */
};

struct ce_indexed_packs {
    CE_VECTOR(struct ce_indexed_pack);
};

/* The file is opened at first use. */
struct ce_index *ce_index_new(const struct ce_context *context, const char *path);
void ce_index_close(struct ce_index *index);

/* Calls between these two share a transaction. */
void ce_index_begin(struct ce_index *index, bool writing);
void ce_index_end(struct ce_index *index);

struct ce_indexed_packs ce_index_packs(struct ce_index *index);
/* Returns the pack's id, or 0. */
int64_t ce_index_add_pack(struct ce_index *index, const struct ce_pack *pack, uint64_t sound_stamp);
void ce_index_set_stamp(struct ce_index *index, int64_t pack, uint64_t sound_stamp);
void ce_index_drop_pack(struct ce_index *index, int64_t pack);
/* Forgets the chunks of dropped packs. */
void ce_index_drop_orphans(struct ce_index *index);
/* The id of the newest pack with a chunk whose digest starts the same, or 0. */
int64_t ce_index_guess(struct ce_index *index, const struct ce_digest *chunk);

/* Named values, of which the most recently written are kept. */
void ce_index_load(struct ce_index *index, const char *name, struct ce_buf *value);
void ce_index_store(struct ce_index *index, const char *name, const struct ce_buf *value);

#endif
