/* What lies beside the cached paths. A checkout may hold other builds, such as "debug" beside
 * "build", which go by the times of the same sources. The disk is searched at the first question
 * that needs it. */
#ifndef CUDAENV_CACHE_RESTORE_BESIDE_H
#define CUDAENV_CACHE_RESTORE_BESIDE_H

#include "retiming.h"

struct ce_beside;

struct ce_beside *ce_beside_new(const struct ce_retiming *retiming);
void ce_beside_free(struct ce_beside *beside);

/* Whether a source seems to be another build's output, which broad inputs have taken in. */
bool ce_beside_is_built(struct ce_beside *beside, const struct ce_source *source);
/* Whether another build may have written something by this time. A source that was written after
 * that may have had other content then. */
bool ce_beside_was_built_before(struct ce_beside *beside, int64_t changed);
/* Returns the time of the oldest file in the working directory, or INT64_MAX. */
int64_t ce_beside_oldest(struct ce_beside *beside);

#endif
