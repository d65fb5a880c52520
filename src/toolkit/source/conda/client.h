/* The machine's micromamba, mamba or conda, which knows the site's mirrors and credentials. */
#ifndef CUDAENV_TOOLKIT_SOURCE_CONDA_CLIENT_H
#define CUDAENV_TOOLKIT_SOURCE_CONDA_CLIENT_H

#include "cudaenv/base/context.h"

/* Runs the client's "create" command for `prefix`, with conda-forge as the only channel and `more`
 * as further arguments. The downloads go into the folder `packages`. Fails with CE_UNREACHABLE when
 * there is no client or the client fails. */
bool ce_conda_create(const struct ce_context *context, const char *prefix, const char *packages,
                     const struct ce_strings *more, struct ce_error *err);

#endif
