#include "syntax.h"

static void quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    (void)arena;
    ce_add_quoted(script, text, "'\\", "\\", "");
}

/* fish splits a variable whose name ends in PATH at each ":" by itself. Erasing a variable that is
 * not set is a failure there. */
static bool write_fish(struct ce_arena *arena, struct ce_buf *script,
                       const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "set -gx %s " : "set -e -g %s; or true", change->name);
    if (change->value)
        quote(arena, script, ce_unix_value(arena, change));
    ce_buf_add(script, ";\n");
    return true;
}

static const char hook[] = "function _cudaenv_follow\n"
                           "    @CUDAENV@ env --shell fish --hook $argv | source\n"
                           "    set -g _cudaenv_path \"$PATH\"\n"
                           "end\n"
                           "function _cudaenv_cd --on-variable PWD\n"
                           "    _cudaenv_follow cd\n"
                           "end\n"
                           "function _cudaenv_prompt --on-event fish_prompt\n"
                           "    test \"$PATH\" = \"$_cudaenv_path\"; or _cudaenv_follow prompt\n"
                           "end\n"
                           "_cudaenv_follow start";

static const char completion[] =
    "function _cudaenv\n"
    "    @CUDAENV@ completions fish --line=(commandline -cp) | string match -r '.+'\n"
    "    or __fish_complete_path (commandline -ct)\n"
    "end\n"
    "complete -c cudaenv -f -a '(_cudaenv)'";

const struct ce_shell ce_shell_fish = {
    .name = "fish",
    .write = write_fish,
    .failure = "false",
    .hook = hook,
    .completion = completion,
    .quote = quote,
};
