/* GPU architectures: those that a release builds for, and their spelling in each build system. */
#ifndef CUDAENV_TOOLKIT_CATALOG_ARCHITECTURE_H
#define CUDAENV_TOOLKIT_CATALOG_ARCHITECTURE_H

#include "cudaenv/toolkit/catalog/version.h"

struct ce_architecture {
    unsigned sm;             /* 90 for compute capability 9.0 */
    struct ce_version first; /* the first minor release that builds for it */
    struct ce_version last;  /* the last one; it has no parts while new releases support it */
};

struct ce_architectures {
    CE_VECTOR(struct ce_architecture);
};

struct ce_architectures ce_catalog_architectures(struct ce_arena *arena);
bool ce_architecture_is_in(const struct ce_architecture *architecture, struct ce_version release);

/* Tells whether only Jetson's GPUs have this architecture. Machine code for them runs on no other
 * GPU, and theirs does not run on a Jetson. */
bool ce_is_jetson_architecture(struct ce_arena *arena, unsigned sm);

/* The architectures that one release builds for, oldest first. */
struct ce_gpu_codes {
    CE_VECTOR(unsigned);
    struct ce_version release;
};

/* Reads what "nvcc --list-gpu-code" has printed. Where that lists none, as when there is no nvcc or
 * it is too old for the option, the catalog answers. */
struct ce_gpu_codes ce_gpu_codes_of(struct ce_arena *arena, struct ce_version release,
                                    const char *listed);

struct ce_target {
    unsigned sm;
    const char *suffix; /* It is "", "a" or "f". */
    bool ptx;           /* The user asked for its PTX too. */
};

struct ce_targets {
    CE_VECTOR(struct ce_target);
};

/* Returns those of the codes that the platform's machines can have. */
struct ce_targets ce_targets_of(struct ce_arena *arena, const struct ce_gpu_codes *codes,
                                const struct ce_platform *platform);
/* Takes 89, 8.9, sm_89, 90a, and PyTorch's 9.0+PTX and Hopper. Keeps the list in order and free of
 * repeats. Fails for one that the release cannot build, and names a release that can. A name stands
 * for those of its architectures that the release has. */
bool ce_targets_add(struct ce_arena *arena, const struct ce_gpu_codes *codes, const char *text,
                    struct ce_targets *targets, struct ce_error *err);
/* Writes the list in one of the formats gencode, cmake, torch and tcnn. Unless the user asked for
 * some PTX, the newest target without a suffix gets it. */
bool ce_targets_show(struct ce_arena *arena, const struct ce_targets *targets, const char *format,
                     const char **text, struct ce_error *err);

/* Tells whether PyTorch takes the target in TORCH_CUDA_ARCH_LIST. `taken` is one PyTorch's own
 * list. If it is empty, the catalog answers: for some PyTorch with `any`, and otherwise for all. */
bool ce_torch_takes(struct ce_arena *arena, const struct ce_strings *taken, bool any,
                    const struct ce_target *target);

#endif
