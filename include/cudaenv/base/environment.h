/* Environments: their variables, the programs that they find, and how a step of GitHub Actions
 * hands variables to the next. */
#ifndef CUDAENV_BASE_ENVIRONMENT_H
#define CUDAENV_BASE_ENVIRONMENT_H

#include "cudaenv/os/os.h"

/* An environment as a list of NAME=value, to be edited and handed to a program. */

/* Returns NULL for a variable that is unset, and "" for one that is empty. */
const char *ce_variables_get(const struct ce_strings *variables, const char *name);
/* A `value` of NULL unsets the variable. */
void ce_variables_set(struct ce_arena *arena, struct ce_strings *variables, const char *name,
                      const char *value);
struct ce_strings ce_variables_copy(struct ce_arena *arena, const struct ce_strings *variables);
/* Returns the folders of this environment's PATH. An empty one reads as ".". */
struct ce_strings ce_variables_path(struct ce_arena *arena, const struct ce_strings *variables);
/* Searches PATH as a shell would, and takes a name with "/" as it is. Returns NULL when there is no
 * such program. */
const char *ce_find_program(struct ce_arena *arena, const struct ce_strings *variables,
                            const char *name);
/* Works as ce_os_run does, and gives the captured output as text, after a failure too. */
bool ce_run_for_text(struct ce_arena *arena, struct ce_process process, const char **text,
                     int *status, struct ce_error *err);
/* Reads a whole number from a variable, or leaves `value` as it is when the variable is unset. */
bool ce_number_setting(const char *name, uint64_t least, uint64_t most, uint64_t *value,
                       struct ce_error *err);

/* Which nvcc does the work when something else stands in its place. */

/* A launcher is a folder in the shape of a toolkit, whose bin/nvcc runs the compile cache. This
 * link at its top leads to the toolkit's own nvcc. */
#define CE_LAUNCHER_LINK ".cudaenv-nvcc"

/* Returns the nvcc behind the launcher that has this bin folder, or NULL for any other folder. */
const char *ce_launched_nvcc(struct ce_arena *arena, const char *bin);
/* Returns the nvcc behind a launcher's nvcc or a link to one, and any other path as it is. */
const char *ce_nvcc_behind(struct ce_arena *arena, const char *path);
/* Says whether the path leads to ccache, sccache or cudaenv. Under the name nvcc, each of them runs
 * the next nvcc on PATH. */
bool ce_is_compiler_cache(struct ce_arena *arena, const char *path);
/* Returns the nvcc that would do the work for a call by that name, or NULL when there is none. */
const char *ce_nvcc_on_path(struct ce_arena *arena, const struct ce_strings *environment);

/* An installed toolkit has stand-ins for nvcc's device tools, in a folder beside nvvm/bin. Its
 * profile adds the first variable to that name, so nvcc finds them only while that holds the
 * ending. They hand their step to the program that the second one names, if that is there. */
#define CE_STEPS_VARIABLE "CUDAENV_NVCC_STEPS"
#define CE_STEPS_PROGRAM_VARIABLE "CUDAENV_NVCC_STEPS_PROGRAM"
#define CE_STEPS_ENDING "-cached"
#define CE_STEPS_FOLDER "nvvm/bin" CE_STEPS_ENDING

/* The files through which a step of GitHub Actions talks to the runner. */

/* Adds one assignment in the grammar of $GITHUB_ENV and $GITHUB_OUTPUT. The value may hold any
 * text, line breaks included. */
void ce_github_assign(struct ce_buf *text, const char *name, const char *value);
/* Appends to the file that `variable` names, and fails with CE_NOT_FOUND when it is unset. */
bool ce_github_append(const char *variable, const struct ce_buf *text, struct ce_error *err);

#endif
