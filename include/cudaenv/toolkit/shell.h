/* Writes changes to the environment in the syntax of each shell. */
#ifndef CUDAENV_TOOLKIT_SHELL_H
#define CUDAENV_TOOLKIT_SHELL_H

#include "cudaenv/toolkit/shell_type.h"

/* What a command wants from a shell. Not every shell has a hook or completion. */
enum ce_shell_use {
    CE_SHELL_ENV,
    CE_SHELL_HOOK,
    CE_SHELL_COMPLETION,
};

/* Returns "sh", or "pwsh" on Windows outside Git Bash. */
const char *ce_shell_default(void);
/* Returns the names of the shells that serve this use. */
struct ce_strings ce_shell_names(struct ce_arena *arena, enum ce_shell_use use);
/* Takes the name in any letter case. Fails with CE_USAGE, and lists the choices, when no such shell
 * serves this use. */
bool ce_shell_find(struct ce_arena *arena, const char *name, enum ce_shell_use use,
                   const struct ce_shell **shell, struct ce_error *err);
/* Writes the commands that make the changes. Fails for a value that the shell cannot hold. */
bool ce_shell_script(struct ce_arena *arena, const struct ce_shell *shell,
                     const struct ce_changes *changes, const char **script, struct ce_error *err);

/* Writes the edits in a file format, which is a shell that has `write_edit`. */
bool ce_shell_file(struct ce_arena *arena, const struct ce_shell *shell,
                   const struct ce_edits *edits, const char **text, struct ce_error *err);
/* Returns the hook or the completion script, which will run cudaenv by this path. */
const char *ce_shell_profile_script(struct ce_arena *arena, const struct ce_shell *shell,
                                    enum ce_shell_use use, const char *program);

/* Makes the changes to the variables that Windows stores for the user. */
bool ce_persist_changes(const struct ce_changes *changes, struct ce_error *err);
/* Hands the changes to the later steps of a GitHub Actions job. The folders that the activation in
 * `environment` put on PATH go to $GITHUB_PATH, and all other variables to $GITHUB_ENV. */
bool ce_export_to_github(struct ce_arena *arena, const struct ce_changes *changes,
                         const struct ce_strings *environment, struct ce_error *err);

#endif
