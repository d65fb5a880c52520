/* The shells that shell.c lists, and the quoting that they share. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_SHELL_SYNTAX_H
#define CUDAENV_TOOLKIT_ACTIVATE_SHELL_SYNTAX_H

#include "cudaenv/toolkit/shell_type.h"

extern const struct ce_shell ce_shell_sh, ce_shell_bash, ce_shell_zsh, ce_shell_fish, ce_shell_pwsh,
    ce_shell_cmd, ce_shell_tcsh, ce_shell_modulefile, ce_shell_dockerfile;

/* Appends the text in single quotes, with `before` and `after` around each byte in `special`. */
void ce_add_quoted(struct ce_buf *script, const char *text, const char *special, const char *before,
                   const char *after);
/* Returns the value as a Unix shell must see it. Git Bash and MSYS2 keep PATH as
 * /c/folder:/d/folder, and translate it back for Windows programs. */
const char *ce_unix_value(struct ce_arena *arena, const struct ce_change *change);

#endif
