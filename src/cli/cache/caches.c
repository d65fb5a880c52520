#include "caches.h"

#include "cudaenv/github.h"
#include "cudaenv/os.h"
#include "cudaenv/text.h"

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

const char *call_remote(const struct call *call)
{
    const char *remote = call_has(call, "remote") ? call_value(call, "remote")
                                                  : ce_os_variable("CUDAENV_CACHE_REMOTE");
    remote = ce_trim(call->arena, remote ? remote : "");
    return *remote && !ce_equal(remote, "local") ? remote : NULL;
}

bool call_cache(struct call *call, struct ce_cache **cache, struct ce_error *err)
{
    bool ok = call->cache || ce_cache_open(&call->context, call_remote(call),
                                           call_has(call, "read-only"), &call->cache, err);
    *cache = call->cache;
    return ok;
}

bool call_forgives(struct call *call, const struct ce_error *err)
{
    if (!call_has(call, "ignore-errors") || err->kind == CE_USAGE || err->kind == CE_INTERRUPTED)
        return false;
    ce_say(&call->context, CE_NOTICE, "going on without the cache: %s", err->message);
    call->forgiven = ce_copy(call->arena, err->message);
    return true;
}

static bool read_paths(const struct call *call, struct ce_cache_paths *where, bool required,
                       struct ce_error *err)
{
    *where = (struct ce_cache_paths){.paths = call_values(call, "path"),
                                     .inputs = call_values(call, "inputs"),
                                     .outside_links = call_has(call, "allow-outside-links")};
    CE_EACH (text, &where->paths)
        *text = ce_os_plain_path(call->arena, *text);
    CE_EACH (text, &where->inputs)
        *text = ce_os_plain_path(call->arena, *text);
    return where->paths.count || !required ||
           ce_fail(err, CE_USAGE, "%s needs --path", call->command->name);
}

bool call_save_request(const struct call *call, const char *key, struct ce_save_request *request,
                       struct ce_error *err)
{
    const char *text = call_value(call, "level");
    uint64_t level = 0;
    if (text && (!ce_parse_u64(text, &level) || level < 1 || level > 19))
        return ce_fail(err, CE_USAGE, "--level must be a number from 1 to 19, not '%s'", text);
    *request = (struct ce_save_request){
        .key = key, .replace = call_has(call, "replace"), .level = (int)level};
    return read_paths(call, &request->where, true, err);
}

static double seconds_since(int64_t start)
{
    return (double)(ce_os_ticks() - start) / CE_SECOND;
}

static void add_to_answer(struct call *call, json_t *members)
{
    if (!call->result)
        call->result = json_object();
    json_object_update_new(call->result, members);
    json_object_set_new(call->result, "ignored_error", ce_json_text(call->forgiven));
}

bool call_save(struct call *call, const struct ce_save_request *request, struct ce_error *err)
{
    struct ce_arena *arena = call->arena;
    struct ce_saved saved = {0};
    struct ce_cache *cache;
    int64_t start = ce_os_ticks();
    bool skipped = call_has(call, "read-only");
    bool failed =
        !skipped && !(call_cache(call, &cache, err) && ce_cache_save(cache, request, &saved, err));
    if (failed && !call_forgives(call, err))
        return false;
    if (failed)
        saved = (struct ce_saved){0};
    else if (skipped)
        ce_say(&call->context, CE_STATUS, "Not saving %s, because of --read-only", request->key);
    else if (!saved.saved)
        ce_say(&call->context, CE_STATUS,
               "%s is already in the cache; --replace would overwrite it", request->key);
    else
        ce_say(&call->context, CE_STATUS, "Saved %s: %" PRIu64 " files, %s, %s new, %.2f s",
               request->key, saved.entry.files, ce_format_size(arena, saved.entry.bytes),
               ce_format_size(arena, saved.bytes_added), seconds_since(start));
    add_to_answer(call, json_pack("{so sb sI sI sI sI}", "key", ce_json_text(request->key), "saved",
                                  saved.saved, "files", (json_int_t)saved.entry.files, "bytes",
                                  (json_int_t)saved.entry.bytes, "bytes_read",
                                  (json_int_t)saved.bytes_read, "bytes_new",
                                  (json_int_t)saved.bytes_added));
    return true;
}

bool call_restore_request(struct call *call, const char *key, struct ce_restore_request *request,
                          struct ce_error *err)
{
    struct ce_strings values = call_values(call, "restore-key");
    struct ce_strings lines = ce_words(call->arena, ce_join(call->arena, &values, "\n"), "\r\n");
    *request = (struct ce_restore_request){
        .key = key, .lookup_only = call_has(call, "lookup-only"), .clean = call_has(call, "clean")};
    CE_EACH (line, &lines) {
        const char *prefix = ce_trim(call->arena, *line);
        if (*prefix && !call_expand(call, prefix, &prefix, err))
            return false;
        if (*prefix)
            CE_PUSH(call->arena, &request->prefixes, prefix);
    }
    return read_paths(call, &request->where, false, err);
}

bool call_restore(struct call *call, const struct ce_restore_request *request,
                  struct ce_restored *restored, struct ce_error *err)
{
    struct ce_arena *arena = call->arena;
    const struct ce_entry_info *entry = &restored->entry;
    struct ce_cache *cache;
    int64_t start = ce_os_ticks();
    if (!call_cache(call, &cache, err) || !ce_cache_restore(cache, request, restored, err)) {
        *restored = (struct ce_restored){0};
        return call_forgives(call, err);
    }
    if (!entry->key || request->lookup_only)
        return true;
    const char *removed =
        request->clean ? ce_format(arena, ", %" PRIu64 " removed", restored->removed) : "";
    const char *inputs =
        request->where.inputs.count
            ? ce_format(arena, ", %" PRIu64 " inputs changed", restored->inputs_changed)
            : "";
    ce_say(&call->context, CE_STATUS, "Restored %s: %" PRIu64 " files, %s, %s new%s%s, %.2f s",
           entry->key, entry->files, ce_format_size(arena, entry->bytes),
           ce_format_size(arena, restored->bytes_written), removed, inputs, seconds_since(start));
    return true;
}

bool call_publish_outcome(struct call *call, const char *key, const struct ce_restored *restored,
                          struct ce_error *err)
{
    const char *hit = restored->exact ? "true" : "false",
               *matched = restored->entry.key ? restored->entry.key : "";
    if (!restored->entry.key && !call->forgiven)
        ce_say(&call->context, CE_STATUS, "No entry for %s", key);
    call_print(call, "cache-hit=%s\ncache-matched-key=%s", hit, matched);
    fflush(stdout);
    add_to_answer(
        call,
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
