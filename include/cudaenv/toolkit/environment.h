/* Activates a toolkit in an environment, and undoes that. Nothing here writes to the disk. */
#ifndef CUDAENV_TOOLKIT_ENVIRONMENT_H
#define CUDAENV_TOOLKIT_ENVIRONMENT_H

#include "cudaenv/toolkit/activation.h"
#include "cudaenv/toolkit/toolkit.h"

/* Gives a copy of `environment` in which the toolkit replaces any earlier activation. A native
 * compiler that the toolkit cannot use is no failure: `compiler.problem` describes it. */
bool ce_activate(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_activation_options *options, const struct ce_strings *environment,
                 struct ce_activation *activation, struct ce_error *err);
/* Makes one more edit a part of the activation, so that deactivating undoes it too. */
void ce_activation_add(struct ce_arena *arena, struct ce_activation *activation,
                       struct ce_edit edit);
/* Returns the value that the activation in `environment` gave a variable, or NULL when it gave
 * none. The variable itself may have been changed since. */
const char *ce_activated_value(struct ce_arena *arena, const struct ce_strings *environment,
                               const char *name);
/* Tells whether the activation in `environment` uses a toolkit's compat libraries. */
bool ce_compat_is_active(struct ce_arena *arena, const struct ce_strings *environment);
/* Takes out what an earlier activation added. What the user changed since then stays. */
void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment);

/* Returns what turns `before` into `after`. That includes each variable of the activation in
 * `after` even if it has the right value already, because the output may be saved and run in
 * another shell. */
struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after);

#endif
