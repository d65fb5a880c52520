/* A bundle: one entry and all of its packs as one file. Its head says where each is. */
#ifndef CUDAENV_CACHE_FORMAT_BUNDLE_H
#define CUDAENV_CACHE_FORMAT_BUNDLE_H

#include "cache/storage/storage.h"

/* A head is within this many bytes, which is room for 200 GB of packs. */
#define CE_BUNDLE_HEAD_LIMIT (512 * CE_KIB)

/* In the order of the file, and named with their folders. */
void ce_bundle_encode_head(const struct ce_objects *members, struct ce_buf *head);
/* `start` is where the first member is. Damage is CE_INTEGRITY. */
bool ce_bundle_decode_head(struct ce_arena *arena, const struct ce_buf *bytes,
                           struct ce_objects *members, uint64_t *start, struct ce_error *err);

#endif
