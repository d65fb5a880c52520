/* Finds out which toolkit an environment has active, and whether a build there would really use it.
 */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_IN_USE_H
#define CUDAENV_TOOLKIT_ACTIVATE_IN_USE_H

#include "cudaenv/toolkit/activate/activation.h"

/* Opens the active toolkit, or without one the toolkit that a command would choose here. */
bool ce_toolkit_in_use(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_toolkit *toolkit, struct ce_error *err);

/* Tells whether a path leads into the toolkit, once links are resolved. */
bool ce_toolkit_holds(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *path);
/* Returns the names of the variables by which build tools would find another toolkit. */
struct ce_strings ce_variables_naming_others(struct ce_arena *arena,
                                             const struct ce_toolkit *toolkit,
                                             const struct ce_strings *environment);
/* Makes each of those variables name its place in this toolkit. Activation sets only a few of them,
 * since the others are the user's own. */
void ce_redirect_variables(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_strings *environment);
/* Says what would make a build use another toolkit, as in "nvcc on PATH is /usr/bin/nvcc". Returns
 * NULL when nothing would. */
const char *ce_other_toolkit_in(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                const struct ce_strings *environment);

/* Tells whether a toolkit is active and its folders are still on PATH. They are lost when a tool
 * such as venv's "deactivate" puts back a PATH that it saved. */
bool ce_activation_is_intact(struct ce_arena *arena, const struct ce_strings *environment);
/* Such a saved PATH may also hold the folders of a toolkit that was active then. This takes the
 * folders of every installed toolkit and launcher off PATH. */
void ce_drop_toolkits_from_path(const struct ce_context *context, struct ce_strings *environment);

#endif
