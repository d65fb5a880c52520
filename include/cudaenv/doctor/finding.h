/* The result of one of doctor's checks. */
#ifndef CUDAENV_DOCTOR_FINDING_H
#define CUDAENV_DOCTOR_FINDING_H

#include "cudaenv/core/memory.h"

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

#endif
