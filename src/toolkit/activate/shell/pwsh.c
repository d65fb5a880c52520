/* PowerShell 5.1 and 7. */
#include "syntax.h"

#include "cudaenv/core/text.h"

/* PowerShell decodes our output by the console's code page, and takes curly quotes for quotes. So
 * all but printable ASCII is written as %XX. */
static void quote(struct ce_arena *arena, struct ce_buf *script, const char *text)
{
    const char *encoded = ce_percent_encode(arena, text, " !\"#$&'()*+,/:;<=>?@[\\]^`{|}");
    bool plain = ce_equal(ce_replace(arena, encoded, "%25", "%"), text);
    ce_buf_add(script, plain ? "" : "[Uri]::UnescapeDataString(");
    ce_add_quoted(script, plain ? text : encoded, "'", "'", "");
    ce_buf_add(script, plain ? "" : ")");
}

static bool write_pwsh(struct ce_arena *arena, struct ce_buf *script,
                       const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "$env:%s = " : "Remove-Item -ErrorAction Ignore Env:%s",
                  change->name);
    if (change->value)
        quote(arena, script, change->value);
    ce_buf_add(script, ";\n");
    return true;
}

/* Invoke-Expression takes its input line by line, so each statement is one line. Only PowerShell 7
 * has an event for a change of folder; in 5.1 the prompt catches up. Another tool's handler and
 * prompt stay, and run first. */
static const char hook[] =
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

static const char completion[] =
    "Register-ArgumentCompleter -Native -CommandName cudaenv -ScriptBlock { "
    "param($word, $command, $cursor) $end = $cursor - $command.Extent.StartOffset; "
    "& (@CUDAENV@) completions pwsh "
    "\"--line=$($command.ToString().PadRight($end).Substring(0, $end))\" }";

const struct ce_shell ce_shell_pwsh = {
    .name = "pwsh",
    .write = write_pwsh,
    .failure = "throw 'cudaenv failed'",
    .hook = hook,
    .completion = completion,
    .quote = quote,
};
