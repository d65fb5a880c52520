/* Activates a toolkit in an environment, and undoes that. Nothing here writes to the disk. */
#ifndef CUDAENV_TOOLKIT_ENVIRONMENT_H
#define CUDAENV_TOOLKIT_ENVIRONMENT_H

#include "cudaenv/toolkit/change.h"
#include "cudaenv/toolkit/host_compiler.h"

/* Takes out what an earlier activation added. What the user changed since then stays. */
void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment);

/* Gives the release that is active in `environment`. Returns false when none is. */
bool ce_active_release(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_version *release);

struct ce_activation {
    struct ce_strings environment;
    struct ce_host_compiler compiler;
};

enum ce_activation_kind {
    CE_FOLLOWING,  /* The version came from a pin or the default. */
    CE_NAMED,      /* The user named it, so CUDAENV_VERSION is set for later commands. */
    CE_PERSISTENT, /* Windows stores it, without a host compiler: an IDE chooses its own. */
};

/* Gives a copy of `environment` in which the toolkit replaces any earlier activation. */
bool ce_activate(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 enum ce_activation_kind kind, const struct ce_strings *environment,
                 struct ce_activation *activation, struct ce_error *err);

/* nvcc runs its steps through sh with its own path in double quotes, so some characters in that
 * path would be expanded or run. Fails for such a toolkit. */
bool ce_check_nvcc_can_run(const struct ce_toolkit *toolkit, struct ce_error *err);

/* Returns what turns `before` into `after`. That includes each variable of the activation in
 * `after` even if it has the right value already, because the output may be saved and run in
 * another shell. */
struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after);

#endif
