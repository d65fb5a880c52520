/* The machine's micromamba, mamba or conda, which knows the site's mirrors and credentials. */
#ifndef CUDAENV_TOOLKIT_SOURCE_CONDA_CLIENT_H
#define CUDAENV_TOOLKIT_SOURCE_CONDA_CLIENT_H

#include "cudaenv/base/context.h"

/* Runs "create" for `prefix` on conda-forge alone, with more arguments, keeping the downloads in
 * `packages`. Fails with CE_UNREACHABLE when there is no client or it fails. */
bool ce_conda_create(const struct ce_context *context, const char *prefix, const char *packages,
                     const struct ce_strings *more, struct ce_error *err);

#endif
