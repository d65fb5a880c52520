/* PowerShell 5.1 and 7. */
#include "syntax.h"

#include "cudaenv/core/text.h"

/* PowerShell decodes our output by the console's code page, and takes curly quotes for quotes. So
 * all but printable ASCII is written as %XX. */
static bool write_pwsh(struct ce_arena *arena, struct ce_buf *script,
                       const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    if (!change->value) {
        ce_buf_format(script, "Remove-Item -ErrorAction Ignore Env:%s;\n", change->name);
        return true;
    }
    const char *encoded = ce_percent_encode(arena, change->value, " !\"#$&'()*+,/:;<=>?@[\\]^`{|}");
    bool plain = ce_equal(ce_replace(arena, encoded, "%25", "%"), change->value);
    ce_buf_format(script, "$env:%s = %s", change->name, plain ? "" : "[Uri]::UnescapeDataString(");
    ce_add_quoted(script, plain ? change->value : encoded, "'", "'", "");
    ce_buf_add(script, plain ? ";\n" : ");\n");
    return true;
}

/* PowerShell 5.1 has no event for a change of folder, so there the hook runs at each prompt. */
const struct ce_shell ce_shell_pwsh = {
    .name = "pwsh",
    .write = write_pwsh,
    .failure = "throw 'cudaenv failed'",
    .hook =
        "function global:Update-Cudaenv { $status = $global:LASTEXITCODE; cudaenv env --shell pwsh "
        "--follow | Invoke-Expression; $global:LASTEXITCODE = $status }\n"
        "if ($PSVersionTable.PSVersion.Major -ge 7) { "
        "$ExecutionContext.InvokeCommand.LocationChangedAction = { Update-Cudaenv } }\n"
        "if ($PSVersionTable.PSVersion.Major -lt 7 -and -not $global:CudaenvPrompt) { "
        "$global:CudaenvPrompt = $function:prompt; function global:prompt { Update-Cudaenv; & "
        "$global:CudaenvPrompt } }\n"
        "Update-Cudaenv",
    .completion =
        "Register-ArgumentCompleter -Native -CommandName cudaenv -ScriptBlock { param($word, "
        "$command, $cursor) "
        "$end = $cursor - $command.Extent.StartOffset; "
        "cudaenv completions pwsh \"--line=$($command.ToString().PadRight($end).Substring(0, "
        "$end))\" "
        "}",
};
