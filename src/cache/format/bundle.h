/* A bundle is one entry and its packs in one file. Its head names the members in their order. */
#ifndef CUDAENV_CACHE_FORMAT_BUNDLE_H
#define CUDAENV_CACHE_FORMAT_BUNDLE_H

#include "cudaenv/core/memory.h"

/* A head is within this many bytes, which is room for 200 GB of packs. */
#define CE_BUNDLE_HEAD_LIMIT (512 * CE_KIB)

struct ce_bundle_member {
    const char *name; /* an object's name, with its folder */
    uint64_t size;
};

struct ce_bundle_members {
    CE_VECTOR(struct ce_bundle_member);
};

void ce_bundle_encode_head(const struct ce_bundle_members *members, struct ce_buf *head);
/* Sets `start` to the offset of the first member. A damaged head is CE_INTEGRITY. */
bool ce_bundle_decode_head(struct ce_arena *arena, const struct ce_buf *bytes,
                           struct ce_bundle_members *members, uint64_t *start,
                           struct ce_error *err);

#endif
