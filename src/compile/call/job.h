/* One call of nvcc, as every part of the compile cache sees it. */
#ifndef CUDAENV_COMPILE_CALL_JOB_H
#define CUDAENV_COMPILE_CALL_JOB_H

#include "cudaenv/base/environment.h"
#include "cudaenv/cache/results.h"
#include "roots.h"

enum ce_ir_use {
    CE_IR_WHERE_IT_PAYS,
    CE_IR_ALWAYS,
    CE_IR_NEVER,
};

struct ce_job {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_results *results; /* It is NULL for a compile that only checks another. */
    const struct ce_host *host;
    const struct ce_executor *executor;
    struct ce_steps *steps;
    struct ce_strings environment;
    struct ce_nvcc_call call;
    struct ce_roots roots;
    const char *folder; /* This is the working folder. */
    const char *output; /* This is the absolute path of the call's output. */
    enum ce_ir_use ir_use;
};

/* Returns "" for a variable that is unset. */
static inline const char *ce_job_variable(const struct ce_job *job, const char *name)
{
    const char *value = ce_variables_get(&job->environment, name);
    return value ? value : "";
}

#endif
