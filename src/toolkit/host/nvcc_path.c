#include "cudaenv/toolkit/nvcc_path.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

/* cmd.exe leaves %NAME% as it is unless that variable is set. */
static const char *variable_in(struct ce_arena *arena, const char *path)
{
    struct ce_strings parts = ce_split(arena, path, '%');
    for (size_t i = 1; i + 1 < parts.count; i++)
        if (*parts.items[i] && ce_os_variable(parts.items[i]))
            return parts.items[i];
    return NULL;
}

static bool check_on_windows(struct ce_arena *arena, const char *root, struct ce_error *err)
{
    const char *variable = variable_in(arena, root);
    if (variable)
        ce_error_set(err, CE_FAILED,
                     "nvcc cannot work from %s, since cmd.exe would expand the %%%s%%", root,
                     variable);
    else if (!ce_os_fits_ansi_code_page(arena, root))
        ce_error_set(
            err, CE_FAILED,
            "nvcc cannot work from %s, which has a character that this system's code page lacks",
            root);
    else
        return true;
    return ce_hint(err,
                   "set CUDAENV_HOME to a plain folder, such as C:\\cudaenv, and install again");
}

bool ce_check_nvcc_can_run(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_error *err)
{
    if (toolkit->contents.platform->windows)
        return check_on_windows(arena, toolkit->root, err);
    const char *special = strpbrk(toolkit->root, "$`\"");
    if (!special)
        return true;
    ce_error_set(err, CE_FAILED,
                 "nvcc cannot work from %s, since it would pass the '%c' to a shell", toolkit->root,
                 *special);
    return ce_hint(err, "set CUDAENV_HOME to a folder without $, ` or \" in its path");
}
