/* An index file tells in one request what would take one for each entry or pack of a remote. It is
 * only a hint: it may lack objects, and may describe some that have gone. */
#ifndef CUDAENV_CACHE_FORMAT_INDEX_FILE_H
#define CUDAENV_CACHE_FORMAT_INDEX_FILE_H

#include "entry.h"

struct ce_short_digests {
    CE_VECTOR(uint64_t);
};

/* What `list` and `gc` need to know of an entry. */
struct ce_entry_summary {
    struct ce_entry_info info; /* without labels */
    uint64_t object_size;
    int64_t object_time;
    struct ce_short_digests packs;
};

/* A few of a pack's chunks. A save that meets one of them reads the pack's table for the rest. */
struct ce_pack_sample {
    struct ce_digest name;
    uint64_t size;
    struct ce_short_digests chunks;
};

struct ce_index_file {
    struct {
        CE_VECTOR(struct ce_entry_summary);
    } entries;
    struct {
        CE_VECTOR(struct ce_pack_sample);
    } packs;
};

/* The caller sets the size and the time of the entry's object. */
struct ce_entry_summary ce_entry_summarize(struct ce_arena *arena, const struct ce_entry *entry);
/* The pack's table must be known. */
struct ce_pack_sample ce_pack_sample(struct ce_arena *arena, const struct ce_pack *pack);

void ce_index_file_encode(const struct ce_index_file *file, struct ce_buf *bytes);
/* Appends to `file`. Bytes that are damaged or of a later format add nothing. */
void ce_index_file_decode(struct ce_arena *arena, const struct ce_buf *bytes,
                          struct ce_index_file *file);

#endif
