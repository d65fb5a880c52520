/* Activation as "env", "exec" and "cache run" share it. */
#include "common.h"

#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/selftest/compat.h"
#include "cudaenv/toolkit/in_use.h"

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

bool cli_activate(const struct invocation *cli, const struct ce_toolkit *toolkit,
                  const struct ce_strings *environment, struct ce_activation *activation,
                  struct ce_error *err)
{
    struct ce_activation_options options = {
        .named = cli->arguments.count || ce_variables_get(environment, "CUDAENV_VERSION")};
    struct ce_error hazard;
    if (!cli_cross_target(cli, environment, &options.target, err))
        return false;
    options.compat = ce_compat_applies(cli->arena, toolkit, NULL);
    if (!ce_activate(&cli->context, toolkit, &options, environment, activation, err))
        return false;
    if (activation->compiler.problem)
        ce_log(&cli->context, CE_NOTICE, "%s; %s", activation->compiler.problem,
               activation->compiler.hint);
    if (!ce_toolkit_is_runtime(toolkit) && !ce_check_nvcc_can_run(toolkit, &hazard))
        ce_log(&cli->context, CE_NOTICE, "%s; %s", hazard.message, hazard.hint);
    return true;
}
