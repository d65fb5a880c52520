/* Companions are libraries such as cuDNN, which NVIDIA releases apart from CUDA. Each build of one
 * suits every toolkit of a major version. */
#ifndef CUDAENV_TOOLKIT_INSTALL_COMPANION_H
#define CUDAENV_TOOLKIT_INSTALL_COMPANION_H

#include "cudaenv/toolkit/install_request.h"

/* Adds to `contents` the companions that the request names, as "cudnn" or "cudnn@9.8", and those
 * that `installed` has. One that is installed stays as it is unless another version is named. */
bool ce_companions_add(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_toolkit *installed, struct ce_release_contents *contents,
                       struct ce_error *err);

#endif
