#include "outcome.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_save_request request;
    struct cache_job job;
    return cli_job(cli, &job, err) && cli_needs_paths(&job, err) &&
           cli_save_request(&job, &request, err) && cli_save(&job, &request, err);
}

const struct command command_cache_save = {
    .name = "cache save",
    .usage = "--key KEY --path PATTERN...",
    .summary = "Keep files under a key",
    .examples = "cudaenv cache save --key 'llvm-{cc}-{hash:build.sh}-{git:llvm}' --path build "
                "--path '!build/**/*.tmp'",
    .options = CACHE_OPTIONS(&key_option, PATH_OPTIONS, &replace_option, &level_option,
                             &outside_links_option, &ignore_errors_option),
    .run = run,
};
