/* What stands between a toolkit and this machine. */
#ifndef CUDAENV_DOCTOR_DOCTOR_H
#define CUDAENV_DOCTOR_DOCTOR_H

#include "cudaenv/toolkit/toolkit.h"

enum ce_health {
    CE_HEALTH_OK,
    CE_HEALTH_SKIPPED,
    CE_HEALTH_WARNING, /* builds work, but perhaps not as the user thinks */
    CE_HEALTH_FAILED,
};

struct ce_finding {
    const char *check;
    enum ce_health health;
    const char *message;
    const char *hint; /* from CE_HEALTH_WARNING on */
};

struct ce_findings {
    CE_VECTOR(struct ce_finding);
};

/* Appends. Builds nothing, and fails only when it is interrupted or cannot read the toolkit. */
bool ce_examine(const struct ce_context *context, const struct ce_toolkit *toolkit,
                struct ce_findings *findings, struct ce_error *err);

/* What can be said without a toolkit: the driver and the GPUs. */
void ce_examine_machine(struct ce_arena *arena, struct ce_findings *findings);

#endif
