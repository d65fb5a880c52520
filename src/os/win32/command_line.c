#include "command_line.h"

#include "cudaenv/core/text.h"

/* Backslashes are doubled only before a quote. */
static void add_argument(struct ce_buf *line, const char *argument, const char *special)
{
    bool quoted = !*argument || strpbrk(argument, special);
    ce_buf_add(line, quoted ? "\"" : "");
    for (const char *c = argument; *c; c++) {
        char after = c[strspn(c, "\\")];
        if (*c == '"' || (*c == '\\' && quoted && (after == '"' || !after)))
            ce_buf_add_char(line, '\\');
        ce_buf_add_char(line, *c);
    }
    ce_buf_add(line, quoted ? "\"" : "");
}

bool ce_win_command_line(struct ce_arena *arena, const struct ce_strings *arguments,
                         struct ce_command_line *command, struct ce_error *err)
{
    const char *program = ce_os_native_path(arena, arguments->items[0]),
               *lower = ce_lower(arena, program);
    bool batch = ce_ends_with(lower, ".bat") || ce_ends_with(lower, ".cmd");
    struct ce_buf line = {0};
    /* cmd.exe reads a batch file's arguments as commands, and no quoting makes these characters
     * safe. */
    if (batch && strpbrk(ce_join(arena, arguments, ""), "%\"\r\n"))
        return ce_fail(
            err, CE_FAILED,
            "cannot run %s: a batch file's path and arguments cannot hold %%, \" or a line break",
            program);
    for (size_t i = 0; i < arguments->count; i++) {
        ce_buf_add(&line, i ? " " : "");
        add_argument(&line, i ? arguments->items[i] : program,
                     batch ? " \t&|<>^(),;=" : " \t\n\v\"");
    }
    const char *text = ce_buf_finish(&line, arena);
    wchar_t system[MAX_PATH] = L"";
    GetSystemDirectoryW(system, CE_COUNT(system));
    command->program = ce_win_wide(
        arena, batch ? ce_format(arena, "%s\\cmd.exe", ce_win_text(arena, system)) : program);
    command->line =
        ce_win_wide(arena, batch ? ce_format(arena, "cmd.exe /d /v:off /s /c \"%s\"", text) : text);
    return true;
}

const char *ce_os_executable(struct ce_arena *arena, const char *path)
{
    static const char *const endings[] = {".com", ".exe", ".bat", ".cmd"};
    for (size_t i = 0; i < 2 * CE_COUNT(endings); i++) {
        const char *ending = endings[i % CE_COUNT(endings)];
        const char *candidate =
            i < CE_COUNT(endings) ? path : ce_format(arena, "%s%s", path, ending);
        struct ce_error ignored;
        struct ce_stat stat;
        if (ce_ends_with(ce_lower(arena, candidate), ending) &&
            ce_os_stat_target(candidate, &stat, &ignored) && stat.type == CE_REGULAR)
            return candidate;
    }
    return NULL;
}
