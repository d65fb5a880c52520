#include "syntax.h"

/* fish splits a variable whose name ends in PATH at each ":" by itself. Erasing a variable that is
 * not set is a failure there. */
static bool write_fish(struct ce_arena *arena, struct ce_buf *script,
                       const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "set -gx %s " : "set -e -g %s; or true", change->name);
    if (change->value)
        ce_add_quoted(script, ce_unix_value(arena, change), "'\\", "\\", "");
    ce_buf_add(script, ";\n");
    return true;
}

const struct ce_shell ce_shell_fish = {
    .name = "fish",
    .write = write_fish,
    .failure = "false",
    .hook = "function _cudaenv_follow --on-variable PWD\n"
            "    command cudaenv env --shell fish --follow | source\n"
            "end\n"
            "_cudaenv_follow",
    .completion = "function _cudaenv\n"
                  "    cudaenv completions fish --line=(commandline -cp) | string match -r '.+'\n"
                  "    or __fish_complete_path (commandline -ct)\n"
                  "end\n"
                  "complete -c cudaenv -f -a '(_cudaenv)'",
};
