/* Running one step of nvcc's plan, or taking its outputs from the store. */
#ifndef CUDAENV_COMPILE_GRAPH_GRAPH_H
#define CUDAENV_COMPILE_GRAPH_GRAPH_H

#include "compile/inputs/toolchain.h"
#include "compile/source/preprocessed.h"

enum ce_step_source {
    CE_STEP_PENDING,
    CE_STEP_RAN,
    CE_STEP_FROM_STORE,
    CE_STEP_FROM_IR,
};

/* What became of one step. */
struct ce_step_run {
    const struct ce_step *step;
    const struct ce_preprocessed *input; /* It is NULL unless the step reads a pass's output. */
    enum ce_step_source source;
    struct ce_messages messages;
    int status;
    int64_t duration; /* For outputs from the store, it is what the step took then. */
    /* The stub came from the same code on other lines. That shows only in debug information and
     * in the host compiler's messages. */
    bool has_stale_stub;
};

/* One replay of a plan. `runs` and `passes` have an item for each step. */
struct ce_replay {
    const struct ce_job *job;
    struct ce_plan plan;
    struct ce_toolchain toolchain; /* It is zeroed when the job has no store. */
    const char *source;            /* nvcc derives the module id from this path. */
    struct ce_step_run *runs;
    struct ce_preprocessed *passes;
    const char *module_id;
    enum ce_result_scope lookup_scope; /* The outputs of steps are looked for here. */
    bool tries_ir;
    bool maps_toolkit; /* The host compiler is to give relative names to the toolkit's headers. */
};

/* Runs `words`, which are the step's own or a variant, and notes the outcome in `run`. It fails
 * when the command does, and only then is the run's status other than 0. */
bool ce_step_execute(const struct ce_replay *replay, struct ce_step_run *run,
                     const struct ce_strings *words, struct ce_error *err);

/* Starts a key with the tools and the step's options, leaving out the paths of scratch files and
 * of the source. */
struct ce_buf ce_step_key_start(const struct ce_replay *replay, const struct ce_step *step,
                                const char *kind);

/* Reads the outputs of a step that has run. */
bool ce_step_gather(const struct ce_replay *replay, const struct ce_step_run *run,
                    struct ce_step_result *result, struct ce_error *err);
/* Writes the outputs where the step would, and notes the outcome in `run`. */
bool ce_step_restore(const struct ce_replay *replay, struct ce_step_run *run,
                     const struct ce_step_result *result, struct ce_error *err);

/* Says whether the store has a result under this key. */
bool ce_step_load(const struct ce_replay *replay, const struct ce_digest *key,
                  enum ce_result_scope scope, struct ce_step_result *result);
void ce_step_save(const struct ce_replay *replay, const struct ce_digest *key,
                  enum ce_result_scope scope, const struct ce_step_result *result);

bool ce_has_messages(struct ce_messages messages);

#endif
