/* What cudaenv knows about one shell. Each file in src/toolkit/activate/shell/ defines one. */
#ifndef CUDAENV_TOOLKIT_SHELL_TYPE_H
#define CUDAENV_TOOLKIT_SHELL_TYPE_H

#include "cudaenv/toolkit/change.h"

struct ce_shell {
    const char *name;

    /* A shell runs the output in the environment that cudaenv saw, so it is given the resulting
     * values. This appends the command that makes one change. Any value must stay text. */
    bool (*write)(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                  struct ce_error *err);
    /* A file format, such as a Dockerfile, is applied later and elsewhere, so it has this in place
     * of `write`. GitHub Actions has neither. */
    bool (*write_edit)(struct ce_arena *arena, struct ce_buf *script, const struct ce_edit *edit,
                       struct ce_error *err);
    const char *header; /* A file of that format starts with this, unless it is NULL. */
    /* A command that fails. "env" prints it after an error, so that the calling script stops. */
    const char *failure;

    /* The scripts that "init" and "completions" print, or NULL where the shell has none. Each
     * @CUDAENV@ in them becomes the program's path, as `quote` writes it. */
    const char *hook;
    const char *completion;
    void (*quote)(struct ce_arena *arena, struct ce_buf *script, const char *text);
};

#endif
