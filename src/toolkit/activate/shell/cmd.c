/* cmd.exe and its batch files. */
#include "syntax.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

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

const struct ce_shell ce_shell_cmd = {
    .name = "cmd", .write = write_cmd, .failure = "cmd /c exit 1"};
