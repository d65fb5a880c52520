#include "checks.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/shell.h"

const char *ce_hint_to_activate(const struct ce_examination *exam)
{
    if (ce_equal(ce_shell_default(), "pwsh"))
        return ce_format(exam->arena, "run: cudaenv env %s | Invoke-Expression", exam->release);
    return ce_format(exam->arena, "run: eval \"$(cudaenv env %s)\"", exam->release);
}

const char *ce_hint_to_set(const struct ce_examination *exam, const char *name, const char *value)
{
    struct ce_change change = {name, value && *value ? value : NULL};
    struct ce_changes changes = {.items = &change, .count = 1};
    const struct ce_shell *shell;
    const char *script;
    struct ce_error ignored;
    if (!ce_shell_find(exam->arena, ce_shell_default(), CE_SHELL_ENV, &shell, &ignored) ||
        !ce_shell_script(exam->arena, shell, &changes, &script, &ignored))
        return ce_format(exam->arena, "change %s", name);
    return ce_format(exam->arena, "run: %.*s", (int)(strlen(script) - strlen(";\n")), script);
}
