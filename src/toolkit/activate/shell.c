#include "cudaenv/toolkit/activate/shell.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <assert.h>

/* What the shells share. */

/* Appends the text in single quotes, with `before` and `after` around each byte in `special`. */
static void add_quoted(struct ce_buf *script, const char *text, const char *special,
                       const char *before, const char *after)
{
    ce_buf_add_char(script, '\'');
    for (; *text; text++) {
        bool escaped = strchr(special, *text);
        ce_buf_format(script, "%s%c%s", escaped ? before : "", *text, escaped ? after : "");
    }
    ce_buf_add_char(script, '\'');
}

/* Returns the value as a Unix shell must see it. Git Bash and MSYS2 keep PATH as
 * /c/folder:/d/folder, and translate it back for Windows programs. */
static const char *unix_value(struct ce_arena *arena, const struct ce_change *change)
{
    if (!ce_os_traits.windows_names || !ce_equal(change->name, "PATH"))
        return change->value;
    struct ce_strings folders = ce_words(arena, ce_replace(arena, change->value, "\"", ""), ";");
    CE_EACH (folder, &folders) {
        const char *path = ce_os_plain_path(arena, *folder);
        *folder =
            path[1] == ':' ? ce_format(arena, "/%c%s", *ce_lower(arena, path), path + 2) : path;
    }
    return ce_join(arena, &folders, ":");
}

static bool write_quoted(const struct ce_shell *shell, struct ce_arena *arena,
                         struct ce_buf *script, const struct ce_change *change,
                         struct ce_error *err)
{
    (void)err;
    ce_buf_add(script,
               ce_replace(arena, change->value ? shell->set : shell->unset, "NAME", change->name));
    if (change->value)
        shell->quote(arena, script, change->value);
    ce_buf_add(script, ";\n");
    return true;
}

static bool write_for_unix(const struct ce_shell *shell, struct ce_arena *arena,
                           struct ce_buf *script, const struct ce_change *change,
                           struct ce_error *err)
{
    struct ce_change translated = {change->name, change->value ? unix_value(arena, change) : NULL};
    return write_quoted(shell, arena, script, &translated, err);
}

/* sh, bash and zsh, which share their syntax and differ in their hooks. */

static void sh_quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    (void)arena;
    add_quoted(script, text, "'", "'\\", "'");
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

static const struct ce_shell shell_sh = {
    .name = "sh",
    .write = write_for_unix,
    .set = "export NAME=",
    .unset = "unset NAME",
    .failure = "false",
    .hook = sh_hook,
    .quote = sh_quote,
};

static const struct ce_shell shell_bash = {
    .name = "bash",
    .write = write_for_unix,
    .set = "export NAME=",
    .unset = "unset NAME",
    .failure = "false",
    .hook = bash_hook,
    .completion = bash_completion,
    .quote = sh_quote,
};

static const struct ce_shell shell_zsh = {
    .name = "zsh",
    .write = write_for_unix,
    .set = "export NAME=",
    .unset = "unset NAME",
    .failure = "false",
    .hook = zsh_hook,
    .completion = zsh_completion,
    .quote = sh_quote,
};

/* fish. It splits a variable whose name ends in PATH at each ":" by itself. Erasing a variable that
 * is not set is a failure there. */

static void fish_quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    (void)arena;
    add_quoted(script, text, "'\\", "\\", "");
}

static const char fish_hook[] =
    "function _cudaenv_follow\n"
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

static const char fish_completion[] =
    "function _cudaenv\n"
    "    @CUDAENV@ completions fish --line=(commandline -cp) | string match -r '.+'\n"
    "    or __fish_complete_path (commandline -ct)\n"
    "end\n"
    "complete -c cudaenv -f -a '(_cudaenv)'";

static const struct ce_shell shell_fish = {
    .name = "fish",
    .write = write_for_unix,
    .set = "set -gx NAME ",
    .unset = "set -e -g NAME; or true",
    .failure = "false",
    .hook = fish_hook,
    .completion = fish_completion,
    .quote = fish_quote,
};

/* tcsh. Every statement is one line and ends in ";", so that the output also works in an eval,
 * which joins the lines. */

/* Single quotes in tcsh do not protect "!" or a line break, which need a backslash inside them.
 * With backslash_quote set they do not protect a backslash either, so that goes outside. */
static void tcsh_quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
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

/* tcsh runs the alias cwdcmd after a change of folder, and precmd before each prompt. The user's
 * own aliases of those names stay, and run first. Pipes are unreliable in them, hence the eval. The
 * program is behind an alias because its path would be parsed again between the backquotes. */
