/* Writes changes to the environment in the syntax of each shell. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_SHELL_H
#define CUDAENV_TOOLKIT_ACTIVATE_SHELL_H

#include "cudaenv/toolkit/activate/activation.h"

/* What cudaenv knows about one shell. */
struct ce_shell {
    const char *name;

    /* A shell runs the output in the environment that cudaenv saw, so it is given the resulting
     * values. This appends the command that makes one change. Any value must stay text. */
    bool (*write)(const struct ce_shell *shell, struct ce_arena *arena, struct ce_buf *script,
                  const struct ce_change *change, struct ce_error *err);
    /* Most shells write one of these, with the variable for NAME, and then any value in quotes. */
    const char *set, *unset;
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

#endif
