#include "cudaenv/toolkit/shell.h"

#include "cudaenv/base/github_step.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "edits.h"

#define CMD_LINE_LIMIT 8191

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

/* Git Bash and MSYS2 keep PATH as /c/folder:/d/folder, and translate it for Windows programs. */
static const char *posix_value(struct ce_arena *arena, const struct ce_change *change)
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

static bool write_sh(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                     struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "export %s=" : "unset %s", change->name);
    if (change->value)
        add_quoted(script, posix_value(arena, change), "'", "'\\", "'");
    ce_buf_add(script, ";\n");
    return true;
}

/* fish splits a variable whose name ends in PATH at each ":" by itself. Erasing a variable that is
 * not set is a failure there. */
static bool write_fish(struct ce_arena *arena, struct ce_buf *script,
                       const struct ce_change *change, struct ce_error *err)
{
    (void)err;
    ce_buf_format(script, change->value ? "set -gx %s " : "set -e -g %s; or true", change->name);
    if (change->value)
        add_quoted(script, posix_value(arena, change), "'\\", "\\", "");
    ce_buf_add(script, ";\n");
    return true;
}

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
    add_quoted(script, plain ? change->value : encoded, "'", "'", "");
    ce_buf_add(script, plain ? ";\n" : ");\n");
    return true;
}

/* The variable whose value `text` starts with, if that has characters that a code page may lack.
 * cmd.exe itself can then fill them in. */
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

/* A line of a batch file. A quote in the value ends the quoting, and then a caret must do. */
static bool write_cmd(struct ce_arena *arena, struct ce_buf *script, const struct ce_change *change,
                      struct ce_error *err)
{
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
        ce_buf_format(&text, "%s%c",
                      *c == '%'                          ? "%"
                      : !quoted && strchr("&|<>^()", *c) ? "^"
                                                         : "",
                      *c);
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

static const struct ce_shell shells[] = {
    {"sh", write_sh, "false"},
    {"bash", write_sh, "false"},
    {"zsh", write_sh, "false"},
    {"fish", write_fish, "false"},
    {"pwsh", write_pwsh, "throw 'cudaenv failed'"},
    {"cmd", write_cmd, "cmd /c exit 1"},
    {"github", NULL, NULL},
};

const char *ce_shell_default(void)
{
    return ce_os_traits.windows_names && !ce_os_variable("MSYSTEM") ? "pwsh" : "sh";
}

bool ce_shell_find(const char *name, const struct ce_shell **shell, struct ce_error *err)
{
    struct ce_buf names = {0};
    *shell = NULL;
    for (size_t i = 0; i < CE_COUNT(shells); i++) {
        ce_buf_format(&names, "%s%s", i ? ", " : "", shells[i].name);
        if (ce_equal(shells[i].name, ce_equal(name, "powershell") ? "pwsh" : name))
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
        ok = ok && shell->write(arena, &text, change, err);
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

/* PATH is the one that may be too long, so it goes first, while nothing else has changed. */
bool ce_shell_persist(const struct ce_changes *changes, struct ce_error *err)
{
    for (int path = 1; path >= 0; path--)
        CE_EACH (change, changes)
            if (ce_equal(change->name, "PATH") == path &&
                !ce_os_set_user_variable(change->name, change->value, err))
                return false;
    ce_os_announce_user_variables();
    return true;
}
