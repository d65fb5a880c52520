/* The table of shells. To add one, define its struct ce_shell in a new file of this folder, declare
 * it in syntax.h and list it here. */
#include "cudaenv/toolkit/shell.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "syntax.h"

#include <assert.h>

static const struct ce_shell github = {.name = "github"};

static const struct ce_shell *const shells[] = {
    &ce_shell_sh,   &ce_shell_bash, &ce_shell_zsh, &ce_shell_fish,       &ce_shell_tcsh,
    &ce_shell_pwsh, &ce_shell_cmd,  &github,       &ce_shell_modulefile, &ce_shell_dockerfile,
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
        ok = ok && shell->write(arena, &text, change, err);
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
