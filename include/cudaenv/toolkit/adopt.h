/* Adopting registers a toolkit that something else installed. cudaenv only ever reads its files. */
#ifndef CUDAENV_TOOLKIT_ADOPT_H
#define CUDAENV_TOOLKIT_ADOPT_H

#include "cudaenv/toolkit/toolkit.h"

struct ce_toolkits {
    CE_VECTOR(struct ce_toolkit);
};

/* `folder` is a toolkit, or any level of an HPC SDK, which may hold several. Unless `release` has
 * no parts, it takes the place of the one that the toolkit states. After a failure, `adopted` has
 * those that were registered before it. */
bool ce_adopt(const struct ce_context *context, const char *folder, struct ce_version release,
              struct ce_toolkits *adopted, struct ce_error *err);

#endif
