/* Version 1 of the formats, which cudaenv 0.1 wrote. It is only read, and each function here gives
 * the equivalent in version 2, so that nothing else needs to know both. */
#ifndef CUDAENV_CACHE_FORMAT_V1_H
#define CUDAENV_CACHE_FORMAT_V1_H

#include "entry.h"

/* An entry's name starts with this in place of CE_ENTRY_PREFIX, and is otherwise the same. */
#define CE_V1_ENTRY_PREFIX "k-"

bool ce_is_v1_name(const char *name);
/* These take an entry's name, or the start of one, in either version. */
const char *ce_v1_name(struct ce_arena *arena, const char *name);
const char *ce_v2_name(struct ce_arena *arena, const char *name);

/* These are the same as ce_entry_decode_header and ce_entry_decode. The entry has no labels, no
 * attributes and no signature. Its id is the same at every reading, so a gc can repack it. */
bool ce_v1_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                               struct ce_entry_info *info, struct ce_error *err);
bool ce_v1_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                        struct ce_error *err);

/* Fills an empty buffer with the table of a blob that starts with `head`, and gives the offset of
 * its first member. It returns false if the head is damaged or is not all there. */
bool ce_v1_blob_table(const struct ce_buf *head, struct ce_buf *table, uint64_t *first_offset);

#endif
