/* Activation, as "env", "exec", the shell hook and "cache run" share it. */
#include "common.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"
#include "cudaenv/doctor/doctor.h"
#include "cudaenv/os/os.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/activate/in_use.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "cudaenv/toolkit/host/compilers.h"
#include "cudaenv/toolkit/host/host_compiler.h"
#include "cudaenv/toolkit/install/stand_ins.h"

#include <stdio.h>

const struct option compile_cache_option = {
    .name = "compile-cache", .help = "make builds run nvcc through the compile cache"};

/* Says whether the option is given or CUDAENV_COMPILE_CACHE is 1. The option sets that variable, so
 * later commands keep the cache on. */
static bool wants_compile_cache(const struct invocation *cli, bool *wanted, struct ce_error *err)
{
    bool is_on = false;
    bool ok = ce_compile_cache_setting(&is_on, err);
    *wanted = is_on || cli_has(cli, "compile-cache");
    return ok;
}

bool cli_enable_compile_cache(struct invocation *cli, struct ce_strings *environment,
                              struct ce_error *err)
{
    bool wanted;
    if (!wants_compile_cache(cli, &wanted, err))
        return false;
    /* The build may call the compile cache by itself, as a launcher in its CMake files does. */
    if (cli_has(cli, "read-only"))
        ce_variables_set(cli->arena, environment, READ_ONLY_VARIABLE, "1");
    if (!wanted)
        return true;
    if (cli_has(cli, "remote") || cli->context.offline)
        ce_variables_set(cli->arena, environment, "CUDAENV_CACHE_REMOTE",
                         cli->context.offline ? "local" : cli_value(cli, "remote"));

    if (!ce_activated_value(cli->arena, environment, CE_COMPILE_CACHE_VARIABLE) ||
        !ce_activation_is_intact(cli->arena, environment))
        ce_compile_cache_enable(&cli->context, cli_remote(cli), environment);
    ce_variables_set(cli->arena, environment, CE_COMPILE_CACHE_VARIABLE, "1");
    return true;
}

static void add_compile_cache(const struct invocation *cli, struct ce_activation *activation)
{
    const struct ce_compile_variables variables =
        ce_compile_cache_variables(&cli->context, cli_remote(cli), &activation->environment);
    if (variables.path_folder)
        ce_activation_add(cli->arena, activation,
                          (struct ce_edit){"PATH", ":", variables.path_folder, NULL});
    CE_EACH (setting, &variables.settings) {
        const char *equals = strchr(*setting, '=');
        const char *name = ce_copy_bytes(cli->arena, *setting, (size_t)(equals - *setting));
        ce_activation_add(cli->arena, activation, (struct ce_edit){name, "", equals + 1, NULL});
    }
}

bool cli_activate(const struct invocation *cli, const struct ce_toolkit *toolkit,
                  const struct ce_strings *environment, struct ce_activation *activation,
                  struct ce_error *err)
{
    struct ce_activation_options options = {.named =
                                                cli->arguments.count || cli_has(cli, "prefix") ||
                                                ce_variables_get(environment, "CUDAENV_VERSION")};
    struct ce_error hazard;
    bool is_cached;
    if (!cli_cross_target(cli, environment, &options.target, err) ||
        !wants_compile_cache(cli, &is_cached, err))
        return false;
    if (is_cached)
        ce_toolkit_add_stand_ins(&cli->context, toolkit);
    options.without_compiler = ce_default_compiler_is_certain(cli->arena, toolkit, environment);
    options.compat = ce_compat_applies(cli->arena, toolkit, NULL);
    if (!ce_activate(&cli->context, toolkit, &options, environment, activation, err))
        return false;
    const char *foreign_target = ce_variables_get(&activation->environment, CE_TARGET_VARIABLE);
    if (!options.target && foreign_target && *foreign_target)
        cli_notice(
            cli,
            "a module or an image has set up a cross build for %s, which cudaenv cannot undo; "
            "unload it first",
            foreign_target);
    if (is_cached)
        add_compile_cache(cli, activation);
    if (activation->compiler.problem)
        cli_notice(cli, "%s; %s", activation->compiler.problem, activation->compiler.hint);
    /* On Windows no harm comes of such a path, and the selftest and doctor name it. */
    if (!ce_toolkit_is_runtime(toolkit) && !toolkit->contents.platform->windows &&
        !ce_check_nvcc_can_run(cli->arena, toolkit, &hazard))
        cli_notice_problem(cli, &hazard);
    return true;
}

static bool run_exec(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    return cli_toolkit(cli, &toolkit, err) &&
           cli_activate(cli, &toolkit, &environment, &activation, err) &&
           cli_find_program(cli, &activation.environment, err) &&
           ce_os_exec(&(struct ce_process){.arguments = &cli->program,
                                           .environment = &activation.environment},
                      err);
}

const struct command command_exec = {
    .name = "exec",
    .usage = "[VERSION] -- COMMAND...",
    .summary = "Run a command with a toolkit active",
    .shown = SHOWN_FIRST,
    .examples = "cudaenv exec 12.2 -- nvcc kernel.cu\ncudaenv exec -- cmake -B build",
    .options = OPTIONS(&build_target_option, &compile_cache_option),
    .arguments = {0, 1},
    .program = NEEDS_PROGRAM,
    .run = run_exec,
};

