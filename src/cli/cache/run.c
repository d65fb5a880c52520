#include "common.h"

#include "cudaenv/base/lock.h"

/* A hit needs no turn. Otherwise whoever had the turn before us may have saved the key meanwhile.
 */
static bool restore_or_take_turn(struct invocation *cli, const struct ce_restore_request *request,
                                 struct ce_lock *turn, struct ce_restore_result *restored,
                                 struct ce_error *err)
{
    struct ce_restore_request exact = *request;
    struct ce_cache *cache;
    exact.prefixes.count = 0;
    if (!cli_restore(cli, &exact, restored, err))
        return false;
    if (restored->exact || cli->ignored_error)
        return true;
    if (!cli_cache(cli, &cache, err) || !ce_cache_lock_key(cache, request->key, turn, err))
        return cli_ignores_error(cli, err);
    return cli_restore(cli, request, restored, err);
}

static bool build(struct invocation *cli, const struct ce_save_request *request,
                  struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    if (!cli_find_program(cli, &environment, err) ||
        !ce_os_run(&(struct ce_process){.arguments = &cli->program, .stdout_to_stderr = cli->json},
                   &cli->status, err))
        return false;
    json_object_set_new(cli->result, "status", json_integer(cli->status));
    if (cli->status)
        ce_log(&cli->context, CE_STATUS, "Not saving %s: the command ended with status %d",
               request->key, cli->status);
    return cli->status || cli_save(cli, request, err);
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_restore_request restoring;
    struct ce_save_request saving;
    struct ce_restore_result restored;
    struct ce_lock turn = {0};
    const char *key;
    bool ok = cli_key(cli, &key, err) && cli_save_request(cli, key, &saving, err) &&
              cli_restore_request(cli, key, &restoring, err) &&
              restore_or_take_turn(cli, &restoring, &turn, &restored, err) &&
              cli_publish_outcome(cli, key, &restored, err) &&
              (restored.exact || build(cli, &saving, err));
    if (ok && restored.exact && restored.inputs_changed)
        ce_log(&cli->context, CE_NOTICE,
               "the key matched, so nothing was built, although inputs have changed; {hash:GLOB} "
               "in the key would follow them");
    ce_lock_release(&turn);
    return ok;
}

const struct command command_cache_run = {
    .name = "cache run",
    .usage = "--key KEY --path PATTERN... -- COMMAND...",
    .summary = "Restore; unless the hit was exact, run a command and save when it succeeds",
    .examples = "cudaenv cache run --key 'magma-{cuda}-{hash:src/**}' --path build -- ./build.sh",
    .options =
        CACHE_OPTIONS(&key_option, &path_option, &restore_key_option, &inputs_option, &clean_option,
                      &level_option, &outside_links_option, &ignore_errors_option),
    .takes_program = true,
    .run = run,
};
