#include "outcome.h"

enum {
    EXIT_MISS = 3
};

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_restore_request request;
    struct ce_restore_result restored;
    struct cache_job job;
    if (!cli_job(cli, &job, err) || !cli_restore_request(&job, &request, err) ||
        !cli_restore(&job, &request, &restored, err) || !cli_publish_outcome(&job, &restored, err))
        return false;
    if (restored.entry.key || !cli_has(cli, "fail-on-cache-miss"))
        return true;
    if (cli->ignored_error)
        return ce_fail(err, CE_FAILED, "%s", cli->ignored_error);
    cli->status = EXIT_MISS;
    ce_error_set(err, CE_NOT_FOUND, "there is no entry %s", job.key.text);
    return ce_hint(err, "'cudaenv cache list' shows the keys");
}

const struct command command_cache_restore = {
    .name = "cache restore",
    .usage = "--key KEY",
    .summary = "Bring back the files of a key, writing only those that differ",
    .examples = "cudaenv cache restore --key 'llvm-{cc}-{hash:build.sh}-{git:llvm}' "
                "--restore-key 'llvm-{cc}-' --path build "
                "--inputs llvm",
    .options = CACHE_OPTIONS(
        &key_option, PATH_OPTIONS, &restore_key_option, &clean_option, &outside_links_option,
        &ignore_errors_option,
        OPTION("lookup-only", .help = "say whether there is an entry, and restore nothing"),
        OPTION("fail-on-cache-miss", .help = "exit with 3 when nothing matches")),
    .run = run,
};
