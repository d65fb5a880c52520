/* The commands that save and restore entries. They tell the user, the JSON and GitHub's outputs
 * how it went. */
#include "cli/toolkit/common.h"
#include "job.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/cache/archive.h"
#include "cudaenv/cache/build.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <stdio.h>

#define EXIT_MISS 3

static double seconds_since(int64_t start)
{
    return (double)(ce_os_ticks() - start) / CE_SECOND;
}

/* "cache run" has given "seconds" to its restore already. */
static void answer_save(const struct cache_job *job, const struct ce_save_result *saved,
                        int64_t start)
{
    struct invocation *cli = job->cli;
    cli_answer(cli, "{so sb sI sI sI sI sf so so}", "key", ce_json_text(job->key.text), "saved",
               saved->saved, "files", (json_int_t)saved->entry.files, "bytes",
               (json_int_t)saved->entry.bytes, "bytes_read", (json_int_t)saved->bytes_read,
               "bytes_new", (json_int_t)saved->bytes_added,
               cli->program.count ? "save_seconds" : "seconds", seconds_since(start),
               "ignored_error", ce_json_text(cli->ignored_error), "not_saved",
               ce_json_text(saved->declined));
}

/* Reports a save that began at `start`, by ce_os_ticks. */
static void report_save(const struct cache_job *job, const struct ce_save_result *saved,
                        int64_t start)
{
    struct invocation *cli = job->cli;
    if (saved->saved)
        cli_status(cli, "Saved %s: %s, %s, %s new, %.2f s", job->key.text,
                   ce_plural(cli->arena, saved->entry.files, "file", "files"),
                   ce_format_size(cli->arena, saved->entry.bytes),
                   ce_format_size(cli->arena, saved->bytes_added), seconds_since(start));
    else if (saved->declined)
        cli_status(cli, "Not saving %s: %s", job->key.text, saved->declined);
    else
        cli_status(cli, "%s is already in the cache; --replace would overwrite it", job->key.text);
    answer_save(job, saved, start);
}

/* Reports that nothing is saved, for a reason that follows a colon. */
static void skip_save(const struct cache_job *job, const char *why)
{
    report_save(job, &(struct ce_save_result){.declined = why}, ce_os_ticks());
}

/* Here and in `restore`, an error that --ignore-errors covers is no failure. */
static bool save(const struct cache_job *job, const struct ce_save_request *request,
                 struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_save_result saved;
    int64_t start = ce_os_ticks();
    if (job->unsavable) {
        skip_save(job, job->unsavable);
        return true;
    }
    if (cli_has(cli, "read-only")) {
        cli_status(cli, "Not saving %s, because of --read-only", job->key.text);
    } else if (cli_open_cache(cli, err) && ce_cache_save(cli->cache, request, &saved, err)) {
        report_save(job, &saved, start);
        return true;
    } else if (!cli_ignores_error(cli, err)) {
        return false;
    }
    answer_save(job, &(struct ce_save_result){0}, start);
    return true;
}

static bool restore(const struct cache_job *job, const struct ce_restore_request *request,
                    struct ce_restore_result *restored, struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_arena *arena = cli->arena;
    const struct ce_entry_info *entry = &restored->entry;
    int64_t start = ce_os_ticks();
    bool ok = job->uncacheable ||
              (cli_open_cache(cli, err) && ce_cache_restore(cli->cache, request, restored, err));
    if (!ok || job->uncacheable)
        *restored = (struct ce_restore_result){0};
    if (!ok && !cli_ignores_error(cli, err))
        return false;
    cli_answer(cli, "{sf so}", "seconds", seconds_since(start), "ignored_error",
               ce_json_text(cli->ignored_error));
    if (!entry->key || request->lookup_only)
        return true;
    const char *removed = request->clean || restored->removed
                              ? ce_format(arena, ", %" PRIu64 " removed", restored->removed)
                              : "";
    const char *inputs =
        request->where.inputs.count
            ? ce_format(arena, ", %s changed",
                        ce_plural(arena, restored->inputs_changed, "input", "inputs"))
            : "";
    cli_status(cli, "Restored %s: %s, %s, %s new%s%s, %.2f s", entry->key,
               ce_plural(arena, entry->files, "file", "files"), ce_format_size(arena, entry->bytes),
               ce_format_size(arena, restored->bytes_written), removed, inputs,
               seconds_since(start));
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
    cli_status(job->cli, "No entry for %s; to see why, run%s: cudaenv cache explain --key %s",
               job->key.text, same_options, quoted(arena, job->template));
}

