/* Toolkits that something else installed. cudaenv only ever reads them. */
#ifndef CUDAENV_TOOLKIT_ADOPT_H
#define CUDAENV_TOOLKIT_ADOPT_H

#include "cudaenv/toolkit/toolkit.h"

struct ce_toolkits {
    CE_VECTOR(struct ce_toolkit);
};

/* `folder` is a toolkit, or an HPC SDK at any level, which may hold several. A whole `release`
 * stands in for the one that the toolkit states. */
bool ce_adopt(const struct ce_context *context, const char *folder, struct ce_version release,
              struct ce_toolkits *adopted, struct ce_error *err);

#endif
