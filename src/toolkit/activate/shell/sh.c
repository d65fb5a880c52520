/* sh, bash and zsh, which share their syntax and differ in their hooks. */
#include "syntax.h"

static void quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    (void)arena;
    ce_add_quoted(script, text, "'", "'\\", "'");
}

static bool write_sh(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                     struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "export %s=" : "unset %s", change->name);
    if (change->value)
        quote(arena, script, ce_unix_value(arena, change));
    ce_buf_add(script, ";\n");
    return true;
}

/* Both functions keep the status of the user's last command. A prompt starts no program unless the
 * folder or PATH has changed. */
#define HOOK_FUNCTIONS                                                                             \
    "_cudaenv_follow() {\n"                                                                        \
    "    set -- \"$?\" \"${1:-cd}\"\n"                                                             \
    "    eval \"$(@CUDAENV@ env --shell sh --hook \"$2\")\"\n"                                     \
    "    _cudaenv_folder=$PWD _cudaenv_path=$PATH\n"                                               \
    "    return \"$1\"\n"                                                                          \
    "}\n"                                                                                          \
    "_cudaenv_prompt() {\n"                                                                        \
    "    set -- \"$?\"\n"                                                                          \
    "    [ \"$PWD\" = \"${_cudaenv_folder-}\" ] || _cudaenv_follow cd\n"                           \
    "    [ \"$PATH\" = \"${_cudaenv_path-}\" ] || _cudaenv_follow prompt\n"                        \
    "    return \"$1\"\n"                                                                          \
    "}\n"                                                                                          \
    "_cudaenv_follow start\n"

/* sh has no event at all, so the hook wraps cd. */
static const char sh_hook[] = HOOK_FUNCTIONS
    "alias cd >/dev/null 2>&1 || eval 'cd() { command cd \"$@\" && _cudaenv_follow; }'";

/* Bash has no event for a change of folder, so the hook wraps cd, pushd and popd to serve "cd x &&
 * make". A function that the user has already stays, and the prompt then catches up. The "function"
 * keyword keeps an alias of the same name from being expanded.
 *
 * The prompt's command goes last, after the tools that edit PATH there. It is named through a
 * variable, so that a child shell which inherits PROMPT_COMMAND finds nothing to run. */
static const char bash_hook[] = HOOK_FUNCTIONS
    "declare -F cd >/dev/null || function cd { builtin cd \"$@\" && _cudaenv_follow; }\n"
    "declare -F pushd >/dev/null || function pushd { builtin pushd \"$@\" && _cudaenv_follow; }\n"
    "declare -F popd >/dev/null || function popd { builtin popd \"$@\" && _cudaenv_follow; }\n"
    "_cudaenv_at_prompt=_cudaenv_prompt\n"
    "export -n _cudaenv_at_prompt\n"
    "case $(declare -p PROMPT_COMMAND 2>/dev/null) in\n"
    "*_cudaenv_at_prompt*) ;;\n"
    "'declare -a'*) PROMPT_COMMAND+=('${_cudaenv_at_prompt-}') ;;\n"
    "*) PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\\n'}'${_cudaenv_at_prompt-}' ;;\n"
    "esac";

static const char bash_completion[] = "_cudaenv() {\n"
                                      "    mapfile -t COMPREPLY < <(@CUDAENV@ completions bash "
                                      "--line=\"${COMP_LINE:0:COMP_POINT}\")\n"
                                      "    COMPREPLY=(\"${COMPREPLY[@]#*=}\")\n"
                                      "}\n"
                                      "complete -o default -F _cudaenv cudaenv";

static const char zsh_hook[] = HOOK_FUNCTIONS "autoload -Uz add-zsh-hook\n"
                                              "add-zsh-hook chpwd _cudaenv_follow\n"
                                              "add-zsh-hook precmd _cudaenv_prompt";

static const char zsh_completion[] =
    "#compdef cudaenv\n"
    "_cudaenv() {\n"
    "    local -a found=(${(f)\"$(@CUDAENV@ completions zsh --line=\"${words[1,CURRENT]}\")\"})\n"
    "    if (( $#found )); then compadd -a found; else _files; fi\n"
    "}\n"
    "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"
    "if [[ ${funcstack[1]} == _cudaenv ]]; then _cudaenv; else compdef _cudaenv cudaenv; fi";

const struct ce_shell ce_shell_sh = {
    .name = "sh",
    .write = write_sh,
    .failure = "false",
    .hook = sh_hook,
    .quote = quote,
};

const struct ce_shell ce_shell_bash = {
    .name = "bash",
    .write = write_sh,
    .failure = "false",
    .hook = bash_hook,
    .completion = bash_completion,
    .quote = quote,
};

const struct ce_shell ce_shell_zsh = {
    .name = "zsh",
    .write = write_sh,
    .failure = "false",
    .hook = zsh_hook,
    .completion = zsh_completion,
    .quote = quote,
};
