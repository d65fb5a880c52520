/* Activation as "env", "exec" and "cache run" share it. */
#include "common.h"

#include "cli/cache/common.h"
#include "cli/compile.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/host/compilers.h"
#include "cudaenv/toolkit/host/host_compiler.h"

const struct option build_target_option = {
    .name = "target",
    .value = "PLATFORM",
    .help = "cross-compile for linux-sbsa (Arm servers) or linux-aarch64 (Jetson)",
    .choices = "linux-sbsa linux-aarch64"};

bool cli_cross_target(const struct invocation *cli, const struct ce_strings *environment,
                      const struct ce_platform **target, struct ce_error *err)
{
    const char *name = cli_value(cli, "target");
    if (!name)
        name = ce_activated_value(cli->arena, environment, CE_TARGET_VARIABLE);
    if (!ce_platform_find(name, target, err))
        return false;
    if (*target == ce_platform_native()) {
        *target = NULL;
        return true;
    }
    struct ce_strings choices = ce_words(cli->arena, build_target_option.choices, " ");
    return ce_strings_has(&choices, (*target)->name) ||
           ce_fail(err, CE_USAGE, "--target takes %s", ce_join(cli->arena, &choices, " or "));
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
        !cli_wants_compile_cache(cli, &is_cached, err))
        return false;
    options.without_compiler = ce_default_compiler_is_certain(cli->arena, toolkit, environment);
    options.compat = ce_compat_applies(cli->arena, toolkit, NULL);
    if (!ce_activate(&cli->context, toolkit, &options, environment, activation, err))
        return false;
    const char *foreign_target = ce_variables_get(&activation->environment, CE_TARGET_VARIABLE);
    if (!options.target && foreign_target && *foreign_target)
        ce_log(&cli->context, CE_NOTICE,
               "a module or an image has set up a cross build for %s, which cudaenv cannot undo; "
               "unload it first",
               foreign_target);
    if (is_cached)
        add_compile_cache(cli, activation);
    if (activation->compiler.problem)
        ce_log(&cli->context, CE_NOTICE, "%s; %s", activation->compiler.problem,
               activation->compiler.hint);
    /* On Windows no harm comes of such a path, and the selftest and doctor name it. */
    if (!ce_toolkit_is_runtime(toolkit) && !toolkit->contents.platform->windows &&
        !ce_check_nvcc_can_run(cli->arena, toolkit, &hazard))
        ce_log(&cli->context, CE_NOTICE, "%s; %s", hazard.message, hazard.hint);
    return true;
}
