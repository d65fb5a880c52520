/* The key command, and the placeholders that need toolkits. */
#include "common.h"

#include "cudaenv/cache/key.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/choice.h"
#include "cudaenv/toolkit/environment.h"

static bool active_toolkit(const struct ce_context *context, const char **value,
                           struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(context->arena);
    struct ce_choice choice = {0};
    struct ce_toolkit toolkit;
    if (!(ce_active_release(context, &environment, &choice.version) ||
          ce_choose(context, NULL, &environment, &choice, err)) ||
        !ce_choice_open(context, &choice, ce_platform_native(), &toolkit, err))
        return false;
    *value = ce_copy(context->arena, ce_version_show(toolkit.contents.release).text);
    return true;
}

static const char *architectures(struct ce_arena *arena)
{
    struct ce_gpus gpus = ce_gpus_probe(arena);
    struct ce_strings names = {0};
    CE_EACH (gpu, &gpus)
        ce_strings_add_once(arena, &names, ce_format(arena, "sm_%u", gpu->sm));
    ce_strings_sort(&names);
    return names.count ? ce_join(arena, &names, "+") : "nogpu";
}

static bool look_up(const struct ce_context *context, const char *name, const char **value,
                    struct ce_error *err)
{
    if (ce_equal(name, "cuda"))
        return active_toolkit(context, value, err);
    if (ce_equal(name, "cc"))
        return ce_build_compiler_name(context, value, err);
    *value = architectures(context->arena);
    return true;
}

bool cli_expand(struct invocation *cli, const char *pattern, const char **key, struct ce_error *err)
{
    return ce_key_expand(&cli->context, pattern, look_up, key, err);
}

bool cli_key(struct invocation *cli, const char **key, struct ce_error *err)
{
    const char *option = cli_value(cli, "key"), *argument = cli_first_argument(cli);
    if (!option == !argument)
        return ce_fail(err, CE_USAGE, "%s needs one key, with --key", cli->command->name);
    return cli_expand(cli, option ? option : argument, key, err);
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *key;
    if (!cli_key(cli, &key, err))
        return false;
    cli_print(cli, "%s", key);
    cli_answer(cli, json_pack("{so}", "key", ce_json_text(key)));
    return true;
}

const struct command command_cache_key = {
    .name = "cache key",
    .usage = "KEY",
    .summary = "Print what a key template expands to",
    .examples = "cudaenv cache key 'magma-{os}-{cuda}-{hash:src/**,CMakeLists.txt}'",
    .options = CACHE_OPTIONS(&key_option),
    .most_arguments = 1,
    .run = run,
};
