#include "common.h"

#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/shell.h"

#include <stdio.h>

/* The version is chosen as if no toolkit were active, so that a project's pin replaces the last
 * one. */
static bool wanted_environment(struct invocation *cli, bool persistent,
                               const struct ce_strings *current, struct ce_strings *wanted,
                               struct ce_error *err)
{
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    *wanted = ce_variables_copy(cli->arena, current);
    ce_deactivate(cli->arena, wanted);
    if (cli_has(cli, "unset"))
        return !cli->arguments.count || ce_fail(err, CE_USAGE, "--unset takes no version");
    if (!ce_choose(&cli->context, cli_first_argument(cli), wanted, &choice, err) ||
        !ce_choice_open(&cli->context, &choice, ce_platform_native(), &toolkit, err) ||
        !(persistent ? ce_activate(&cli->context, &toolkit, CE_PERSISTENT, wanted, &activation, err)
                     : cli_activate(cli, &toolkit, wanted, &activation, err)))
        return false;
    *wanted = activation.environment;
    return true;
}

/* For init's hook, which must never fail a cd. A version that cannot be had leaves no toolkit
 * active, so that no build goes on with the last project's. Where nothing is to change, `wanted` is
 * zeroed. */
static void follow(struct invocation *cli, const struct ce_strings *current,
                   struct ce_strings *wanted)
{
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    struct ce_version active;
    struct ce_error err;
    bool chosen = ce_choose(&cli->context, NULL, current, &choice, &err);
    bool opened =
        chosen && ce_choice_open(&cli->context, &choice, ce_platform_native(), &toolkit, &err);
    *wanted = ce_variables_copy(cli->arena, current);
    if (opened && ce_active_release(&cli->context, current, &active) &&
        ce_version_compare(active, toolkit.contents.release) == 0) {
        *wanted = (struct ce_strings){0};
    } else if (opened && cli_activate(cli, &toolkit, current, &activation, &err)) {
        *wanted = activation.environment;
    } else {
        ce_deactivate(cli->arena, wanted);
        if (chosen || err.kind != CE_NOT_FOUND)
            ce_log(&cli->context, CE_NOTICE, "%s%s%s", err.message, *err.hint ? "; " : "",
                   err.hint);
    }
}

static bool emit(struct invocation *cli, const struct ce_shell *shell, struct ce_error *err)
{
    struct ce_strings current = ce_os_environment(cli->arena), wanted;
    const char *script = "";
    if (cli_has(cli, "follow"))
        follow(cli, &current, &wanted);
    else if (!wanted_environment(cli, false, &current, &wanted, err))
        return false;
    struct ce_changes changes = wanted.items ? ce_environment_changes(cli->arena, &current, &wanted)
                                             : (struct ce_changes){0};
    if (!(shell->write ? ce_shell_script(cli->arena, shell, &changes, &script, err)
                       : ce_export_to_github(cli->arena, &changes, &wanted, err)))
        return false;
    json_t *variables = json_object();
    CE_EACH (change, &changes)
        json_object_set_new(variables, change->name, ce_json_text(change->value));
    cli_answer(cli, json_pack("{so}", "variables", variables));
    if (!cli->json)
        fputs(script, stdout);
    return true;
}

static bool persist(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings current, wanted;
    if (!ce_os_user_variables(cli->arena, &current, err) ||
        !wanted_environment(cli, true, &current, &wanted, err))
        return false;
    struct ce_changes changes = ce_environment_changes(cli->arena, &current, &wanted);
    if (!ce_persist_changes(&changes, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "Changed your variables for programs that start from now on");
    return true;
}

static bool choose_shell(const struct invocation *cli, const struct ce_shell **shell,
                         struct ce_error *err)
{
    const char *name = cli_value(cli, "shell");
    return ce_shell_find(cli->arena, name ? name : ce_shell_default(), CE_SHELL_ENV, shell, err);
}

static const char *failing_script(const struct invocation *cli)
{
    const struct ce_shell *shell;
    struct ce_error ignored;
    return choose_shell(cli, &shell, &ignored) ? shell->failure : "false";
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const struct ce_shell *shell;
    if (cli_has(cli, "follow") &&
        (cli->arguments.count || cli_has(cli, "unset") || cli_has(cli, "persist")))
        return ce_fail(err, CE_USAGE, "--follow takes no version, --unset or --persist");
    return choose_shell(cli, &shell, err) && (!cli_has(cli, "persist") || persist(cli, err)) &&
           emit(cli, shell, err);
}

const struct command command_env = {
    .name = "env",
    .usage = "[VERSION]",
    .summary = "Print the shell commands that activate a toolkit",
    .examples = "eval \"$(cudaenv env 12.2)\"\n"
                "cudaenv env --shell fish | source\n"
                "cudaenv env 12.2 --shell pwsh | Invoke-Expression\n"
                "cudaenv env 12.2 --shell github\n"
                "eval \"$(cudaenv env --unset)\"",
    .options = OPTIONS(
        OPTION("shell", "NAME",
               "sh, bash, zsh, fish, pwsh, cmd, or github for later steps of a workflow",
               .choices = "sh bash zsh fish pwsh cmd github"),
        OPTION("follow", .help = "print only what changes, and never fail; for init's hook"),
        OPTION("unset", .help = "undo the activation"),
        OPTION("persist", .help = "on Windows, also change the user's variables for good")),
    .most_arguments = 1,
    .failing_script = failing_script,
    .run = run,
};
