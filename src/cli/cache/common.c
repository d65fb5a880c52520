#include "common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

const struct option key_option = {
    .name = "key",
    "KEY",
    "the entry's key, with {os} {arch} {cuda} {cc} {gpu} {env:NAME} {git:DIR} {hash:GLOB}"};
const struct option read_only_option = {.name = "read-only", NULL, "change nothing in the cache"};
const struct option remote_option = {
    .name = "remote",
    "URL",
    "s3://BUCKET/PREFIX, https://..., file://..., github or local (default: CUDAENV_CACHE_REMOTE)"};
const struct option ignore_errors_option = {
    .name = "ignore-errors", NULL, "when the cache fails, say so and go on without it"};

const char *cli_remote(const struct invocation *cli)
{
    const char *remote =
        cli_has(cli, "remote") ? cli_value(cli, "remote") : ce_os_variable("CUDAENV_CACHE_REMOTE");
    remote = ce_trim(cli->arena, remote ? remote : "");
    return *remote && !ce_equal(remote, "local") ? remote : NULL;
}

bool cli_cache(struct invocation *cli, struct ce_cache **cache, struct ce_error *err)
{
    bool ok = cli->cache || ce_cache_open(&cli->context, cli_remote(cli), cli_has(cli, "read-only"),
                                          &cli->cache, err);
    *cache = cli->cache;
    return ok;
}

bool cli_ignores_error(struct invocation *cli, const struct ce_error *err)
{
    if (!cli_has(cli, "ignore-errors") || err->kind == CE_USAGE || err->kind == CE_INTERRUPTED)
        return false;
    if (!cli->ignored_error || !ce_equal(cli->ignored_error, err->message))
        ce_log(&cli->context, CE_NOTICE, "going on without the cache: %s", err->message);
    cli->ignored_error = ce_copy(cli->arena, err->message);
    return true;
}

json_t *entry_json(const struct ce_entry_info *entry)
{
    return json_pack("{so sI sI sI sI sI so}", "key", ce_json_text(entry->key), "created",
                     (json_int_t)(entry->created / CE_SECOND), "used",
                     (json_int_t)(entry->used / CE_SECOND), "files", (json_int_t)entry->files,
                     "bytes", (json_int_t)entry->bytes, "stored", (json_int_t)entry->stored,
                     "problem", ce_json_text(entry->problem));
}

const char *show_time(struct ce_arena *arena, int64_t time)
{
    return ce_format(arena, "%.16s", ce_format_time(arena, time));
}
