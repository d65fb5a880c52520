#include "common.h"

#include "cudaenv/base/github_step.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <stdio.h>

const struct option key_option = {
    .name = "key",
    "KEY",
    "the entry's key, with {os} {arch} {cuda} {cc} {gpu} {env:NAME} {git:DIR} {hash:GLOB}"};
const struct option path_option = {
    .name = "path", "PATTERN", "files to cache, with ~, *, ** and ! to exclude (repeatable)"};
const struct option inputs_option = {
    .name = "inputs", "DIR", "sources whose times should follow their content (repeatable)"};
const struct option outside_links_option = {
    .name = "allow-outside-links", NULL, "accept symbolic links that point outside the paths"};
const struct option restore_key_option = {
    .name = "restore-key", "PREFIX", "on a miss, take the newest key that starts so (repeatable)"};
const struct option clean_option = {
    .name = "clean", NULL, "remove what the entry lacks, within its paths"};
const struct option level_option = {
    .name = "level", "N", "zstd's level, from 1 to 19 (default: 2)"};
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
    ce_log(&cli->context, CE_NOTICE, "going on without the cache: %s", err->message);
    cli->ignored_error = ce_copy(cli->arena, err->message);
    return true;
}

static bool read_paths(const struct invocation *cli, struct ce_cache_paths *where, bool required,
                       struct ce_error *err)
{
    *where = (struct ce_cache_paths){.paths = cli_values(cli, "path"),
                                     .inputs = cli_values(cli, "inputs"),
                                     .outside_links = cli_has(cli, "allow-outside-links")};
    CE_EACH (text, &where->paths)
        *text = ce_os_plain_path(cli->arena, *text);
    CE_EACH (text, &where->inputs)
        *text = ce_os_plain_path(cli->arena, *text);
    return where->paths.count || !required ||
           ce_fail(err, CE_USAGE, "%s needs --path", cli->command->name);
}

bool cli_save_request(const struct invocation *cli, const char *key,
                      struct ce_save_request *request, struct ce_error *err)
{
    const char *text = cli_value(cli, "level");
    uint64_t level = 0;
    if (text && (!ce_parse_u64(text, &level) || level < 1 || level > 19))
        return ce_fail(err, CE_USAGE, "--level must be a number from 1 to 19, not '%s'", text);
    *request = (struct ce_save_request){
        .key = key, .replace = cli_has(cli, "replace"), .level = (int)level};
    return read_paths(cli, &request->where, true, err);
}

static double seconds_since(int64_t start)
{
    return (double)(ce_os_ticks() - start) / CE_SECOND;
}

static void add_to_answer(struct invocation *cli, json_t *members)
{
    if (!cli->result)
        cli->result = json_object();
    json_object_update_new(cli->result, members);
    json_object_set_new(cli->result, "ignored_error", ce_json_text(cli->ignored_error));
}

bool cli_save(struct invocation *cli, const struct ce_save_request *request, struct ce_error *err)
{
    struct ce_arena *arena = cli->arena;
    struct ce_save_result saved = {0};
    struct ce_cache *cache;
    int64_t start = ce_os_ticks();
    bool skipped = cli_has(cli, "read-only");
    bool failed =
        !skipped && !(cli_cache(cli, &cache, err) && ce_cache_save(cache, request, &saved, err));
    if (failed && !cli_ignores_error(cli, err))
        return false;
    if (failed)
        saved = (struct ce_save_result){0};
    else if (skipped)
        ce_log(&cli->context, CE_STATUS, "Not saving %s, because of --read-only", request->key);
    else if (!saved.saved)
        ce_log(&cli->context, CE_STATUS, "%s is already in the cache; --replace would overwrite it",
               request->key);
    else
        ce_log(&cli->context, CE_STATUS, "Saved %s: %" PRIu64 " files, %s, %s new, %.2f s",
               request->key, saved.entry.files, ce_format_size(arena, saved.entry.bytes),
               ce_format_size(arena, saved.bytes_added), seconds_since(start));
    add_to_answer(cli, json_pack("{so sb sI sI sI sI}", "key", ce_json_text(request->key), "saved",
                                 saved.saved, "files", (json_int_t)saved.entry.files, "bytes",
                                 (json_int_t)saved.entry.bytes, "bytes_read",
                                 (json_int_t)saved.bytes_read, "bytes_new",
                                 (json_int_t)saved.bytes_added));
    return true;
}

