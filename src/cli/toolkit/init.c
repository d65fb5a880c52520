/* The commands that print scripts for a shell's profile. The scripts are in
 * src/toolkit/activate/shell/. */
#include "cli/command.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/shell.h"

/* The scripts run cudaenv by its full path, since PATH may lack it now or later. Where PATH has a
 * link to this program, the link is used: it outlasts an upgrade. */
static bool find_program(struct ce_arena *arena, const char **path, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(arena);
    const char *found = ce_find_program(arena, &environment, "cudaenv");
    if (!ce_os_own_path(arena, path, err))
        return false;
    if (found && ce_os_is_absolute(found) && ce_equal(ce_resolve_path(arena, found), *path))
        *path = found;
    return true;
}

static bool print_script(struct invocation *cli, enum ce_shell_use use, struct ce_error *err)
{
    const struct ce_shell *shell;
    const char *program;
    if (!ce_shell_find(cli->arena, cli_first_argument(cli), use, &shell, err) ||
        !find_program(cli->arena, &program, err))
        return false;
    const char *script = ce_shell_profile_script(cli->arena, shell, use, program);
    cli_print(cli, "%s", script);
    cli_answer(cli, json_pack("{ss}", "script", script));
    return true;
}

static bool run_init(struct invocation *cli, struct ce_error *err)
{
    return print_script(cli, CE_SHELL_HOOK, err);
}

static bool run_completions(struct invocation *cli, struct ce_error *err)
{
    if (!cli_has(cli, "line"))
        return print_script(cli, CE_SHELL_COMPLETION, err);
    struct ce_strings words = complete_line(cli, cli_value(cli, "line"));
    CE_EACH (word, &words)
        cli_print(cli, "%s", *word);
    cli_answer(cli, json_pack("{so}", "words", ce_json_strings(&words)));
    return true;
}

const struct command command_init = {
    .name = "init",
    .usage = "SHELL",
    .summary = "Print a hook that switches the toolkit on cd, by .cuda-version or the lock",
    .examples = "eval \"$(cudaenv init bash)\"\ncudaenv init fish | source\ncudaenv init pwsh | "
                "Invoke-Expression",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_init,
};

const struct command command_completions = {
    .name = "completions",
    .usage = "SHELL",
    .summary = "Print the script that completes commands, options and versions",
    .examples =
        "eval \"$(cudaenv completions bash)\"\ncudaenv completions pwsh | Invoke-Expression",
    .options = OPTIONS(OPTION("line", "TEXT", "print the words that could end this command line")),
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_completions,
};
