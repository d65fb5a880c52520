/* Checking an installed toolkit's files, and repairing them. */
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

/* Reads every byte of the toolkit. Damage is a result and not an error, and files that the user
 * added are no damage. An adopted toolkit cannot be checked, which is CE_UNSUPPORTED. */
bool ce_verify(const struct ce_context *context, const struct ce_toolkit *toolkit,
               struct ce_verdict *verdict, struct ce_error *err);
/* Assembles the toolkit again, downloading only the archives that are damaged in the store too. It
 * fails for a toolkit in a shared home. */
bool ce_repair(const struct ce_context *context, struct ce_toolkit *toolkit, struct ce_error *err);

#endif
