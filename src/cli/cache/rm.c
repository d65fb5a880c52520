#include "common.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_cache *cache;
    const char *key;
    if (!cli_key(cli, &key, err) || !cli_cache(cli, &cache, err) ||
        !ce_cache_remove_with_variants(cache, key, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "Removed %s. 'cudaenv cache gc' frees its space.", key);
    cli_answer(cli, json_pack("{so}", "key", ce_json_text(key)));
    return true;
}

const struct command command_cache_rm = {
    .name = "cache rm",
    .usage = "KEY",
    .summary = "Remove an entry",
    .examples = "cudaenv cache rm llvm-17",
    .options = CACHE_OPTIONS(&key_option),
    .most_arguments = 1,
    .run = run,
};
