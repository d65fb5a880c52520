#include "caches.h"

enum {
    EXIT_MISS = 3
};

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_restore_request request;
    struct ce_restored restored;
    const char *key;
    if (!call_key(call, &key, err) || !call_restore_request(call, key, &request, err) ||
        !call_restore(call, &request, &restored, err) ||
        !call_publish_outcome(call, key, &restored, err))
        return false;
    if (restored.entry.key || !call_has(call, "fail-on-cache-miss"))
        return true;
    if (call->forgiven)
        return ce_fail(err, CE_FAILED, "%s", call->forgiven);
    call->status = EXIT_MISS;
    ce_error_set(err, CE_NOT_FOUND, "there is no entry %s", key);
    return ce_hint(err, "'cudaenv cache list' shows the keys");
}

const struct command command_cache_restore = {
    .name = "cache restore",
    .usage = "--key KEY",
    .summary = "Bring back the files of a key, writing only those that differ",
    .examples = "cudaenv cache restore --key 'llvm-{git:llvm}' --restore-key llvm- --path build "
                "--inputs llvm",
    .options = CACHE_OPTIONS(
        &key_option, &path_option, &restore_key_option, &inputs_option, &clean_option,
        &outside_links_option, &ignore_errors_option,
        OPTION("lookup-only", .help = "say whether there is an entry, and restore nothing"),
        OPTION("fail-on-cache-miss", .help = "exit with 3 when nothing matches")),
    .run = run,
};
