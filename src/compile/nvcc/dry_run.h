/* nvcc's plan for one compile: the commands that `nvcc --dryrun` prints. */
#ifndef CUDAENV_COMPILE_NVCC_DRY_RUN_H
#define CUDAENV_COMPILE_NVCC_DRY_RUN_H

#include "compile/call/arguments.h"

enum ce_tool {
    CE_TOOL_PREPROCESSOR,
    CE_TOOL_CUDAFE,
    CE_TOOL_CICC,
    CE_TOOL_PTXAS,
    CE_TOOL_FATBINARY,
    CE_TOOL_HOST_COMPILER,
};

#define CE_GENERATE_MODULE_ID "--gen_module_id_file"

struct ce_step {
    enum ce_tool tool;
    struct ce_strings words;
    const char *input;         /* This is the one file that it translates; fatbinary has none. */
    struct ce_strings outputs; /* Files that no later step reads are left out. */
    /* The step writes paths and line numbers into its output: for a debugger or profiler, or as
     * part of the IR for link-time optimisation. */
    bool records_positions;
};

/* Every file that the steps write is in the scratch folder, the call's output too. */
struct ce_plan {
    struct {
        CE_VECTOR(struct ce_step);
    } steps;
    struct ce_strings environment; /* The steps run in this. */
    const char *scratch;
    const char *output;
    const char *module_id_file;
    const char *warnings; /* nvcc prints these itself, before its first step. */
    const char *release;  /* It is written like "12.2". */
};

/* Asks nvcc for its plan. Fails with CE_UNSUPPORTED when any part of it is not recognised. */
bool ce_plan_ask(struct ce_arena *arena, const struct ce_nvcc_call *call,
                 const struct ce_strings *environment, const char *scratch, struct ce_plan *plan,
                 struct ce_error *err);
/* Reads what nvcc printed for --dryrun --keep --keep-dir SCRATCH. */
bool ce_plan_parse(struct ce_arena *arena, const struct ce_nvcc_call *call,
                   const struct ce_strings *environment, const char *scratch, const char *printed,
                   struct ce_plan *plan, struct ce_error *err);

/* Returns the first step of this tool, or NULL. */
const struct ce_step *ce_plan_find(const struct ce_plan *plan, enum ce_tool tool);
/* Returns the word after `option`, or NULL. */
const char *ce_step_value(const struct ce_step *step, const char *option);
/* Returns `words` with the word `from` replaced by `to`, or left out when `to` is NULL. */
struct ce_strings ce_words_with(struct ce_arena *arena, const struct ce_strings *words,
                                const char *from, const char *to);

#endif
