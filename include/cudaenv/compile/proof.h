/* Shows that the cluster which CUDAENV_COMPILE_CLUSTER names can run a toolkit's steps. */
#ifndef CUDAENV_COMPILE_PROOF_H
#define CUDAENV_COMPILE_PROOF_H

#include "cudaenv/base/context.h"

/* Runs this ptxas on a worker and here, and fails unless both make the same bytes. It does nothing
 * offline, or without a cluster. `address` is NULL where none is named, or a setting is wrong. */
bool ce_cluster_prove(const struct ce_context *context, const char *ptxas, const char **address,
                      struct ce_error *err);

#endif
