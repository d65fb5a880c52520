#include "toolkits.h"

#include "cudaenv/os.h"
#include "cudaenv/shell.h"
#include "cudaenv/text.h"
#include "cudaenv/variables.h"

#include <stdio.h>

/* The version is chosen as if no toolkit were active, so that a project's pin replaces the last
 * one. */
static bool wanted_environment(struct call *call, bool lasting, const struct ce_strings *current,
                               struct ce_strings *wanted, struct ce_error *err)
{
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    *wanted = ce_variables_copy(call->arena, current);
    ce_deactivate(call->arena, wanted);
    if (call_has(call, "unset"))
        return !call->arguments.count || ce_fail(err, CE_USAGE, "--unset takes no version");
    if (!ce_choose(&call->context, call_first_argument(call), wanted, &choice, err) ||
        !ce_choice_open(&call->context, &choice, ce_platform_native(), &toolkit, err) ||
        !(lasting ? ce_activate(&call->context, &toolkit, CE_LASTING, wanted, &activation, err)
                  : call_activate(call, &toolkit, wanted, &activation, err)))
        return false;
    *wanted = activation.environment;
    return true;
}

/* For init's hook, which must never fail a cd. A version that cannot be had leaves no toolkit
 * active, so that no build goes on with the last project's. Where nothing is to change, `wanted` is
 * zeroed. */
static void follow(struct call *call, const struct ce_strings *current, struct ce_strings *wanted)
{
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    struct ce_version active;
    struct ce_error err;
    bool chosen = ce_choose(&call->context, NULL, current, &choice, &err);
    bool opened =
        chosen && ce_choice_open(&call->context, &choice, ce_platform_native(), &toolkit, &err);
    *wanted = ce_variables_copy(call->arena, current);
    if (opened && ce_active_release(&call->context, current, &active) &&
        ce_version_compare(active, toolkit.contents.release) == 0) {
        *wanted = (struct ce_strings){0};
    } else if (opened && call_activate(call, &toolkit, current, &activation, &err)) {
        *wanted = activation.environment;
    } else {
        ce_deactivate(call->arena, wanted);
        if (chosen || err.kind != CE_NOT_FOUND)
            ce_say(&call->context, CE_NOTICE, "%s%s%s", err.message, *err.hint ? "; " : "",
                   err.hint);
    }
}

static bool emit(struct call *call, const struct ce_shell *shell, struct ce_error *err)
{
    struct ce_strings current = ce_os_environment(call->arena), wanted;
    const char *script = "";
    if (call_has(call, "follow"))
        follow(call, &current, &wanted);
    else if (!wanted_environment(call, false, &current, &wanted, err))
        return false;
    struct ce_changes changes = wanted.items
                                    ? ce_environment_changes(call->arena, &current, &wanted)
                                    : (struct ce_changes){0};
    if (!(shell->write ? ce_shell_script(call->arena, shell, &changes, &script, err)
                       : ce_shell_tell_github(call->arena, &changes, &wanted, err)))
        return false;
    json_t *variables = json_object();
    CE_EACH (change, &changes)
        json_object_set_new(variables, change->name, ce_json_text(change->value));
    call_answer(call, json_pack("{so}", "variables", variables));
    if (!call->json)
        fputs(script, stdout);
    return true;
}

static bool persist(struct call *call, struct ce_error *err)
{
    struct ce_strings current, wanted;
    if (!ce_os_user_variables(call->arena, &current, err) ||
        !wanted_environment(call, true, &current, &wanted, err))
        return false;
    struct ce_changes changes = ce_environment_changes(call->arena, &current, &wanted);
    if (!ce_shell_persist(&changes, err))
        return false;
    ce_say(&call->context, CE_STATUS, "Changed your variables for programs that start from now on");
    return true;
}

static bool choose_shell(const struct call *call, const struct ce_shell **shell,
                         struct ce_error *err)
{
    const char *name = call_value(call, "shell");
    return ce_shell_find(name ? ce_lower(call->arena, name) : ce_shell_default(), shell, err);
}

static const char *failing_script(const struct call *call)
{
    const struct ce_shell *shell;
    struct ce_error ignored;
    return choose_shell(call, &shell, &ignored) ? shell->failure : "false";
}

static bool run(struct call *call, struct ce_error *err)
{
    const struct ce_shell *shell;
    if (call_has(call, "follow") &&
        (call->arguments.count || call_has(call, "unset") || call_has(call, "persist")))
        return ce_fail(err, CE_USAGE, "--follow takes no version, --unset or --persist");
    return choose_shell(call, &shell, err) && (!call_has(call, "persist") || persist(call, err)) &&
           emit(call, shell, err);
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
