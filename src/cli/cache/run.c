#include "outcome.h"

#include "cli/compile.h"
#include "cudaenv/base/files.h"
#include "cudaenv/cache/build.h"

/* A hit needs no turn. After a miss, whoever had the turn before us may have saved the key. */
static bool restore_or_take_turn(const struct cache_job *job,
                                 const struct ce_restore_request *request, const char *stored_key,
                                 struct ce_lock *turn, struct ce_restore_result *restored,
                                 struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_restore_request first = *request;
    struct ce_cache *cache;
    first.only_if_exact = true;
    if (!cli_restore(job, &first, restored, err))
        return false;
    if (restored->exact || cli->ignored_error || job->uncacheable)
        return true;
    if (!cli_cache(cli, &cache, err) || !ce_cache_lock_key(cache, stored_key, turn, err))
        return cli_ignores_error(cli, err);
    return cli_restore(job, request, restored, err);
}

/* Leaves `watch` NULL where the cache has failed and the user lets that pass. */
static bool start_watching(struct invocation *cli, const struct ce_save_request *request,
                           struct ce_build **watch, struct ce_error *err)
{
    struct ce_cache *cache;
    if (cli_cache(cli, &cache, err) && ce_build_begin(cache, request, watch, err))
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
    struct ce_process process = {.arguments = &cli->program,
                                 .environment = &environment,
                                 .stdout_to_stderr = cli->json,
                                 .transparent = true};
    if (!cli_job_environment(job, &environment, err) ||
        !cli_enable_compile_cache(cli, &environment, err) ||
        !cli_find_program(cli, &environment, err) || !start_watching(cli, request, &watch, err))
        return false;
    bool ran = ce_os_run(&process, &cli->status, err);
    struct ce_error failure;
    bool watched = watch && ce_build_end(watch, request, &untrue, &failure);
    if (!ran)
        return false;
    json_object_set_new(cli->result, "status", json_integer(cli->status));
    if (cli->status) {
        ce_log(&cli->context, CE_STATUS, "Not saving %s: the command ended with status %d",
               job->key.text, cli->status);
        return true;
    }
    if (watch && !watched) {
        *err = failure;
        if (!cli_ignores_error(cli, err))
            return false;
    }
    if (watched && !untrue)
        return cli_save(job, request, err);
    cli_skip_save(job, watched ? untrue : cli->ignored_error);
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct cache_job job;
    struct ce_restore_request restoring;
    struct ce_save_request saving;
    struct ce_restore_result restored;
    struct ce_lock turn = {0};
    bool ok = cli_job(cli, &job, err) && cli_needs_paths(&job, err) &&
              cli_save_request(&job, &saving, err) && cli_restore_request(&job, &restoring, err) &&
              restore_or_take_turn(&job, &restoring, saving.key, &turn, &restored, err) &&
              cli_publish_outcome(&job, &restored, err);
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
    .summary = "Restore; unless that was a hit, run a command and save when it succeeds",
    .examples = "cudaenv cache run --key 'magma-{cuda}-{cc}-{hash:build.sh,CMakeLists.txt,src/**}' "
                "--path build -- ./build.sh",
    .options =
        CACHE_OPTIONS(&key_option, PATH_OPTIONS, &restore_key_option, &clean_option, &level_option,
                      &compile_cache_option, &outside_links_option, &ignore_errors_option),
    .takes_program = true,
    .run = run,
};
