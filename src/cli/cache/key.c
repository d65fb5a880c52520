#include "job.h"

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
    .examples = "cudaenv cache key 'magma-{os}-{cuda}-{hash:build.sh,CMakeLists.txt,src/**}'",
    .options = CACHE_OPTIONS(&key_option, &path_option),
    .most_arguments = 1,
    .run = run,
};
