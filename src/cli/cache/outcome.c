#include "outcome.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <stdio.h>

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

/* "cache run" has given "seconds" to its restore already. */
static void answer_save(const struct cache_job *job, const struct ce_save_result *saved,
                        int64_t start)
{
    struct invocation *cli = job->cli;
    add_to_answer(
        cli, json_pack("{so sb sI sI sI sI sf}", "key", ce_json_text(job->key.text), "saved",
                       saved->saved, "files", (json_int_t)saved->entry.files, "bytes",
                       (json_int_t)saved->entry.bytes, "bytes_read", (json_int_t)saved->bytes_read,
                       "bytes_new", (json_int_t)saved->bytes_added,
                       cli->program.count ? "save_seconds" : "seconds", seconds_since(start)));
    json_object_set_new(cli->result, "not_saved", ce_json_text(saved->declined));
}

void cli_report_save(const struct cache_job *job, const struct ce_save_result *saved, int64_t start)
{
    struct invocation *cli = job->cli;
    if (saved->saved)
        ce_log(&cli->context, CE_STATUS, "Saved %s: %" PRIu64 " files, %s, %s new, %.2f s",
               job->key.text, saved->entry.files, ce_format_size(cli->arena, saved->entry.bytes),
               ce_format_size(cli->arena, saved->bytes_added), seconds_since(start));
    else if (saved->declined)
        ce_log(&cli->context, CE_STATUS, "Not saving %s: %s", job->key.text, saved->declined);
    else
        ce_log(&cli->context, CE_STATUS, "%s is already in the cache; --replace would overwrite it",
               job->key.text);
    answer_save(job, saved, start);
}

void cli_skip_save(const struct cache_job *job, const char *why)
{
    cli_report_save(job, &(struct ce_save_result){.declined = why}, ce_os_ticks());
}

bool cli_save(const struct cache_job *job, const struct ce_save_request *request,
              struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_save_result saved;
    struct ce_cache *cache;
    int64_t start = ce_os_ticks();
    if (job->unsavable) {
        cli_skip_save(job, job->unsavable);
        return true;
    }
    if (cli_has(cli, "read-only")) {
        ce_log(&cli->context, CE_STATUS, "Not saving %s, because of --read-only", job->key.text);
    } else if (cli_cache(cli, &cache, err) && ce_cache_save(cache, request, &saved, err)) {
        cli_report_save(job, &saved, start);
        return true;
    } else if (!cli_ignores_error(cli, err)) {
        return false;
    }
    answer_save(job, &(struct ce_save_result){0}, start);
    return true;
}

bool cli_restore(const struct cache_job *job, const struct ce_restore_request *request,
                 struct ce_restore_result *restored, struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_arena *arena = cli->arena;
    const struct ce_entry_info *entry = &restored->entry;
    struct ce_cache *cache;
    int64_t start = ce_os_ticks();
    bool ok = job->uncacheable ||
              (cli_cache(cli, &cache, err) && ce_cache_restore(cache, request, restored, err));
    if (!ok || job->uncacheable)
        *restored = (struct ce_restore_result){0};
    if (!ok && !cli_ignores_error(cli, err))
        return false;
    add_to_answer(cli, json_pack("{sf}", "seconds", seconds_since(start)));
    if (!entry->key || request->lookup_only)
        return true;
    const char *removed = request->clean || restored->removed
                              ? ce_format(arena, ", %" PRIu64 " removed", restored->removed)
                              : "";
    const char *inputs =
        request->where.inputs.count
            ? ce_format(arena, ", %" PRIu64 " inputs changed", restored->inputs_changed)
            : "";
    ce_log(&cli->context, CE_STATUS, "Restored %s: %" PRIu64 " files, %s, %s new%s%s, %.2f s",
           entry->key, entry->files, ce_format_size(arena, entry->bytes),
           ce_format_size(arena, restored->bytes_written), removed, inputs, seconds_since(start));
    return true;
}

static const char *quoted(struct ce_arena *arena, const char *text)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+/:=";
    if (*text && !text[strspn(text, plain)])
        return text;
    return ce_format(arena, "'%s'", ce_replace(arena, text, "'", "'\\''"));
}

static void point_to_explain(const struct cache_job *job)
{
    struct ce_arena *arena = job->cli->arena;
    const char *same_options = "";
    if (job->where.match_paths || cli_has(job->cli, "remote"))
        same_options =
            job->where.match_paths ? " with the same paths and remote" : " with the same --remote";
    ce_log(&job->cli->context, CE_STATUS,
           "No entry for %s; to see why, run%s: cudaenv cache explain --key %s", job->key.text,
           same_options, quoted(arena, job->template));
}

/* The reason for a miss is that of the best entry that was passed over. */
static json_t *miss_json(const struct cache_job *job, const struct ce_restore_result *restored)
{
    struct invocation *cli = job->cli;
    const char *reason = "no-entry";
    const char *why = ce_format(cli->arena, "there is no entry %s", job->key.text);
    json_t *passed_over = json_array();
    CE_EACH (each, &restored->passed_over)
        json_array_append_new(passed_over,
                              json_pack("{so ss so}", "key", ce_json_text(each->key), "reason",
                                        each->reason, "message", ce_json_text(each->message)));
    const struct ce_passed_over *first = restored->passed_over.items;
    if (restored->exact) {
        reason = why = NULL;
    } else if (job->uncacheable) {
        reason = "untrue-key";
        why = job->uncacheable;
    } else if (cli->ignored_error) {
        reason = "error";
        why = cli->ignored_error;
    } else if (first && (!restored->entry.key || ce_equal(first->key, job->key.text))) {
        reason = first->reason;
        why = first->message;
    }
    return json_pack("{so so so}", "reason", ce_json_text(reason), "why", ce_json_text(why),
                     "passed_over", passed_over);
}

bool cli_publish_outcome(const struct cache_job *job, const struct ce_restore_result *restored,
                         struct ce_error *err)
{
    struct invocation *cli = job->cli;
    const char *hit = restored->exact ? "true" : "false";
    const char *matched = restored->entry.key ? restored->entry.key : "";
    if (!restored->exact && !cli->ignored_error && !job->uncacheable)
        point_to_explain(job);
    cli_print(cli, "cache-hit=%s\ncache-matched-key=%s", hit, matched);
    fflush(stdout);
    add_to_answer(
        cli,
        json_pack("{so sb so sI sI sI sI sI sI}", "key", ce_json_text(job->key.text), "cache_hit",
                  restored->exact, "matched_key", ce_json_text(restored->entry.key), "files",
                  (json_int_t)restored->entry.files, "bytes", (json_int_t)restored->entry.bytes,
                  "files_written", (json_int_t)restored->files_written, "bytes_written",
                  (json_int_t)restored->bytes_written, "removed", (json_int_t)restored->removed,
                  "inputs_changed", (json_int_t)restored->inputs_changed));
    add_to_answer(cli, miss_json(job, restored));
    struct ce_buf outputs = {0};
    ce_github_assign(&outputs, "cache-hit", hit);
    ce_github_assign(&outputs, "cache-matched-key", matched);
    bool ok = !ce_os_variable("GITHUB_OUTPUT") || ce_github_append("GITHUB_OUTPUT", &outputs, err);
    ce_buf_free(&outputs);
    return ok;
}