bool cli_restore_request(struct invocation *cli, const char *key,
                         struct ce_restore_request *request, struct ce_error *err)
{
    struct ce_strings values = cli_values(cli, "restore-key");
    struct ce_strings lines = ce_words(cli->arena, ce_join(cli->arena, &values, "\n"), "\r\n");
    *request = (struct ce_restore_request){
        .key = key, .lookup_only = cli_has(cli, "lookup-only"), .clean = cli_has(cli, "clean")};
    CE_EACH (line, &lines) {
        const char *prefix = ce_trim(cli->arena, *line);
        if (*prefix && !cli_expand(cli, prefix, &prefix, err))
            return false;
        if (*prefix)
            CE_PUSH(cli->arena, &request->prefixes, prefix);
    }
    return read_paths(cli, &request->where, false, err);
}

bool cli_restore(struct invocation *cli, const struct ce_restore_request *request,
                 struct ce_restore_result *restored, struct ce_error *err)
{
    struct ce_arena *arena = cli->arena;
    const struct ce_entry_info *entry = &restored->entry;
    struct ce_cache *cache;
    int64_t start = ce_os_ticks();
    if (!cli_cache(cli, &cache, err) || !ce_cache_restore(cache, request, restored, err)) {
        *restored = (struct ce_restore_result){0};
        return cli_ignores_error(cli, err);
    }
    if (!entry->key || request->lookup_only)
        return true;
    const char *removed =
        request->clean ? ce_format(arena, ", %" PRIu64 " removed", restored->removed) : "";
    const char *inputs =
        request->where.inputs.count
            ? ce_format(arena, ", %" PRIu64 " inputs changed", restored->inputs_changed)
            : "";
    ce_log(&cli->context, CE_STATUS, "Restored %s: %" PRIu64 " files, %s, %s new%s%s, %.2f s",
           entry->key, entry->files, ce_format_size(arena, entry->bytes),
           ce_format_size(arena, restored->bytes_written), removed, inputs, seconds_since(start));
    return true;
}

bool cli_publish_outcome(struct invocation *cli, const char *key,
                         const struct ce_restore_result *restored, struct ce_error *err)
{
    const char *hit = restored->exact ? "true" : "false",
               *matched = restored->entry.key ? restored->entry.key : "";
    if (!restored->entry.key && !cli->ignored_error)
        ce_log(&cli->context, CE_STATUS, "No entry for %s", key);
    cli_print(cli, "cache-hit=%s\ncache-matched-key=%s", hit, matched);
    fflush(stdout);
    add_to_answer(
        cli,
        json_pack("{so sb so sI sI sI sI sI sI}", "key", ce_json_text(key), "cache_hit",
                  restored->exact, "matched_key", ce_json_text(restored->entry.key), "files",
                  (json_int_t)restored->entry.files, "bytes", (json_int_t)restored->entry.bytes,
                  "files_written", (json_int_t)restored->files_written, "bytes_written",
                  (json_int_t)restored->bytes_written, "removed", (json_int_t)restored->removed,
                  "inputs_changed", (json_int_t)restored->inputs_changed));
    struct ce_buf outputs = {0};
    ce_github_assign(&outputs, "cache-hit", hit);
    ce_github_assign(&outputs, "cache-matched-key", matched);
    bool ok = !ce_os_variable("GITHUB_OUTPUT") || ce_github_append("GITHUB_OUTPUT", &outputs, err);
    ce_buf_free(&outputs);
    return ok;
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
