/* tcsh. Every statement is one line and ends in ";", so that the output also works in an eval,
 * which joins the lines. */
#include "syntax.h"

/* Single quotes in tcsh do not protect "!" or a line break, which need a backslash inside them.
 * With backslash_quote set they do not protect a backslash either, so that goes outside. */
static void quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    (void)arena;
    ce_buf_add_char(script, '\'');
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\' || *text == '!')
            ce_buf_format(script, "'\\%c'", *text);
        else if (*text == '\n')
            ce_buf_add(script, "\\\n");
        else
            ce_buf_add_char(script, *text);
    }
    ce_buf_add_char(script, '\'');
}

static bool write_tcsh(struct ce_arena *arena, struct ce_buf *script,
                       const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "setenv %s " : "unsetenv %s", change->name);
    if (change->value)
        quote(arena, script, ce_unix_value(arena, change));
    ce_buf_add(script, ";\n");
    return true;
}

/* tcsh runs the alias cwdcmd after a change of folder, and precmd before each prompt. The user's
 * own aliases of those names stay, and run first. Pipes are unreliable in them, hence the eval. The
 * program is behind an alias because its path would be parsed again between the backquotes. */
static const char hook[] =
    "set _cudaenv = @CUDAENV@;\n"
    "alias _cudaenv_hook '$_cudaenv:q env --shell tcsh --hook';\n"
    "alias _cudaenv_follow 'eval \"`_cudaenv_hook \\!:1`\"; set _cudaenv_path = $PATH:q';\n"
    "alias _cudaenv_prompt 'if ($PATH:q != $_cudaenv_path:q) eval _cudaenv_follow prompt';\n"
    "if (\"`alias cwdcmd`\" == '') alias cwdcmd :;\n"
    "if (\"`alias precmd`\" == '') alias precmd :;\n"
    "if (! $?_cudaenv_path) alias cwdcmd \"`alias cwdcmd`; _cudaenv_follow cd\";\n"
    "if (! $?_cudaenv_path) alias precmd \"`alias precmd`; _cudaenv_prompt\";\n"
    "eval _cudaenv_follow start;";

const struct ce_shell ce_shell_tcsh = {
    .name = "tcsh",
    .write = write_tcsh,
    .failure = "false",
    .hook = hook,
    .quote = quote,
};
