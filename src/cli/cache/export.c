#include "job.h"

#include "cudaenv/cache/archive.h"

#include <inttypes.h>

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *stored, *path = cli_value(cli, "output");
    struct ce_entry_info entry;
    struct ce_cache *cache;
    struct ce_restore_request request;
    struct cache_job job;
    if (!path)
        return ce_fail(err, CE_USAGE, "cache export needs -o FILE");
    if (!cli_job(cli, &job, err) || !cli_restore_request(&job, &request, err) ||
        !cli_cache(cli, &cache, err) || !ce_cache_find_variant(cache, &request, &stored, err) ||
        !ce_cache_export(cache, stored, path, &entry, err))
        return false;
    const char *key = job.key.text;
    ce_log(&cli->context, CE_STATUS, "Exported %s to %s: %" PRIu64 " files", key, path,
           entry.files);
    cli_answer(cli, json_pack("{so so sI}", "key", ce_json_text(key), "file", ce_json_text(path),
                              "files", (json_int_t)entry.files));
    return true;
}

const struct command command_cache_export = {
    .name = "cache export",
    .usage = "--key KEY -o FILE",
    .summary = "Write an entry as an archive",
    .examples = "cudaenv cache export --key 'magma-{cuda}' -o magma_cuda128_release.7z",
    .options = CACHE_OPTIONS(&key_option,
                             OPTION("output", "FILE", "a .tar.zst, .tar.gz, .zip or .7z", 'o')),
    .most_arguments = 1,
    .run = run,
};
