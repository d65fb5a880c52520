/* Activating a toolkit in an environment, and undoing that. Nothing here writes to the disk. */
#ifndef CUDAENV_TOOLKIT_ENVIRONMENT_H
#define CUDAENV_TOOLKIT_ENVIRONMENT_H

#include "cudaenv/toolkit/host_compiler.h"

/* Takes out what an earlier activation added. What the user changed since then stays. */
void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment);

/* The release that an activation put into `environment`, if there is one. */
bool ce_active_release(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_version *release);

struct ce_activation {
    struct ce_strings environment;
    struct ce_host_compiler compiler;
};

enum ce_manner {
    CE_FOLLOWING, /* the version came from a pin or the default */
    CE_NAMED,     /* CUDAENV_VERSION is set too, so that later commands mean the same toolkit */
    CE_LASTING,   /* without a host compiler, which an IDE chooses for itself */
};

/* Replaces any earlier activation in `environment`. */
bool ce_activate(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 enum ce_manner manner, const struct ce_strings *environment,
                 struct ce_activation *activation, struct ce_error *err);

/* nvcc runs its steps through sh with its own path in double quotes, so some characters in that
 * path would be expanded or run. Fails for such a toolkit. */
bool ce_check_nvcc_can_run(const struct ce_toolkit *toolkit, struct ce_error *err);

struct ce_change {
    const char *name;
    const char *value; /* NULL unsets */
};

struct ce_changes {
    CE_VECTOR(struct ce_change);
};

/* What turns `before` into `after`, and every other variable that the activation in `after` sets:
 * the output may be saved and run in another shell. */
struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after);

#endif
