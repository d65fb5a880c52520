/* The executor that the user's settings ask for. It runs an action on this machine while the budget
 * has room, and otherwise on the cluster, if there is one. */
#ifndef CUDAENV_COMPILE_CLUSTER_EXECUTOR_H
#define CUDAENV_COMPILE_CLUSTER_EXECUTOR_H

#include "compile/graph/action.h"
#include "cudaenv/base/context.h"

/* Only reads the settings, and fails with CE_USAGE. The context's arena owns the executor. */
bool ce_executor_open(const struct ce_context *context, const struct ce_executor **executor,
                      struct ce_error *err);

#endif
