#include "common.h"

#include "cudaenv/core/text.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *size = cli_value(cli, "max-size"), *age = cli_value(cli, "max-age");
    struct ce_gc_result swept;
    struct ce_cache *cache;
    if (!cli_cache(cli, &cache, err))
        return false;
    struct ce_cache_limits limits = {ce_cache_size_limit(cache), UINT64_MAX, NULL};
    if (size && !ce_parse_size(size, &limits.size))
        return ce_fail(err, CE_USAGE, "--max-size must be a size such as 20G or 500M, not '%s'",
                       size);
    if (age && !ce_parse_duration(age, &limits.age_seconds))
        return ce_fail(err, CE_USAGE, "--max-age must be a time such as 30d or 12h, not '%s'", age);
    if (!ce_cache_gc(cache, &limits, &swept, err))
        return false;
    cli_print(cli, "Removed %zu entries and freed %s; %zu entries take %s", swept.entries_removed,
              ce_format_size(cli->arena, swept.bytes_freed), swept.entries_kept,
              ce_format_size(cli->arena, swept.bytes_kept));
    if (ce_cache_is_remote(cache))
        ce_log(&cli->context, CE_STATUS,
               "Young packs stay for saves that may be running: an hour, or CUDAENV_CACHE_GRACE");
    cli_answer(cli, json_pack("{sI sI sI sI}", "entries_removed", (json_int_t)swept.entries_removed,
                              "entries_kept", (json_int_t)swept.entries_kept, "bytes_freed",
                              (json_int_t)swept.bytes_freed, "bytes_kept",
                              (json_int_t)swept.bytes_kept));
    return true;
}

const struct command command_cache_gc = {
    .name = "cache gc",
    .usage = "",
    .summary = "Evict the least recently used entries, and free the space that none needs",
    .examples = "cudaenv cache gc --max-size 20G --max-age 30d",
    .options = CACHE_OPTIONS(
        OPTION("max-size", "SIZE",
               "evict until the cache is this small (default: CUDAENV_CACHE_MAX_SIZE, or 20G)"),
        OPTION("max-age", "TIME", "evict what has not been used for this long")),
    .run = run,
};
