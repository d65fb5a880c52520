#include "hook.h"

#include "cli/compile.h"
#include "common.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/activate/in_use.h"

bool hook_event_parse(const char *name, enum hook_event *event, struct ce_error *err)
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
           cli_wants_compile_cache(cli, &wanted, &err) &&
           (is_cached == wanted || ce_os_traits.windows_names);
}

/* The compile cache stays on for the next toolkit, and "env --unset" still turns it off. */
static void deactivate(struct ce_arena *arena, struct ce_strings *environment)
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

/* A prompt only repairs, so that "env --unset" holds until the next cd. The start always activates,
 * because the profile of a child shell may have put another CUDA in front. */
bool hook_update(struct invocation *cli, enum hook_event event, const struct ce_strings *current,
                 struct ce_strings *wanted)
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
    deactivate(cli->arena, wanted);
    if (chosen || err.kind != CE_NOT_FOUND)
        ce_log(context, CE_NOTICE, "%s%s%s", err.message, *err.hint ? "; " : "", err.hint);
    return true;
}
