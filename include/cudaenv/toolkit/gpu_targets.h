/* The GPU architectures to build for, in the spelling of each build system. */
#ifndef CUDAENV_TOOLKIT_GPU_TARGETS_H
#define CUDAENV_TOOLKIT_GPU_TARGETS_H

#include "cudaenv/toolkit/version.h"

struct ce_target {
    unsigned sm;
    const char *suffix; /* It is "", "a" or "f". */
};

struct ce_targets {
    CE_VECTOR(struct ce_target);
};

/* Returns every architecture that the release can build for, oldest first. */
struct ce_targets ce_targets_of(struct ce_arena *arena, struct ce_version release);
/* Takes 89, 8.9, sm_89 and 90a. Keeps the list in order and free of repeats. Fails for one that
 * the release cannot build, and names a release that can. */
bool ce_targets_add(struct ce_arena *arena, struct ce_version release, const char *text,
                    struct ce_targets *targets, struct ce_error *err);
/* Writes the list in one of the formats gencode, cmake, torch and tcnn. The newest target without a
 * suffix also gets PTX. */
bool ce_targets_show(struct ce_arena *arena, const struct ce_targets *targets, const char *format,
                     const char **text, struct ce_error *err);

#endif