/* The reason for a miss is that of the best entry that was passed over. */
static void answer_miss(const struct cache_job *job, const struct ce_restore_result *restored)
{
    struct invocation *cli = job->cli;
    const char *reason = "no-entry";
    const char *why = ce_format(cli->arena, "there is no entry %s", job->key.text);
    json_t *passed_over = json_array();
    CE_EACH (each, &restored->passed_over)
        append_json(passed_over, "{so ss so}", "key", ce_json_text(each->key), "reason",
                    each->reason, "message", ce_json_text(each->message));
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
    cli_answer(cli, "{so so so so}", "reason", ce_json_text(reason), "why", ce_json_text(why),
               "passed_over", passed_over, "ignored_error", ce_json_text(cli->ignored_error));
}

/* Prints cache-hit and cache-matched-key, and appends them to $GITHUB_OUTPUT. */
static bool publish_outcome(const struct cache_job *job, const struct ce_restore_result *restored,
                            struct ce_error *err)
{
    struct invocation *cli = job->cli;
    const char *hit = restored->exact ? "true" : "false";
    const char *matched = restored->entry.key ? restored->entry.key : "";
    if (!restored->exact && !cli->ignored_error && !job->uncacheable)
        point_to_explain(job);
    cli_print(cli, "cache-hit=%s\ncache-matched-key=%s", hit, matched);
    fflush(stdout);
    cli_answer(cli, "{so sb so sI sI sI sI sI sI}", "key", ce_json_text(job->key.text), "cache_hit",
               restored->exact, "matched_key", ce_json_text(restored->entry.key), "files",
               (json_int_t)restored->entry.files, "bytes", (json_int_t)restored->entry.bytes,
               "files_written", (json_int_t)restored->files_written, "bytes_written",
               (json_int_t)restored->bytes_written, "removed", (json_int_t)restored->removed,
               "inputs_changed", (json_int_t)restored->inputs_changed);
    answer_miss(job, restored);
    struct ce_buf outputs = {0};
    ce_github_assign(&outputs, "cache-hit", hit);
    ce_github_assign(&outputs, "cache-matched-key", matched);
    bool ok = !ce_os_variable("GITHUB_OUTPUT") || ce_github_append("GITHUB_OUTPUT", &outputs, err);
    ce_buf_free(&outputs);
    return ok;
}

static bool run_save(struct invocation *cli, struct ce_error *err)
{
    struct ce_save_request request;
    struct cache_job job;
    return cli_job(cli, &job, err) && cli_needs_paths(&job, err) &&
           cli_save_request(&job, &request, err) && save(&job, &request, err);
}

const struct command command_cache_save = {
    .name = "cache save",
    .usage = "--key KEY --path PATTERN...",
    .summary = "Keep files under a key",
    .examples = "cudaenv cache save --key 'llvm-{cc}-{hash:build.sh}-{git:llvm}' --path build "
                "--path '!build/**/*.tmp'",
    .options = CACHE_OPTIONS(&key_option, PATH_OPTIONS, &replace_option, &level_option,
                             &outside_links_option, &ignore_errors_option),
    .run = run_save,
};

static bool run_import(struct invocation *cli, struct ce_error *err)
{
    const char *path = cli_first_argument(cli);
    int64_t start = ce_os_ticks();
    struct cache_job job;
    struct ce_save_request request;
    struct ce_save_result saved;
    /* In every other command, an argument is a key. */
    cli->arguments.count = 0;
    if (!cli_job(cli, &job, err) || !cli_save_request(&job, &request, err))
        return false;
    if (job.uncacheable)
        return ce_fail(err, CE_FAILED, "cannot import %s: %s", path, job.uncacheable);
    if (!cli_open_cache(cli, err) || !ce_cache_import(cli->cache, path, &request, &saved, err))
        return false;
    report_save(&job, &saved, start);
    return true;
}

const struct command command_cache_import = {
    .name = "cache import",
    .usage = "FILE --key KEY",
    .summary = "Make an entry of an archive, such as one that export wrote",
    .examples = "cudaenv cache import magma_cuda128_release.7z --key magma-12.8.1",
    .options = CACHE_OPTIONS(&key_option, &path_option, &match_paths_option, &relative_to_option,
                             &replace_option, &level_option),
    .arguments = {1, 1},
    .run = run_import,
};