static const char tcsh_hook[] =
    "set _cudaenv = @CUDAENV@;\n"
    "alias _cudaenv_hook '$_cudaenv:q env --shell tcsh --hook';\n"
    "alias _cudaenv_follow 'eval \"`_cudaenv_hook \\!:1`\"; set _cudaenv_path = $PATH:q';\n"
    "alias _cudaenv_prompt 'if ($PATH:q != $_cudaenv_path:q) eval _cudaenv_follow prompt';\n"
    "if (\"`alias cwdcmd`\" == '') alias cwdcmd :;\n"
    "if (\"`alias precmd`\" == '') alias precmd :;\n"
    "if (! $?_cudaenv_path) alias cwdcmd \"`alias cwdcmd`; _cudaenv_follow cd\";\n"
    "if (! $?_cudaenv_path) alias precmd \"`alias precmd`; _cudaenv_prompt\";\n"
    "eval _cudaenv_follow start;";

static const struct ce_shell shell_tcsh = {
    .name = "tcsh",
    .write = write_for_unix,
    .set = "setenv NAME ",
    .unset = "unsetenv NAME",
    .failure = "false",
    .hook = tcsh_hook,
    .quote = tcsh_quote,
};

/* PowerShell 5.1 and 7. */

/* PowerShell decodes our output by the console's code page, and takes curly quotes for quotes. So
 * all but printable ASCII is written as %XX. */
static void pwsh_quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    const char *encoded = ce_percent_encode(arena, text, " !\"#$&'()*+,/:;<=>?@[\\]^`{|}");
    bool plain = ce_equal(ce_replace(arena, encoded, "%25", "%"), text);
    ce_buf_add(script, plain ? "" : "[Uri]::UnescapeDataString(");
    add_quoted(script, plain ? text : encoded, "'", "'", "");
    ce_buf_add(script, plain ? "" : ")");
}

/* Invoke-Expression takes its input line by line, so each statement is one line. Only PowerShell 7
 * has an event for a change of folder; in 5.1 the prompt catches up. Another tool's handler and
 * prompt stay, and run first. */
static const char pwsh_hook[] =
    "function global:Update-Cudaenv($reason = 'cd') { $status = $global:LASTEXITCODE; "
    "& (@CUDAENV@) env --shell pwsh --hook $reason | Invoke-Expression; "
    "$global:CudaenvFolder = $PWD.Path; $global:CudaenvPath = $env:PATH; "
    "$global:LASTEXITCODE = $status }\n"
    "if (-not (Test-Path Variable:global:CudaenvPrompt) -and $PSVersionTable.PSVersion.Major -ge "
    "7) { "
    "$ExecutionContext.InvokeCommand.LocationChangedAction = [Delegate]::Combine("
    "$ExecutionContext.InvokeCommand.LocationChangedAction, "
    "[EventHandler[Management.Automation.LocationChangedEventArgs]] { Update-Cudaenv }) }\n"
    "if (-not (Test-Path Variable:global:CudaenvPrompt)) { $global:CudaenvPrompt = "
    "$function:prompt; "
    "function global:prompt { & $global:CudaenvPrompt; "
    "if ($PWD.Path -cne $global:CudaenvFolder) { Update-Cudaenv } "
    "elseif ($env:PATH -cne $global:CudaenvPath) { Update-Cudaenv prompt } } }\n"
    "Update-Cudaenv start";

static const char pwsh_completion[] =
    "Register-ArgumentCompleter -Native -CommandName cudaenv -ScriptBlock { "
    "param($word, $command, $cursor) $end = $cursor - $command.Extent.StartOffset; "
    "& (@CUDAENV@) completions pwsh "
    "\"--line=$($command.ToString().PadRight($end).Substring(0, $end))\" }";

static const struct ce_shell shell_pwsh = {
    .name = "pwsh",
    .write = write_quoted,
    .set = "$env:NAME = ",
    .unset = "Remove-Item -ErrorAction Ignore Env:NAME",
    .failure = "throw 'cudaenv failed'",
    .hook = pwsh_hook,
    .completion = pwsh_completion,
    .quote = pwsh_quote,
};

/* cmd.exe and its batch files. */

#define CMD_LINE_LIMIT 8191

/* The console's code page may lack characters of the user's folder. Where `text` starts with the
 * value of a variable that has such characters, this returns the variable's name, so that cmd.exe
 * can fill the value in itself. */
static const char *variable_at(struct ce_arena *arena, const char *text)
{
    static const char *const names[] = {"CUDAENV_HOME", "USERPROFILE"};
    for (size_t i = 0; i < CE_COUNT(names); i++) {
        const char *value = ce_os_variable(names[i]);
        if (value && ce_after(text, value) && !strpbrk(value, "%\"") &&
            !ce_equal(ce_percent_encode(arena, value, " !#$&'()+,/:;=@[\\]^`{}"), value))
            return names[i];
    }
    return NULL;
}

