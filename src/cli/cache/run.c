#include "caches.h"

#include "cudaenv/lock.h"

/* A hit needs no turn. Otherwise whoever had the turn before us may have saved the key meanwhile.
 */
static bool restore_or_take_turn(struct call *call, const struct ce_restore_request *request,
                                 struct ce_lock *turn, struct ce_restored *restored,
                                 struct ce_error *err)
{
    struct ce_restore_request exact = *request;
    struct ce_cache *cache;
    exact.prefixes.count = 0;
    if (!call_restore(call, &exact, restored, err))
        return false;
    if (restored->exact || call->forgiven)
        return true;
    if (!call_cache(call, &cache, err) || !ce_cache_lock_key(cache, request->key, turn, err))
        return call_forgives(call, err);
    return call_restore(call, request, restored, err);
}

static bool build(struct call *call, const struct ce_save_request *request, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    if (!call_find_program(call, &environment, err) ||
        !ce_os_run(
            &(struct ce_process){.arguments = &call->program, .stdout_to_stderr = call->json},
            &call->status, err))
        return false;
    json_object_set_new(call->result, "status", json_integer(call->status));
    if (call->status)
        ce_say(&call->context, CE_STATUS, "Not saving %s: the command ended with status %d",
               request->key, call->status);
    return call->status || call_save(call, request, err);
}

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_restore_request restoring;
    struct ce_save_request saving;
    struct ce_restored restored;
    struct ce_lock turn = {0};
    const char *key;
    bool ok = call_key(call, &key, err) && call_save_request(call, key, &saving, err) &&
              call_restore_request(call, key, &restoring, err) &&
              restore_or_take_turn(call, &restoring, &turn, &restored, err) &&
              call_publish_outcome(call, key, &restored, err) &&
              (restored.exact || build(call, &saving, err));
    if (ok && restored.exact && restored.inputs_changed)
        ce_say(&call->context, CE_NOTICE,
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
