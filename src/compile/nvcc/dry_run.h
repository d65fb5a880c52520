/* Turns the commands that `nvcc --dryrun` prints into a graph of actions. */
#ifndef CUDAENV_COMPILE_NVCC_DRY_RUN_H
#define CUDAENV_COMPILE_NVCC_DRY_RUN_H

#include "compile/graph/graph.h"

#define CE_SOURCE_PATH_OPTION "--orig_src_path_name"
#define CE_GENERATE_MODULE_ID "--gen_module_id_file"

/* What the dry run shows besides the actions. */
struct ce_dry_run {
    const char *output; /* The call's output is written here, in the scratch folder. */
    const char *module_id_file;
    const char *warnings; /* nvcc prints these itself, before its first step. */
    const char *release;  /* It is written like "12.2". */
};

/* Gives actions without rules, and their environment, to a graph that has its job and its scratch
 * folder. Fails with CE_UNSUPPORTED when anything is not recognised. */
bool ce_dry_run_ask(struct ce_graph *graph, struct ce_dry_run *dry_run, struct ce_error *err);
/* Does the same with what nvcc printed for --dryrun --keep --keep-dir SCRATCH. */
bool ce_dry_run_parse(struct ce_graph *graph, const char *printed, struct ce_dry_run *dry_run,
                      struct ce_error *err);
/* Gives each file that an action of cudafe++, cicc or ptxas names its role. A file without one is
 * refused, since it could be an input that no key covers. The graph has the actions before it. */
bool ce_dry_run_declare_translation(const struct ce_graph *graph, struct ce_dry_run *dry_run,
                                    struct ce_action *action, struct ce_error *err);

#endif