/* The script of "init" calls "env --hook" at these events. */
enum hook_event {
    HOOK_START,  /* The shell has just loaded the script. */
    HOOK_CD,     /* The working directory has changed. */
    HOOK_PROMPT, /* PATH has changed since the last prompt. */
};

static bool hook_event_parse(const char *name, enum hook_event *event, struct ce_error *err)
{
    static const char *const names[] = {
        [HOOK_START] = "start", [HOOK_CD] = "cd", [HOOK_PROMPT] = "prompt"};
    for (size_t i = 0; i < CE_COUNT(names); i++) {
        *event = (enum hook_event)i;
        if (ce_equal(name, names[i]))
            return true;
    }
    return ce_fail(err, CE_USAGE, "--hook takes start, cd or prompt, not '%s'", name);
}

/* A modulefile or an image sets CUDAENV_ACTIVE without a record of how to undo it. The toolkit is
 * then theirs to change. */
static bool is_managed_elsewhere(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *actual = ce_variables_get(environment, CE_ACTIVE_VARIABLE);
    const char *ours = ce_activated_value(arena, environment, CE_ACTIVE_VARIABLE);
    return actual && *actual && !(ours && ce_equal(ours, actual));
}

static bool is_active(const struct invocation *cli, const struct ce_strings *environment,
                      const struct ce_toolkit *toolkit)
{
    const char *root = ce_activated_value(cli->arena, environment, "CUDA_HOME");
    bool is_cached = ce_activated_value(cli->arena, environment, CE_COMPILE_CACHE_VARIABLE), wanted;
    struct ce_error err;
    return root && ce_equal(ce_os_plain_path(cli->arena, root), toolkit->root) &&
           wants_compile_cache(cli, &wanted, &err) &&
           (is_cached == wanted || ce_os_traits.windows_names);
}

/* The compile cache stays on for the next toolkit, and "env --unset" still turns it off. */
static void deactivate_for_hook(struct ce_arena *arena, struct ce_strings *environment)
{
    const char *before = ce_variables_get(environment, CE_COMPILE_CACHE_VARIABLE);
    ce_deactivate(arena, environment);
    const char *after = ce_variables_get(environment, CE_COMPILE_CACHE_VARIABLE);
    if (!before || (after && ce_equal(before, after)))
        return;
    struct ce_activation rest = {.environment = *environment};
    ce_activation_add(arena, &rest, (struct ce_edit){CE_COMPILE_CACHE_VARIABLE, "", before, NULL});
    *environment = rest.environment;
}

/* Gives the environment that the shell should have, or returns false when `current` is right. This
 * cannot fail, because a hook must never fail a cd.
 *
 * A prompt only repairs, so that "env --unset" holds until the next cd. The start always activates,
 * because the profile of a child shell may have put another CUDA in front. */
static bool hook_update(struct invocation *cli, enum hook_event event,
                        const struct ce_strings *current, struct ce_strings *wanted)
{
    const struct ce_context *context = &cli->context;
    bool intact = ce_activation_is_intact(cli->arena, current);
    if (is_managed_elsewhere(cli->arena, current) || (event == HOOK_PROMPT && intact))
        return false;
    *wanted = ce_variables_copy(cli->arena, current);
    if (!intact)
        ce_drop_toolkits_from_path(context, wanted);

    struct ce_choice choice;
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    struct ce_error err;
    bool chosen = event != HOOK_PROMPT && ce_choose(context, NULL, current, &choice, &err);
    bool opened =
        event == HOOK_PROMPT
            ? ce_active_toolkit(context, current, &toolkit, &err)
            : chosen && ce_choice_open(context, &choice, ce_platform_native(), &toolkit, &err);
    if (opened && event == HOOK_CD && intact && is_active(cli, current, &toolkit))
        return false;
    if (opened && cli_activate(cli, &toolkit, wanted, &activation, &err)) {
        *wanted = activation.environment;
        return true;
    }
    /* No toolkit stays active, so that no build goes on with the last project's. */
    deactivate_for_hook(cli->arena, wanted);
    if (chosen || err.kind != CE_NOT_FOUND)
        cli_notice_problem(cli, &err);
    return true;
}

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
        cli_notice(cli, "%s; 'cudaenv doctor' says what to do", finding->message);
    return true;
}

static void answer(struct invocation *cli, const char *name, json_t *value, const char *script)
{
    cli_answer(cli, "{so}", name, value);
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
    answer(cli, "variables", variables, script);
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
        cli_notice(cli, "%s; %s", activation.compiler.problem, activation.compiler.hint);
    answer(cli, "script", ce_json_text(text), text);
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
    cli_status(cli, "Changed your variables for programs that start from now on");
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
    const char *given = cli_first_given(cli, others);
    return !given || ce_fail(err, CE_USAGE, "%s takes no --%s", subject, given);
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

static bool run_env(struct invocation *cli, struct ce_error *err)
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
    .summary = "Activate a toolkit in this shell: eval \"$(cudaenv env 12.2)\"",
    .shown = SHOWN_FIRST,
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
        OPTION("persist", .help = "also change the user's variables for good",
               .shown = SHOWN_ON_WINDOWS),
        OPTION("hook", "EVENT", "for init's script: print only what changes, and never fail",
               .choices = "start cd prompt", .shown = HIDDEN),
        OPTION("follow", .help = "the same as --hook cd", .shown = HIDDEN)),
    .arguments = {0, 1},
    .failing_script = failing_script,
    .run = run_env,
};
