#include "common.h"

#include "cli/compile.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/doctor/doctor.h"
#include "cudaenv/toolkit/activate/in_use.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "hook.h"

#include <stdio.h>

/* The version is chosen as if no toolkit were active, so that a project's pin replaces the last
 * one. `plain` is that environment. */
static bool open_toolkit(struct invocation *cli, const struct ce_strings *plain,
                         struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *prefix = cli_value(cli, "prefix");
    struct ce_choice choice;
    if (prefix) {
        if (ce_typed_path(cli->arena, prefix, &prefix, err) &&
            ce_toolkit_open_at(&cli->context, prefix, toolkit, err))
            return true;
        return err->kind == CE_NOT_FOUND &&
               ce_hint(err, "give a folder that 'cudaenv install --prefix' has filled");
    }
    return ce_choose(&cli->context, cli_first_argument(cli), plain, &choice, err) &&
           ce_choice_open(&cli->context, &choice, ce_platform_native(), toolkit, err);
}

static struct ce_strings deactivated(struct invocation *cli, const struct ce_strings *current)
{
    struct ce_strings plain = ce_variables_copy(cli->arena, current);
    if (ce_activated_value(cli->arena, current, CE_ACTIVE_VARIABLE) &&
        !ce_activation_is_intact(cli->arena, current))
        ce_drop_toolkits_from_path(&cli->context, &plain);
    ce_deactivate(cli->arena, &plain);
    return plain;
}

static bool activate(struct invocation *cli, struct ce_strings *environment, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    struct ce_findings findings = {0};
    if (!open_toolkit(cli, environment, &toolkit, err) ||
        !cli_activate(cli, &toolkit, environment, &activation, err))
        return false;
    *environment = activation.environment;
    ce_examine_compiler_paths(cli->arena, &toolkit, environment, &findings);
    CE_EACH (finding, &findings)
        ce_log(&cli->context, CE_NOTICE, "%s; 'cudaenv doctor' shows the cure", finding->message);
    return true;
}

static void answer(struct invocation *cli, json_t *result, const char *script)
{
    cli_answer(cli, result);
    if (!cli->json)
        fputs(script, stdout);
}

static bool print_changes(struct invocation *cli, const struct ce_shell *shell,
                          struct ce_error *err)
{
    struct ce_strings current = ce_os_environment(cli->arena), wanted = current;
    struct ce_changes changes = {0};
    enum hook_event event = HOOK_CD;
    const char *script = "";
    bool changed = true;
    if (cli_has(cli, "hook") && !hook_event_parse(cli_value(cli, "hook"), &event, err))
        return false;
    if (cli_has(cli, "hook") || cli_has(cli, "follow")) {
        changed = hook_update(cli, event, &current, &wanted);
    } else {
        wanted = deactivated(cli, &current);
        if (!cli_has(cli, "unset") && !activate(cli, &wanted, err))
            return false;
    }
    if (changed)
        changes = ce_environment_changes(cli->arena, &current, &wanted);
    if (!(shell->write ? ce_shell_script(cli->arena, shell, &changes, &script, err)
                       : ce_export_to_github(cli->arena, &changes, &wanted, err)))
        return false;
    json_t *variables = json_object();
    CE_EACH (change, &changes)
        json_object_set_new(variables, change->name, ce_json_text(change->value));
    answer(cli, json_pack("{so}", "variables", variables), script);
    return true;
}

/* The file is used on other machines, so it leaves out what depends on this one's driver. */
static bool print_file(struct invocation *cli, const struct ce_shell *shell, struct ce_error *err)
{
    struct ce_strings current = ce_os_environment(cli->arena), plain = deactivated(cli, &current);
    struct ce_activation_options options = {.named = !cli_has(cli, "prefix"), .standalone = true};
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    const char *text;
    if (!open_toolkit(cli, &plain, &toolkit, err) ||
        !cli_cross_target(cli, &plain, &options.target, err) ||
        !ce_activate(&cli->context, &toolkit, &options, &plain, &activation, err) ||
        !ce_shell_file(cli->arena, shell, &activation.edits, &text, err))
        return false;
    if (activation.compiler.problem)
        ce_log(&cli->context, CE_NOTICE, "%s; %s", activation.compiler.problem,
               activation.compiler.hint);
    answer(cli, json_pack("{so}", "script", ce_json_text(text)), text);
    return true;
}