/* A quote in the value ends the quoting of the line, after which special characters need a caret.
 */
static bool write_cmd(const struct ce_shell *shell, struct ce_arena *arena, struct ce_buf *script,
                      const struct ce_change *change, struct ce_error *err)
{
    (void)shell;
    struct ce_buf text = {0};
    bool quoted = true;
    ce_buf_format(&text, "set \"%s=", change->name);
    for (const char *c = change->value ? change->value : ""; *c; c++) {
        const char *variable = quoted ? variable_at(arena, c) : NULL;
        if (variable) {
            ce_buf_format(&text, "%%%s%%", variable);
            c += strlen(ce_os_variable(variable)) - 1;
            continue;
        }
        quoted ^= *c == '"';
        if (*c == '%')
            ce_buf_add_char(&text, '%');
        else if (!quoted && strchr("&|<>^()", *c))
            ce_buf_add_char(&text, '^');
        ce_buf_add_char(&text, *c);
    }
    const char *line = ce_os_for_cmd(arena, ce_buf_finish(&text, arena));
    if (!line) {
        ce_error_set(err, CE_FAILED, "%s has a character that this console's code page lacks",
                     change->name);
        return ce_hint(err, "run 'chcp 65001' first");
    }
    if (strlen(line) >= CMD_LINE_LIMIT || strpbrk(line, "\r\n")) {
        ce_error_set(
            err, CE_FAILED,
            "cmd.exe cannot set %s, which has a line break or is past its limit of %d characters",
            change->name, CMD_LINE_LIMIT);
        return ce_hint(err, "use 'cudaenv exec -- COMMAND' or PowerShell");
    }
    ce_buf_format(script, "%s\"\r\n", line);
    return true;
}

static const struct ce_shell shell_cmd = {
    .name = "cmd", .write = write_cmd, .failure = "cmd /c exit 1"};

/* A modulefile in Tcl, which both Lmod and Environment Modules read. They undo it themselves. */

/* Braces are escaped too, because Lmod and Modules may evaluate the file inside a pair of them.
 * With `as_bytes`, the string holds one character for each byte. */
static const char *tcl_string(struct ce_arena *arena, const char *text, bool as_bytes)
{
    struct ce_buf quoted = {0};
    ce_buf_add_char(&quoted, '"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || (as_bytes && *c > '~'))
            ce_buf_format(&quoted, "\\%03o", *c);
        else
            ce_buf_format(&quoted, "%s%c", strchr("\"$[]{}\\", *c) ? "\\" : "", *c);
    }
    ce_buf_add_char(&quoted, '"');
    return ce_buf_finish(&quoted, arena);
}

/* Lmod translates the file to Lua, with two faults. It reads the file as Latin-1, and it pastes the
 * folder of a search path into a Lua string without escaping it. Where either matters, the file has
 * both forms, and knows Lmod by a command that only its translator defines. */
static const char *tcl_value(struct ce_arena *arena, const struct ce_edit *edit)
{
    struct ce_buf lua = {0};
    for (const char *c = edit->value; *c; c++)
        ce_buf_format(&lua, *edit->separator && strchr("\"\\\r\n", *c) ? "\\%03d" : "%c", *c);
    const char *plain = tcl_string(arena, edit->value, false);
    const char *for_lmod = tcl_string(arena, ce_buf_finish(&lua, arena), true);
    if (ce_equal(plain, for_lmod))
        return plain;
    return ce_format(
        arena,
        "[lindex [list %s [encoding convertfrom utf-8 %s]] [llength [info commands setPutMode]]]",
        plain, for_lmod);
}

static bool write_modulefile(struct ce_arena *arena, struct ce_buf *script,
                             const struct ce_edit *edit, struct ce_error *err)
{
    (void)err;
    /* Environment Modules drops a word that the list has already, so an option and its value must
     * be one word. */
    struct ce_edit joined = *edit;
    const char *space = strchr(edit->value, ' ');
    if (ce_equal(edit->separator, " ") && *edit->value == '-' && space)
        joined.value =
            ce_format(arena, "%.*s=%s", (int)(space - edit->value), edit->value, space + 1);
    if (!*edit->separator)
        ce_buf_format(script, "setenv %s ", edit->name);
    else if (ce_equal(edit->separator, ":"))
        ce_buf_format(script, "prepend-path %s ", edit->name);
    else
        ce_buf_format(script, "prepend-path -d \"%s\" %s ", edit->separator, edit->name);
    ce_buf_format(script, "%s\n", tcl_value(arena, &joined));
    return true;
}

