#include "cudaenv/shell.h"

#include "cudaenv/github.h"
#include "cudaenv/text.h"
#include "edits.h"

/* Puts the text in single quotes, with `before` and `after` around each byte in `special`. */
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

static bool write_sh(struct ce_buf *script, const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "export %s=" : "unset %s", change->name);
    if (change->value)
        add_quoted(script, change->value, "'", "'\\", "'");
    ce_buf_add(script, ";\n");
    return true;
}

/* fish splits a variable whose name ends in PATH at each ":" by itself. Erasing a variable that is
 * not set is a failure there. */
static bool write_fish(struct ce_buf *script, const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "set -gx %s " : "set -e -g %s; or true", change->name);
    if (change->value)
        add_quoted(script, change->value, "'\\", "\\", "");
    ce_buf_add(script, ";\n");
    return true;
}

static const struct ce_shell shells[] = {
    {"sh", write_sh}, {"bash", write_sh}, {"zsh", write_sh}, {"fish", write_fish}, {"github", NULL},
};

bool ce_shell_find(const char *name, const struct ce_shell **shell, struct ce_error *err)
{
    struct ce_buf names = {0};
    *shell = NULL;
    for (size_t i = 0; i < CE_COUNT(shells); i++) {
        ce_buf_format(&names, "%s%s", i ? ", " : "", shells[i].name);
        if (ce_equal(shells[i].name, name))
            *shell = &shells[i];
    }
    if (!*shell) {
        ce_error_set(err, CE_USAGE, "there is no shell '%s'", name);
        ce_error_set_hint(err, "choose from %s", names.data);
    }
    ce_buf_free(&names);
    return *shell != NULL;
}

bool ce_shell_script(struct ce_arena *arena, const struct ce_shell *shell,
                     const struct ce_changes *changes, const char **script, struct ce_error *err)
{
    struct ce_buf text = {0};
    bool ok = true;
    CE_EACH (change, changes)
        ok = ok && shell->write(&text, change, err);
    *script = ce_buf_finish(&text, arena);
    return ok;
}

bool ce_shell_tell_github(struct ce_arena *arena, const struct ce_changes *changes,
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
    /* The runner cannot unset a variable; empty is the nearest. */
    CE_EACH (change, changes)
        if (!ce_equal(change->name, "PATH"))
            ce_github_assign(&variables, change->name, change->value ? change->value : "");
    ok = ok && ce_github_append("GITHUB_PATH", &folders, err) &&
         ce_github_append("GITHUB_ENV", &variables, err);
    ce_buf_free(&variables);
    ce_buf_free(&folders);
    return ok;
}
