#include "outcome.h"

#include "cudaenv/cache/archive.h"
#include "cudaenv/os/os.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *path = cli_first_argument(cli);
    int64_t start = ce_os_ticks();
    struct cache_job job;
    struct ce_save_request request;
    struct ce_save_result saved;
    struct ce_cache *cache;
    /* In every other command, an argument is a key. */
    cli->arguments.count = 0;
    if (!cli_job(cli, &job, err) || !cli_save_request(&job, &request, err))
        return false;
    if (job.uncacheable)
        return ce_fail(err, CE_FAILED, "cannot import %s: %s", path, job.uncacheable);
    if (!cli_cache(cli, &cache, err) || !ce_cache_import(cache, path, &request, &saved, err))
        return false;
    cli_report_save(&job, &saved, start);
    return true;
}

const struct command command_cache_import = {
    .name = "cache import",
    .usage = "FILE --key KEY",
    .summary = "Make an entry of an archive, such as one that export wrote",
    .examples = "cudaenv cache import magma_cuda128_release.7z --key magma-12.8.1",
    .options = CACHE_OPTIONS(&key_option, &path_option, &match_paths_option, &relative_to_option,
                             &replace_option, &level_option),
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
