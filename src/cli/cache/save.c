#include "common.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_save_request request;
    const char *key;
    return cli_key(cli, &key, err) && cli_save_request(cli, key, &request, err) &&
           cli_save(cli, &request, err);
}

const struct command command_cache_save = {
    .name = "cache save",
    .usage = "--key KEY --path PATTERN...",
    .summary = "Keep files under a key",
    .examples =
        "cudaenv cache save --key 'llvm-{git:llvm}-{cc}' --path build --path '!build/**/*.tmp'",
    .options = CACHE_OPTIONS(&key_option, &path_option, &inputs_option,
                             OPTION("replace", .help = "overwrite an entry that has this key"),
                             &level_option, &outside_links_option, &ignore_errors_option),
    .run = run,
};
