/* conda-forge's gcc from pinned packages, so that a mirror can provide it without a conda client.
 */
#ifndef CUDAENV_TOOLKIT_SOURCE_CONDA_GCC_H
#define CUDAENV_TOOLKIT_SOURCE_CONDA_GCC_H

#include "cudaenv/toolkit/source.h"

/* Returns the packages of the gcc and the C library that suit a release, or none for a platform
 * that has no pins. */
struct ce_archives ce_conda_gcc_packages(struct ce_arena *arena, const struct ce_platform *platform,
                                         struct ce_version release);
/* If CUDAENV_MIRROR was filled by "cudaenv mirror", sets `mirrored` and installs the gcc for the
 * release from there into `prefix`, which must not exist. A failure may leave a part of it. */
bool ce_conda_gcc_from_mirror(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release, const char *prefix, bool *mirrored,
                              struct ce_error *err);

#endif
