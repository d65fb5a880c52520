/* The source "conda": conda-forge's packages of NVIDIA's binaries. */
#ifndef CUDAENV_TOOLKIT_SOURCE_CONDA_H
#define CUDAENV_TOOLKIT_SOURCE_CONDA_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/catalog/archive.h"

/* The machine's micromamba, mamba or conda, which knows the site's mirrors and credentials. */

/* Runs the client's "create" command for `prefix`, with conda-forge as the only channel and `more`
 * as further arguments. The downloads go into the folder `packages`. Fails with CE_UNREACHABLE when
 * there is no client or the client fails. */
bool ce_conda_create(const struct ce_context *context, const char *prefix, const char *packages,
                     const struct ce_strings *more, struct ce_error *err);

/* conda-forge's gcc from pinned packages, so that a mirror can provide it without a conda client.
 */

/* Returns the packages of the gcc and the C library that suit a release, or none for a platform
 * that has no pins. */
struct ce_archives ce_conda_gcc_packages(struct ce_arena *arena, const struct ce_platform *platform,
                                         struct ce_version release);
/* If CUDAENV_MIRROR was filled by "cudaenv mirror", or there is a CUDAENV_CONDA_CHANNEL and no
 * client, sets `mirrored` and installs the gcc for the release from there into `prefix`, which must
 * not exist. A failure may leave a part of it. */
bool ce_conda_gcc_from_mirror(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release, const char *prefix, bool *mirrored,
                              struct ce_error *err);

#endif
