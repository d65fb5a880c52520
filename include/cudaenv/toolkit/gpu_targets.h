/* The GPU architectures to build for, in the spelling of each build system. */
#ifndef CUDAENV_TOOLKIT_GPU_TARGETS_H
#define CUDAENV_TOOLKIT_GPU_TARGETS_H

#include "cudaenv/toolkit/platform.h"
#include "cudaenv/toolkit/version.h"

struct ce_target {
    unsigned sm;
    const char *suffix; /* It is "", "a" or "f". */
    bool ptx;           /* The user asked for its PTX too. */
};

struct ce_targets {
    CE_VECTOR(struct ce_target);
};

/* Tells whether only Jetson's GPUs have this architecture. Machine code for them runs on no other
 * GPU, and theirs does not run on a Jetson. */
bool ce_is_jetson_architecture(struct ce_arena *arena, unsigned sm);
/* Returns the architectures that the release can build for and that the platform's machines can
 * have, oldest first. */
struct ce_targets ce_targets_of(struct ce_arena *arena, struct ce_version release,
                                const struct ce_platform *platform);
/* Takes 89, 8.9, sm_89, 90a and PyTorch's 9.0+PTX. Keeps the list in order and free of repeats.
 * Fails for one that the release cannot build, and names a release that can. */
bool ce_targets_add(struct ce_arena *arena, struct ce_version release, const char *text,
                    struct ce_targets *targets, struct ce_error *err);
/* Writes the list in one of the formats gencode, cmake, torch and tcnn. Unless the user asked for
 * some PTX, the newest target without a suffix gets it. */
bool ce_targets_show(struct ce_arena *arena, const struct ce_targets *targets, const char *format,
                     const char **text, struct ce_error *err);

#endif