static bool persist(struct invocation *cli, struct ce_error *err)
{
    struct ce_activation_options options = {.without_compiler = true};
    struct ce_strings current;
    struct ce_toolkit toolkit;
    if (!ce_os_user_variables(cli->arena, &current, err))
        return false;
    struct ce_strings plain = deactivated(cli, &current);
    struct ce_activation activation = {.environment = plain};
    if (!cli_has(cli, "unset") &&
        !(open_toolkit(cli, &plain, &toolkit, err) &&
          ce_activate(&cli->context, &toolkit, &options, &plain, &activation, err)))
        return false;
    struct ce_changes changes =
        ce_environment_changes(cli->arena, &current, &activation.environment);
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

/* Fails when `subject` comes with one of the options in `others`. */
static bool refuse_options(const struct invocation *cli, const char *subject, const char *others,
                           struct ce_error *err)
{
    struct ce_strings names = ce_words(cli->arena, others, " ");
    CE_EACH (name, &names)
        if (cli_has(cli, *name))
            return ce_fail(err, CE_USAGE, "%s takes no --%s", subject, *name);
    return true;
}

static bool check_options(const struct invocation *cli, const struct ce_shell *shell,
                          struct ce_error *err)
{
    static const struct {
        const char *option, *excludes;
    } without_version[] = {
        {"--hook", "unset persist prefix target compile-cache"},
        {"--follow", "unset persist prefix target compile-cache"},
        {"--unset", "prefix target compile-cache"},
        {"--prefix", ""},
    };
    for (size_t i = 0; i < CE_COUNT(without_version); i++) {
        const char *option = without_version[i].option;
        if (!cli_has(cli, option + strlen("--")))
            continue;
        if (cli->arguments.count)
            return ce_fail(err, CE_USAGE, "%s takes no version", option);
        if (!refuse_options(cli, option, without_version[i].excludes, err))
            return false;
    }
    return !shell->write_edit || refuse_options(cli, ce_format(cli->arena, "a %s", shell->name),
                                                "unset persist hook follow compile-cache", err);
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const struct ce_shell *shell;
    if (!choose_shell(cli, &shell, err) || !check_options(cli, shell, err))
        return false;
    if (shell->write_edit)
        return print_file(cli, shell, err);
    return (!cli_has(cli, "persist") || persist(cli, err)) && print_changes(cli, shell, err);
}

const struct command command_env = {
    .name = "env",
    .usage = "[VERSION]",
    .summary = "Print the shell commands that activate a toolkit",
    .examples = "eval \"$(cudaenv env 12.2)\"\n"
                "cudaenv env --shell fish | source\n"
                "cudaenv env 12.2 --shell pwsh | Invoke-Expression\n"
                "cudaenv env 12.2 --shell github\n"
                "cudaenv env 12.2 --shell modulefile >modulefiles/cuda/12.2\n"
                "eval \"$(cudaenv env --unset)\"",
    .options = OPTIONS(
        OPTION("shell", "NAME",
               "sh, bash, zsh, fish, tcsh, pwsh, cmd, github, modulefile or dockerfile"),
        OPTION("unset", .help = "undo the activation"), &build_target_option, &compile_cache_option,
        OPTION("prefix", "DIR", "activate the copy that 'install --prefix' made"),
        OPTION("persist", .help = "on Windows, also change the user's variables for good"),
        OPTION("hook", "EVENT", "for init's script: print only what changes, and never fail",
               .choices = "start cd prompt"),
        OPTION("follow", .help = "the same as --hook cd")),
    .most_arguments = 1,
    .failing_script = failing_script,
    .run = run,
};