/* The conflict keeps two versions of the module from being loaded together, whatever its name. */
static const struct ce_shell shell_modulefile = {
    .name = "modulefile",
    .write_edit = write_modulefile,
    .header = "#%Module1.0\n"
              "module-whatis \"The NVIDIA CUDA toolkit\"\n"
              "conflict [file dirname [module-info name]]\n",
    .failure = "#%Module1.0\nerror \"cudaenv could not write this modulefile\"",
};

/* ENV lines for a Dockerfile. A list keeps what the base image has in it. */

static bool write_dockerfile(struct ce_arena *arena, struct ce_buf *script,
                             const struct ce_edit *edit, struct ce_error *err)
{
    (void)arena;
    if (strpbrk(edit->value, "\r\n"))
        return ce_fail(err, CE_FAILED, "a Dockerfile cannot hold the line break in %s", edit->name);
    ce_buf_format(script, "ENV %s=\"", edit->name);
    for (const char *c = edit->value; *c; c++)
        ce_buf_format(script, "%s%c", strchr("\"$\\", *c) ? "\\" : "", *c);
    /* An empty item in a search path would stand for the working directory. */
    if (*edit->separator)
        ce_buf_format(script, "${%s:+%s$%s}", edit->name, edit->separator, edit->name);
    ce_buf_add(script, "\"\n");
    return true;
}

static const struct ce_shell shell_dockerfile = {
    .name = "dockerfile",
    .write_edit = write_dockerfile,
    .failure = "RUN false",
};

/* The table of shells. To add one, define its struct ce_shell above and list it here. */

static const struct ce_shell github = {.name = "github"};

static const struct ce_shell *const shells[] = {
    &shell_sh,   &shell_bash, &shell_zsh, &shell_fish,       &shell_tcsh,
    &shell_pwsh, &shell_cmd,  &github,    &shell_modulefile, &shell_dockerfile,
};

const char *ce_shell_default(void)
{
    return ce_os_traits.windows_names && !ce_os_variable("MSYSTEM") ? "pwsh" : "sh";
}

static bool serves(const struct ce_shell *shell, enum ce_shell_use use)
{
    if (use == CE_SHELL_HOOK)
        return shell->hook != NULL;
    return use == CE_SHELL_ENV || shell->completion != NULL;
}

struct ce_strings ce_shell_names(struct ce_arena *arena, enum ce_shell_use use)
{
    struct ce_strings names = {0};
    for (size_t i = 0; i < CE_COUNT(shells); i++)
        if (serves(shells[i], use))
            CE_PUSH(arena, &names, shells[i]->name);
    return names;
}

bool ce_shell_find(struct ce_arena *arena, const char *name, enum ce_shell_use use,
                   const struct ce_shell **shell, struct ce_error *err)
{
    const char *wanted = ce_lower(arena, name);
    if (ce_equal(wanted, "powershell"))
        wanted = "pwsh";
    for (size_t i = 0; i < CE_COUNT(shells); i++) {
        *shell = shells[i];
        if (serves(*shell, use) && ce_equal((*shell)->name, wanted))
            return true;
    }
    struct ce_strings names = ce_shell_names(arena, use);
    ce_error_set(err, CE_USAGE, "there is no shell '%s'", wanted);
    return ce_hint(err, "choose from %s", ce_join(arena, &names, ", "));
}

bool ce_shell_script(struct ce_arena *arena, const struct ce_shell *shell,
                     const struct ce_changes *changes, const char **script, struct ce_error *err)
{
    assert(shell->write);
    struct ce_buf text = {0};
    bool ok = true;
    CE_EACH (change, changes)
        ok = ok && shell->write(shell, arena, &text, change, err);
    *script = ce_buf_finish(&text, arena);
    return ok;
}

bool ce_shell_file(struct ce_arena *arena, const struct ce_shell *shell,
                   const struct ce_edits *edits, const char **text, struct ce_error *err)
{
    assert(shell->write_edit);
    struct ce_buf file = {0};
    bool ok = true;
    ce_buf_add(&file, shell->header ? shell->header : "");
    CE_EACH (edit, edits)
        ok = ok && shell->write_edit(arena, &file, edit, err);
    *text = ce_buf_finish(&file, arena);
    return ok;
}

const char *ce_shell_profile_script(struct ce_arena *arena, const struct ce_shell *shell,
                                    enum ce_shell_use use, const char *program)
{
    assert(use != CE_SHELL_ENV && serves(shell, use));
    struct ce_buf quoted = {0};
    shell->quote(arena, &quoted, program);
    return ce_replace(arena, use == CE_SHELL_HOOK ? shell->hook : shell->completion, "@CUDAENV@",
                      ce_buf_finish(&quoted, arena));
}
