/* Shows where a toolkit's steps can run: within this machine's budget, and on the cluster that
 * CUDAENV_COMPILE_CLUSTER names. */
#ifndef CUDAENV_COMPILE_PROOF_H
#define CUDAENV_COMPILE_PROOF_H

#include "cudaenv/base/context.h"

/* Gives the most that compiles may take of this machine. It fails only for a wrong setting. */
bool ce_budget_size(const struct ce_context *context, unsigned *cores, uint64_t *memory,
                    struct ce_error *err);
/* Runs this ptxas on a worker and here, and fails unless both make the same bytes. It does nothing
 * offline, or without a cluster. `address` is NULL where none is named, or a setting is wrong. */
bool ce_cluster_prove(const struct ce_context *context, const char *ptxas, const char **address,
                      struct ce_error *err);

#endif
