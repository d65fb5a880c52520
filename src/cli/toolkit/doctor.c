#include "cli/cache/common.h"
#include "common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/doctor/doctor.h"

/* Looks up a key and a prefix, which takes what a restore does. */
static struct ce_finding check_remote(struct invocation *cli)
{
    struct ce_restore_request request = {.key = "cudaenv-doctor",
                                         .prefixes = ce_words(cli->arena, "cudaenv-doctor-", ""),
                                         .lookup_only = true};
    struct ce_restore_result restored;
    struct ce_cache *cache;
    struct ce_error err;
    if (!cli_remote(cli) || cli->context.offline)
        return (struct ce_finding){
            "cache", CE_HEALTH_SKIPPED,
            cli_remote(cli) ? "--offline forbids asking the remote" : "no remote is set", NULL};
    if (cli_cache(cli, &cache, &err) && ce_cache_restore(cache, &request, &restored, &err))
        return (struct ce_finding){"cache", CE_HEALTH_OK,
                                   "the remote can be read; writing was not tried", NULL};
    return (struct ce_finding){
        "cache", CE_HEALTH_FAILED,
        ce_replace(cli->arena, err.message, "cannot restore cudaenv-doctor: ", ""),
        *err.hint ? ce_copy(cli->arena, err.hint)
                  : "'cudaenv cache list --verbose' shows the requests"};
}

static bool examine(struct invocation *cli, struct ce_findings *findings, struct ce_error *err)
{
    struct ce_arena *arena = cli->arena;
    struct ce_toolkit toolkit;
    if (cli_toolkit(cli, &toolkit, err) && ce_toolkit_is_there(arena, &toolkit, err)) {
        const char *name = ce_format(arena, "CUDA %s in %s",
                                     ce_version_show(toolkit.contents.release).text, toolkit.root);
        CE_PUSH(arena, findings, (struct ce_finding){"toolkit", CE_HEALTH_OK, name, NULL});
        if (!ce_examine(&cli->context, &toolkit, findings, err))
            return false;
    } else if (err->kind == CE_USAGE) {
        return false;
    } else {
        struct ce_gpus gpus = ce_gpus_probe(arena);
        CE_PUSH(arena, findings,
                (struct ce_finding){"toolkit", CE_HEALTH_FAILED, ce_copy(arena, err->message),
                                    ce_copy(arena, err->hint)});
        ce_examine_machine(arena, &gpus, findings);
    }
    CE_PUSH(arena, findings, check_remote(cli));
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    static const char *const words[] = {[CE_HEALTH_OK] = "ok",
                                        [CE_HEALTH_SKIPPED] = "skipped",
                                        [CE_HEALTH_WARNING] = "warning",
                                        [CE_HEALTH_FAILED] = "problem"};
    struct ce_findings findings = {0};
    size_t problems = 0;
    json_t *result = NULL;
    if (cli_has(cli, "driver")) {
        struct ce_gpus gpus = ce_gpus_probe(cli->arena);
        ce_examine_machine(cli->arena, &gpus, &findings);
        result = ce_gpus_json(&gpus);
    } else if (examine(cli, &findings, err)) {
        result = json_object();
    } else {
        return false;
    }
    json_t *listed = json_array();
    CE_EACH (finding, &findings) {
        problems += finding->health == CE_HEALTH_FAILED;
        cli_print(cli, "%-8s %-14s %s", words[finding->health], finding->check, finding->message);
        if (finding->hint)
            cli_print(cli, "%23s %s", "cure:", finding->hint);
        json_array_append_new(listed, json_pack("{ss ss so so}", "check", finding->check, "status",
                                                words[finding->health], "message",
                                                ce_json_text(finding->message), "cure",
                                                ce_json_text(finding->hint)));
    }
    json_object_set_new(result, "findings", listed);
    cli_answer(cli, result);
    return !problems || ce_fail(err, CE_FAILED, "%zu of the checks found a problem", problems);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[VERSION]",
    .summary = "Check the driver, GPU, compilers, paths, files and cache, and name each cure",
    .examples = "cudaenv doctor",
    .options = OPTIONS(OPTION("driver", .help = "check only the driver, and list the GPUs"),
                       &remote_option),
    .most_arguments = 1,
    .run = run,
};
