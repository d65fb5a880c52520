/* Scripts that users put into their shells' profiles. They only call back into the program. */
#include "cli/command.h"

#include "cudaenv/core/text.h"

#define SH_HOOK                                                                                    \
    "_cudaenv_follow() { set -- $?; _cudaenv_folder=$PWD; eval \"$(command cudaenv env --shell "   \
    "sh --follow)\"; return "                                                                      \
    "\"$1\"; }\n"

static const struct scripts {
    const char *shell;
    const char *hook;
    const char *completion;
} all[] = {
    {"sh",
     SH_HOOK "alias cd >/dev/null 2>&1 || eval 'cd() { command cd \"$@\" && _cudaenv_follow; "
             "}'\n_cudaenv_follow",
     NULL},
    /* Bash has no event for a change of folder. Wrappers serve "cd x && make". Where the user has
     * one already, it stays, and the prompt catches up. The "function" keyword is safe from
     * aliases. */
    {"bash",
     SH_HOOK
     "declare -F cd >/dev/null || function cd { builtin cd \"$@\" && _cudaenv_follow; }\n"
     "declare -F pushd >/dev/null || function pushd { builtin pushd \"$@\" && _cudaenv_follow; }\n"
     "declare -F popd >/dev/null || function popd { builtin popd \"$@\" && _cudaenv_follow; }\n"
     "_cudaenv_prompt() { set -- $?; [[ $PWD == \"$_cudaenv_folder\" ]] || _cudaenv_follow; return "
     "\"$1\"; }\n"
     "[[ ${PROMPT_COMMAND-} == *_cudaenv_prompt* ]] || "
     "PROMPT_COMMAND=\"_cudaenv_prompt${PROMPT_COMMAND:+;$PROMPT_COMMAND}\"\n"
     "_cudaenv_follow",
     "_cudaenv() { mapfile -t COMPREPLY < <(cudaenv completions bash "
     "--line=\"${COMP_LINE:0:COMP_POINT}\"); COMPREPLY=(\"${COMPREPLY[@]#*=}\"); }\n"
     "complete -o default -F _cudaenv cudaenv"},
    {"zsh",
     SH_HOOK "autoload -Uz add-zsh-hook\nadd-zsh-hook chpwd _cudaenv_follow\n_cudaenv_follow",
     "#compdef cudaenv\n"
     "_cudaenv() {\n"
     "    local -a found=(${(f)\"$(cudaenv completions zsh --line=\"${words[1,CURRENT]}\")\"})\n"
     "    if (( $#found )); then compadd -a found; else _files; fi\n"
     "}\n"
     "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"
     "if [[ ${funcstack[1]} == _cudaenv ]]; then _cudaenv; else compdef _cudaenv cudaenv; fi"},
    {"fish",
     "function _cudaenv_follow --on-variable PWD\n"
     "    command cudaenv env --shell fish --follow | source\n"
     "end\n"
     "_cudaenv_follow",
     "function _cudaenv\n"
     "    cudaenv completions fish --line=(commandline -cp) | string match -r '.+'\n"
     "    or __fish_complete_path (commandline -ct)\n"
     "end\n"
     "complete -c cudaenv -f -a '(_cudaenv)'"},
    /* PowerShell 5.1 has no event for a change of folder. */
    {"pwsh",
     "function global:Update-Cudaenv { $status = $global:LASTEXITCODE; cudaenv env --shell pwsh "
     "--follow | Invoke-Expression; $global:LASTEXITCODE = $status }\n"
     "if ($PSVersionTable.PSVersion.Major -ge 7) { "
     "$ExecutionContext.InvokeCommand.LocationChangedAction = { Update-Cudaenv } }\n"
     "if ($PSVersionTable.PSVersion.Major -lt 7 -and -not $global:CudaenvPrompt) { "
     "$global:CudaenvPrompt = $function:prompt; function global:prompt { Update-Cudaenv; & "
     "$global:CudaenvPrompt } }\n"
     "Update-Cudaenv",
     "Register-ArgumentCompleter -Native -CommandName cudaenv -ScriptBlock { param($word, "
     "$command, $cursor) "
     "$end = $cursor - $command.Extent.StartOffset; "
     "cudaenv completions pwsh \"--line=$($command.ToString().PadRight($end).Substring(0, $end))\" "
     "}"},
};

static bool print_script(struct invocation *cli, bool completion, struct ce_error *err)
{
    const char *name =
        ce_replace(cli->arena, ce_lower(cli->arena, cli_first_argument(cli)), "powershell", "pwsh");
    for (size_t i = 0; i < CE_COUNT(all); i++) {
        const char *script = completion ? all[i].completion : all[i].hook;
        if (script && ce_equal(all[i].shell, name)) {
            cli_print(cli, "%s", script);
            cli_answer(cli, json_pack("{ss}", "script", script));
            return true;
        }
    }
    return ce_fail(err, CE_USAGE, "there is no shell '%s'", name) ||
           ce_hint(err, "choose from %sbash, zsh, fish and pwsh", completion ? "" : "sh, ");
}

static bool run_init(struct invocation *cli, struct ce_error *err)
{
    return print_script(cli, false, err);
}

static bool run_completions(struct invocation *cli, struct ce_error *err)
{
    if (!cli_has(cli, "line"))
        return print_script(cli, true, err);
    struct ce_strings words = complete_line(cli, cli_value(cli, "line"));
    CE_EACH (word, &words)
        cli_print(cli, "%s", *word);
    cli_answer(cli, json_pack("{so}", "words", ce_json_strings(&words)));
    return true;
}

const struct command command_init = {
    .name = "init",
    .usage = "SHELL",
    .summary = "Print a hook that switches the toolkit on cd, by .cuda-version",
    .examples = "eval \"$(cudaenv init bash)\"\ncudaenv init fish | source\ncudaenv init pwsh | "
                "Invoke-Expression",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_init,
};

const struct command command_completions = {
    .name = "completions",
    .usage = "SHELL",
    .summary = "Print the script that completes commands, options and versions",
    .examples =
        "eval \"$(cudaenv completions bash)\"\ncudaenv completions pwsh | Invoke-Expression",
    .options = OPTIONS(OPTION("line", "TEXT", "print the words that could end this command line")),
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_completions,
};
