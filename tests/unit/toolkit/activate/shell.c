#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/shell.h"

/* Returns NULL when the shell cannot hold the value. */
static const char *script_for(struct ce_arena *arena, const char *name, const char *value)
{
    const struct ce_shell *shell;
    struct ce_changes changes = {0};
    struct ce_error err;
    const char *script;
    CE_PUSH(arena, &changes, (struct ce_change){"V", value});
    bool ok = ce_shell_find(arena, name, CE_SHELL_ENV, &shell, &err) &&
              ce_shell_script(arena, shell, &changes, &script, &err);
    return ok ? script : NULL;
}

TEST(each_shell_quotes_what_is_special_to_it)
{
    static const struct {
        const char *shell, *value, *script;
    } cases[] = {
        {"sh", "it's $x\\", "export V='it'\\''s $x\\';\n"},
        {"sh", NULL, "unset V;\n"},
        {"fish", "it's $x\\", "set -gx V 'it\\'s $x\\\\';\n"},
        {"PowerShell", "it's 100%", "$env:V = 'it''s 100%';\n"},
        {"pwsh", "\xc3\xa9 %", "$env:V = [Uri]::UnescapeDataString('%C3%A9 %25');\n"},
        {"cmd", "%A% & \"b&c\"", "set \"V=%%A%% & \"b^&c\"\"\r\n"},
        {"cmd", NULL, "set \"V=\"\r\n"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++) {
        const char *script = script_for(arena, cases[i].shell, cases[i].value);
        EXPECT(script && ce_equal(script, cases[i].script));
    }
}

TEST(cmd_refuses_a_line_break_and_a_long_line)
{
    EXPECT(!script_for(arena, "cmd", "a\nb"));
    EXPECT(!script_for(arena, "cmd", ce_format(arena, "%9000s", "")));
}

TEST(a_shell_is_found_only_for_what_it_can_do)
{
    const struct ce_shell *shell;
    struct ce_error err;
    EXPECT(ce_shell_find(arena, "sh", CE_SHELL_HOOK, &shell, &err));
    EXPECT(!ce_shell_find(arena, "sh", CE_SHELL_COMPLETION, &shell, &err));
    EXPECT(err.kind == CE_USAGE && strstr(err.hint, "bash"));
}
