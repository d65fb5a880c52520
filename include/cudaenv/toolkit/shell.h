/* Changes to the environment in each shell's syntax. A value always stays text. */
#ifndef CUDAENV_TOOLKIT_SHELL_H
#define CUDAENV_TOOLKIT_SHELL_H

#include "cudaenv/toolkit/environment.h"

struct ce_shell {
    const char *name;
    /* NULL for GitHub Actions, which takes files in place of a script. */
    bool (*write)(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                  struct ce_error *err);
    const char *failure; /* a command that fails */
};

/* sh, or on Windows outside Git Bash, pwsh. */
const char *ce_shell_default(void);

bool ce_shell_find(const char *name, const struct ce_shell **shell, struct ce_error *err);
bool ce_shell_script(struct ce_arena *arena, const struct ce_shell *shell,
                     const struct ce_changes *changes, const char **script, struct ce_error *err);
/* Makes the changes to the user's lasting variables. */
bool ce_shell_persist(const struct ce_changes *changes, struct ce_error *err);
/* Appends to $GITHUB_ENV, and to $GITHUB_PATH the folders that activation put in front of PATH. */
bool ce_shell_tell_github(struct ce_arena *arena, const struct ce_changes *changes,
                          const struct ce_strings *environment, struct ce_error *err);

#endif
