/* What cudaenv knows about one shell. Each file in src/toolkit/activate/shell/ defines one. */
#ifndef CUDAENV_TOOLKIT_SHELL_TYPE_H
#define CUDAENV_TOOLKIT_SHELL_TYPE_H

#include "cudaenv/toolkit/change.h"

struct ce_shell {
    const char *name;
    /* Appends the command that makes one change, quoted so that any value stays text. It is NULL
     * for GitHub Actions, which takes files in place of a script. */
    bool (*write)(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                  struct ce_error *err);
    /* A command that fails. "env" prints it after an error, so that the calling script stops. */
    const char *failure;
    /* The scripts that "init" and "completions" print, or NULL where the shell has none. */
    const char *hook;
    const char *completion;
};

#endif
