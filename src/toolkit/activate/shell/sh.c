/* sh, bash and zsh, which share their syntax and differ in their hooks. */
#include "syntax.h"

static bool write_sh(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                     struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "export %s=" : "unset %s", change->name);
    if (change->value)
        ce_add_quoted(script, ce_unix_value(arena, change), "'", "'\\", "'");
    ce_buf_add(script, ";\n");
    return true;
}

#define SH_HOOK                                                                                    \
    "_cudaenv_follow() { set -- $?; _cudaenv_folder=$PWD; eval \"$(command cudaenv env --shell "   \
    "sh --follow)\"; return "                                                                      \
    "\"$1\"; }\n"

const struct ce_shell ce_shell_sh = {
    .name = "sh",
    .write = write_sh,
    .failure = "false",
    .hook =
        SH_HOOK "alias cd >/dev/null 2>&1 || eval 'cd() { command cd \"$@\" && _cudaenv_follow; "
                "}'\n_cudaenv_follow",
};

/* Bash has no event for a change of folder, so the hook wraps cd, pushd and popd to serve "cd x &&
 * make". A function that the user has already stays, and the prompt then catches up. The "function"
 * keyword keeps an alias of the same name from being expanded. */
const struct ce_shell ce_shell_bash = {
    .name = "bash",
    .write = write_sh,
    .failure = "false",
    .hook = SH_HOOK
    "declare -F cd >/dev/null || function cd { builtin cd \"$@\" && _cudaenv_follow; }\n"
    "declare -F pushd >/dev/null || function pushd { builtin pushd \"$@\" && _cudaenv_follow; }\n"
    "declare -F popd >/dev/null || function popd { builtin popd \"$@\" && _cudaenv_follow; }\n"
    "_cudaenv_prompt() { set -- $?; [[ $PWD == \"$_cudaenv_folder\" ]] || _cudaenv_follow; return "
    "\"$1\"; }\n"
    "[[ ${PROMPT_COMMAND-} == *_cudaenv_prompt* ]] || "
    "PROMPT_COMMAND=\"_cudaenv_prompt${PROMPT_COMMAND:+;$PROMPT_COMMAND}\"\n"
    "_cudaenv_follow",
    .completion = "_cudaenv() { mapfile -t COMPREPLY < <(cudaenv completions bash "
                  "--line=\"${COMP_LINE:0:COMP_POINT}\"); COMPREPLY=(\"${COMPREPLY[@]#*=}\"); }\n"
                  "complete -o default -F _cudaenv cudaenv",
};

const struct ce_shell ce_shell_zsh = {
    .name = "zsh",
    .write = write_sh,
    .failure = "false",
    .hook =
        SH_HOOK "autoload -Uz add-zsh-hook\nadd-zsh-hook chpwd _cudaenv_follow\n_cudaenv_follow",
    .completion =
        "#compdef cudaenv\n"
        "_cudaenv() {\n"
        "    local -a found=(${(f)\"$(cudaenv completions zsh --line=\"${words[1,CURRENT]}\")\"})\n"
        "    if (( $#found )); then compadd -a found; else _files; fi\n"
        "}\n"
        "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"
        "if [[ ${funcstack[1]} == _cudaenv ]]; then _cudaenv; else compdef _cudaenv cudaenv; fi",
};
