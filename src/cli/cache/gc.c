#include "common.h"

#include "cudaenv/core/text.h"

static bool read_request(const struct invocation *cli, const struct ce_cache *cache,
                         struct ce_gc_request *request, struct ce_error *err)
{
    const char *size = cli_value(cli, "max-size"), *age = cli_value(cli, "max-age");
    *request = (struct ce_gc_request){.size = ce_cache_size_limit(cache),
                                      .age_seconds = UINT64_MAX,
                                      .dry_run = cli_has(cli, "dry-run")};
    if (size && !ce_parse_size(size, &request->size))
        return ce_fail(err, CE_USAGE, "--max-size must be a size such as 20G or 500M, not '%s'",
                       size);
    if (age && !ce_parse_duration(age, &request->age_seconds))
        return ce_fail(err, CE_USAGE, "--max-age must be a time such as 30d or 12h, not '%s'", age);
    return true;
}

static void print_result(struct invocation *cli, const struct ce_gc_result *result, bool dry_run)
{
    struct ce_arena *arena = cli->arena;
    if (dry_run)
        CE_EACH (key, &result->removed)
            cli_print(cli, "Would remove %s", *key);
    cli_print(cli, "%s %zu entries and %s %s; %zu entries %s %s",
              dry_run ? "Would remove" : "Removed", result->removed.count,
              dry_run ? "free about" : "freed", ce_format_size(arena, result->bytes_freed),
              result->entries_kept, dry_run ? "would take" : "take",
              ce_format_size(arena, result->bytes_kept - result->bytes_pending));
    if (result->results_removed || result->results_kept)
        cli_print(cli, "Those sizes include the compile cache: %zu results %s, and %zu stay",
                  result->results_removed, dry_run ? "would go" : "went", result->results_kept);
    if (result->bytes_pending)
        cli_print(
            cli,
            "Another %s stays for saves and restores that may be running; a gc frees it after "
            "an hour, or CUDAENV_CACHE_GRACE",
            ce_format_size(arena, result->bytes_pending));
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_gc_request request;
    struct ce_gc_result result;
    struct ce_cache *cache;
    if (!cli_cache(cli, &cache, err) || !read_request(cli, cache, &request, err) ||
        !ce_cache_gc(cache, &request, &result, err))
        return false;
    print_result(cli, &result, request.dry_run);
    /* clang-format off */
    cli_answer(cli, json_pack("{sI sI sI sI sI sI sI sI so sb}",
        "entries_removed", (json_int_t)result.removed.count,
        "entries_kept", (json_int_t)result.entries_kept,
        "results_removed", (json_int_t)result.results_removed,
        "results_kept", (json_int_t)result.results_kept,
        "packs_repacked", (json_int_t)result.packs_repacked,
        "bytes_freed", (json_int_t)result.bytes_freed,
        "bytes_kept", (json_int_t)result.bytes_kept,
        "bytes_pending", (json_int_t)result.bytes_pending,
        "removed", ce_json_strings(&result.removed),
        "dry_run", request.dry_run));
    /* clang-format on */
    return true;
}

const struct command command_cache_gc = {
    .name = "cache gc",
    .usage = "",
    .summary = "Evict the least recently used entries, and free the space that none needs",
    .examples = "cudaenv cache gc --max-size 20G --max-age 30d",
    .options =
        CACHE_OPTIONS(OPTION("max-size", "SIZE",
                             "evict until the cache is this small (default for the local store: "
                             "CUDAENV_CACHE_MAX_SIZE, or 20G)"),
                      OPTION("max-age", "TIME", "evict what has not been used for this long"),
                      OPTION("dry-run", .help = "say what would be removed, and change nothing")),
    .run = run,
};
