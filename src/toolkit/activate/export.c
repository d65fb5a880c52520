/* Hands an activation to programs that start later, where no shell would carry it. */
#include "cudaenv/toolkit/shell.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "edits.h"

bool ce_export_to_github(struct ce_arena *arena, const struct ce_changes *changes,
                         const struct ce_strings *environment, struct ce_error *err)
{
    struct ce_buf variables = {0}, folders = {0};
    struct ce_edits edits = ce_edits_in(arena, environment);
    bool ok = true;
    CE_EACH (edit, &edits) {
        if (!ce_equal(edit->name, "PATH"))
            continue;
        ce_buf_format(&folders, "%s\n", edit->value);
        if (strpbrk(edit->value, "\r\n"))
            ok = ce_fail(err, CE_FAILED,
                         "GITHUB_PATH cannot hold a folder with a line break in its name");
    }
    /* The runner cannot unset a variable, so it gets an empty value. */
    CE_EACH (change, changes)
        if (!ce_equal(change->name, "PATH"))
            ce_github_assign(&variables, change->name, change->value ? change->value : "");
    ok = ok && ce_github_append("GITHUB_PATH", &folders, err) &&
         ce_github_append("GITHUB_ENV", &variables, err);
    ce_buf_free(&variables);
    ce_buf_free(&folders);
    return ok;
}

/* PATH is the one that may be too long, so it goes first, while nothing else has changed. */
bool ce_persist_changes(const struct ce_changes *changes, struct ce_error *err)
{
    for (int path = 1; path >= 0; path--)
        CE_EACH (change, changes)
            if (ce_equal(change->name, "PATH") == path &&
                !ce_os_set_user_variable(change->name, change->value, err))
                return false;
    ce_os_announce_user_variables();
    return true;
}
