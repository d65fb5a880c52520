#include "toolkits.h"

#include "cudaenv/os.h"
#include "cudaenv/shell.h"
#include "cudaenv/text.h"
#include "cudaenv/variables.h"

#include <stdio.h>

/* The version is chosen as if no toolkit were active, so that a project's pin replaces the last
 * one. */
static bool wanted_environment(struct call *call, const struct ce_strings *current,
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
        !call_activate(call, &toolkit, wanted, &activation, err))
        return false;
    *wanted = activation.environment;
    return true;
}

static bool emit(struct call *call, const struct ce_shell *shell, struct ce_error *err)
{
    struct ce_strings current = ce_os_environment(call->arena), wanted;
    const char *script = "";
    if (!wanted_environment(call, &current, &wanted, err))
        return false;
    struct ce_changes changes = ce_environment_changes(call->arena, &current, &wanted);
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

static bool run(struct call *call, struct ce_error *err)
{
    const char *name = call_value(call, "shell");
    const struct ce_shell *shell;
    return ce_shell_find(name ? ce_lower(call->arena, name) : "sh", &shell, err) &&
           emit(call, shell, err);
}

const struct command command_env = {
    .name = "env",
    .usage = "[VERSION]",
    .summary = "Print the shell commands that activate a toolkit",
    .examples = "eval \"$(cudaenv env 12.2)\"\ncudaenv env --shell fish | source\ncudaenv env 12.2 "
                "--shell github\neval \"$(cudaenv env --unset)\"",
    .options =
        OPTIONS(OPTION("shell", "NAME",
                       "sh (default), bash, zsh, fish, or github for later steps of a workflow"),
                OPTION("unset", .help = "undo the activation")),
    .most_arguments = 1,
    .evaluated = true,
    .run = run,
};
