/* Libraries that are released apart from CUDA, and suit every toolkit of one major version. */
#ifndef CUDAENV_TOOLKIT_INSTALL_COMPANION_H
#define CUDAENV_TOOLKIT_INSTALL_COMPANION_H

#include "cudaenv/toolkit/plan.h"

/* Adds to the offer the companions that the request names, as "cudnn" or "cudnn@9.8", and those
 * that `installed` has. One that is installed stays as it is unless another version is named. */
bool ce_companions_add(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_toolkit *installed, struct ce_release_contents *offer,
                       struct ce_error *err);
/* Whether `version` is `wanted` or starts with its numbers. "" matches all. */
bool ce_companion_matches(const char *wanted, const char *version);
/* A source's failure, CE_NOT_FOUND, with the versions that it has. */
bool ce_companion_lacking(struct ce_arena *arena, const char *component, const char *version,
                          const struct ce_release_contents *offer, const struct ce_strings *others,
                          struct ce_error *err);

#endif
