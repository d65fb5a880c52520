/* Activates a toolkit in an environment, undoes that, and hands it to programs that start later. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_ACTIVATION_H
#define CUDAENV_TOOLKIT_ACTIVATE_ACTIVATION_H

#include "cudaenv/toolkit/host/compilers.h"

/* An activation in two forms. An edit says what to do to a variable, whatever it holds. A change is
 * the value that results in one environment. */

struct ce_edit {
    const char *name;
    const char *separator; /* The value goes in front of a list, or with "" replaces the old one. */
    const char *value;
    const char *before; /* The old value is NULL when the variable was unset. */
};

struct ce_edits {
    CE_VECTOR(struct ce_edit);
};

struct ce_change {
    const char *name;
    const char *value; /* NULL unsets the variable. */
};

struct ce_changes {
    CE_VECTOR(struct ce_change);
};

/* An activation records itself in these variables. */
#define CE_ACTIVE_VARIABLE "CUDAENV_ACTIVE"
#define CE_TARGET_VARIABLE "CUDAENV_TARGET"

/* The forward-compatible driver libraries are in this folder of a toolkit. */
#define CE_COMPAT_FOLDER "compat"

struct ce_activation_options {
    /* The user named the version, so CUDAENV_VERSION is set for later commands. */
    bool named;
    /* No native host compiler is chosen, because nvcc's default will do or an IDE chooses one. */
    bool without_compiler;
    /* The result is kept in a file, so it says nothing of the other installed toolkits. */
    bool standalone;
    /* Programs load the toolkit's forward-compatible driver libraries. */
    bool compat;
    /* Builds are cross-compiled for this platform, unless it is NULL. */
    const struct ce_platform *target;
};

struct ce_activation {
    struct ce_strings environment;
    struct ce_edits edits;
    struct ce_host_compiler compiler;
};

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
/* Opens the toolkit that is active in `environment`. Fails with CE_NOT_FOUND when none is. */
bool ce_active_toolkit(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_toolkit *toolkit, struct ce_error *err);
/* Tells whether the activation in `environment` uses a toolkit's compat libraries. */
bool ce_compat_is_active(struct ce_arena *arena, const struct ce_strings *environment);
/* Takes out what an earlier activation added. What the user changed since then stays. */
void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment);

/* Returns what turns `before` into `after`. That includes each variable of the activation in
 * `after` even if it has the right value already, because the output may be saved and run in
 * another shell. */
struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after);

/* Makes the changes to the variables that Windows stores for the user. */
bool ce_persist_changes(const struct ce_changes *changes, struct ce_error *err);
/* Hands the changes to the later steps of a GitHub Actions job. The folders that the activation in
 * `environment` put on PATH go to $GITHUB_PATH, and all other variables to $GITHUB_ENV. */
bool ce_export_to_github(struct ce_arena *arena, const struct ce_changes *changes,
                         const struct ce_strings *environment, struct ce_error *err);

#endif
