/* One call of nvcc, as every part of the compile cache sees it. */
#ifndef CUDAENV_COMPILE_CALL_JOB_H
#define CUDAENV_COMPILE_CALL_JOB_H

#include "compile/record/key.h"
#include "compile/record/records.h"

enum ce_ir_use {
    CE_IR_WHERE_IT_PAYS,
    CE_IR_ALWAYS,
    CE_IR_NEVER,
};

struct ce_job {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_results *results; /* It is NULL for a compile that only checks another. */
    struct ce_strings environment;
    struct ce_nvcc_call call;
    struct ce_roots roots;
    const char *folder; /* This is the working folder. */
    const char *output; /* This is the absolute path of the call's output. */
    enum ce_ir_use ir_use;
};

/* All that the caller of nvcc gets to see. */
struct ce_answer {
    struct ce_compile_result result;
    struct ce_messages messages;
    struct ce_strings dependencies;
    int status; /* There is no result unless this is 0. */
};

/* Returns "" for a variable that is unset. */
const char *ce_job_variable(const struct ce_job *job, const char *name);
/* Appends to a key the job's paths that the binding names. */
void ce_put_bound_paths(const struct ce_job *job, ce_binding binding, struct ce_buf *fields);

#endif