static bool run_restore(struct invocation *cli, struct ce_error *err)
{
    struct ce_restore_request request;
    struct ce_restore_result restored;
    struct cache_job job;
    if (!cli_job(cli, &job, err) || !cli_restore_request(&job, &request, err) ||
        !restore(&job, &request, &restored, err) || !publish_outcome(&job, &restored, err))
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
    .summary = "Bring back a key's files, writing only those that differ",
    .examples = "cudaenv cache restore --key 'llvm-{cc}-{hash:build.sh}-{git:llvm}' "
                "--restore-key 'llvm-{cc}-' --path build "
                "--inputs llvm",
    .options = CACHE_OPTIONS(
        &key_option, PATH_OPTIONS, &restore_key_option, &clean_option, &outside_links_option,
        &ignore_errors_option,
        OPTION("lookup-only", .help = "say whether there is an entry, and restore nothing"),
        OPTION("fail-on-cache-miss", .help = "exit with 3 when nothing matches")),
    .run = run_restore,
};

/* A hit needs no turn. After a miss, whoever had the turn before us may have saved the key. */
static bool restore_or_take_turn(const struct cache_job *job,
                                 const struct ce_restore_request *request, const char *stored_key,
                                 struct ce_lock *turn, struct ce_restore_result *restored,
                                 struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_restore_request first = *request;
    first.only_if_exact = true;
    if (!restore(job, &first, restored, err))
        return false;
    if (restored->exact || cli->ignored_error || job->uncacheable)
        return true;
    if (!cli_open_cache(cli, err) || !ce_cache_lock_key(cli->cache, stored_key, turn, err))
        return cli_ignores_error(cli, err);
    return restore(job, request, restored, err);
}

/* Leaves `watch` NULL where the cache has failed and the user lets that pass. */
static bool start_watching(struct invocation *cli, const struct ce_save_request *request,
                           struct ce_build **watch, struct ce_error *err)
{
    if (cli_open_cache(cli, err) && ce_build_begin(cli->cache, request, watch, err))
        return true;
    *watch = NULL;
    return cli_ignores_error(cli, err);
}

static bool build(struct cache_job *job, struct ce_save_request *request, struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_strings environment;
    struct ce_build *watch;
    const char *untrue = NULL;
    bool left_running = false;
    struct ce_process process = {.arguments = &cli->program,
                                 .environment = &environment,
                                 .stdout_to_stderr = cli->json,
                                 .transparent = true,
                                 .left_running = &left_running};
    if (!cli_job_environment(job, &environment, err) ||
        !cli_enable_compile_cache(cli, &environment, err) ||
        !cli_find_program(cli, &environment, err) || !start_watching(cli, request, &watch, err))
        return false;
    bool ran = ce_os_run(&process, &cli->status, err);
    struct ce_error failure;
    bool watched = watch && ce_build_end(watch, request, &untrue, &failure);
    if (!ran)
        return false;
    cli_answer(cli, "{si}", "status", cli->status);
    if (cli->status) {
        cli_status(cli, "Not saving %s: the command ended with status %d", job->key.text,
                   cli->status);
        return true;
    }
    if (watch && !watched) {
        *err = failure;
        if (!cli_ignores_error(cli, err))
            return false;
    }
    if (left_running)
        untrue = "the command has left a process running, which may still be writing; wait for it, "
                 "or detach it with setsid";
    if (watched && !untrue)
        return save(job, request, err);
    skip_save(job, watched ? untrue : cli->ignored_error);
    return true;
}

static bool run_run(struct invocation *cli, struct ce_error *err)
{
    struct cache_job job;
    struct ce_restore_request restoring;
    struct ce_save_request saving;
    struct ce_restore_result restored;
    struct ce_lock turn = {0};
    bool ok = cli_job(cli, &job, err) && cli_needs_paths(&job, err) &&
              cli_save_request(&job, &saving, err) && cli_restore_request(&job, &restoring, err) &&
              restore_or_take_turn(&job, &restoring, saving.key, &turn, &restored, err) &&
              publish_outcome(&job, &restored, err);
    if (ok && !restored.exact) {
        saving.renew = restored.obstructed;
        saving.foreign_outputs = restored.foreign_outputs;
        saving.contested = restored.contested;
        ok = build(&job, &saving, err);
    }
    ce_lock_release(&turn);
    return ok;
}

const struct command command_cache_run = {
    .name = "cache run",
    .usage = "--key KEY --path PATTERN... -- COMMAND...",
    .summary = "Restore a build's outputs, or run the build and save them",
    .shown = SHOWN_FIRST,
    .examples = "cudaenv cache run --key 'magma-{cuda}-{cc}-{hash:build.sh,CMakeLists.txt,src/**}' "
                "--path build -- ./build.sh",
    .options =
        CACHE_OPTIONS(&key_option, PATH_OPTIONS, &restore_key_option, &clean_option, &level_option,
                      &compile_cache_option, &outside_links_option, &ignore_errors_option),
    .program = NEEDS_PROGRAM,
    .run = run_run,
};
