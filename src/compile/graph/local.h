/* The executor that runs actions on this machine, within its budget. */
#ifndef CUDAENV_COMPILE_GRAPH_LOCAL_H
#define CUDAENV_COMPILE_GRAPH_LOCAL_H

#include "action.h"
#include "compile/budget/budget.h"

struct ce_local_executor {
    struct ce_executor executor; /* It is first, so that a job's executor leads here. */
    struct ce_budget *budget;
};

/* Only reads the settings. */
bool ce_local_executor_open(const struct ce_context *context, struct ce_local_executor *local,
                            struct ce_error *err);

/* These two make up the executor's `run`, for one that has other places to choose from. */

/* Returns a claim on what the action is likely to need, which is not taken yet. */
struct ce_claim ce_local_claim(const struct ce_job *job, const struct ce_action *action,
                               struct ce_budget *budget);
/* Waits for the claim unless it `is_taken`, runs the action, and releases the claim. */
bool ce_local_run(const struct ce_job *job, struct ce_action *action, struct ce_claim *claim,
                  bool is_taken, struct ce_error *err);

#endif
