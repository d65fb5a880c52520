/* Finds what stands between a toolkit and this machine. Each function appends its findings. */
#ifndef CUDAENV_DOCTOR_DOCTOR_H
#define CUDAENV_DOCTOR_DOCTOR_H

#include "cudaenv/selftest/gpu.h"

enum ce_health {
    CE_HEALTH_OK,
    CE_HEALTH_SKIPPED,
    CE_HEALTH_WARNING, /* Builds work, but perhaps not as the user thinks. */
    CE_HEALTH_FAILED,
};

struct ce_finding {
    const char *check;
    enum ce_health health;
    const char *message;
    const char *hint; /* Each warning and failure says what to do. */
};

struct ce_findings {
    CE_VECTOR(struct ce_finding);
};

/* Runs every check. It builds nothing, and fails only when it is interrupted or cannot read the
 * toolkit. */
bool ce_examine(const struct ce_context *context, const struct ce_toolkit *toolkit,
                struct ce_findings *findings, struct ce_error *err);
/* Describes the driver and the GPUs, for when there is no toolkit to judge them by. */
void ce_examine_machine(struct ce_arena *arena, const struct ce_gpus *gpus,
                        struct ce_findings *findings);
/* Looks for another CUDA in the compilers' search paths and flags, which activation does not
 * override. It finds nothing in a clean environment, and starts no program. */
void ce_examine_compiler_paths(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                               const struct ce_strings *environment, struct ce_findings *findings);

#endif
