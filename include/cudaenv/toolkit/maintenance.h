/* Checking and repairing toolkits. */
#ifndef CUDAENV_TOOLKIT_MAINTENANCE_H
#define CUDAENV_TOOLKIT_MAINTENANCE_H

#include "cudaenv/toolkit/toolkit.h"

struct ce_damage {
    const char *path;
    const char *problem;
};

struct ce_verdict {
    CE_VECTOR(struct ce_damage);
    size_t files_checked;
};

/* Reads every byte. Damage is a result, not an error. Files that the user added are no damage. */
bool ce_verify(const struct ce_context *context, const struct ce_toolkit *toolkit,
               struct ce_verdict *verdict, struct ce_error *err);
/* Builds the toolkit again, downloading only the components that are damaged in the store too. */
bool ce_repair(const struct ce_context *context, struct ce_toolkit *toolkit, struct ce_error *err);

#endif
