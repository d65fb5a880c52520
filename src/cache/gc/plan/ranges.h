/* A set of byte ranges within one frame. */
#ifndef CUDAENV_CACHE_GC_PLAN_RANGES_H
#define CUDAENV_CACHE_GC_PLAN_RANGES_H

#include "cudaenv/core/memory.h"

struct ce_range {
    uint32_t start;
    uint32_t end;
};

/* It starts zeroed. The ranges are in order, and neither overlap nor touch. */
struct ce_ranges {
    CE_VECTOR(struct ce_range);
};

/* Returns how many bytes of the range are in the set. */
uint32_t ce_ranges_overlap(const struct ce_ranges *ranges, struct ce_range range);
void ce_ranges_add(struct ce_arena *arena, struct ce_ranges *ranges, struct ce_range range);

#endif
