/* The commands that check a toolkit and its machine. */
#include "common.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/cache/restore.h"
#include "cudaenv/core/text.h"
#include "cudaenv/doctor/cluster.h"
#include "cudaenv/doctor/compile_cache.h"
#include "cudaenv/doctor/doctor.h"
#include "cudaenv/toolkit/install/maintenance.h"

#include <stdio.h>

#define MOST_SHOWN 20

const struct option require_gpu_option = {
    .name = "require-gpu", NULL, "fail when there is no GPU to run the kernels on"};

const char *report_summary(struct ce_arena *arena, const struct ce_report *report)
{
    struct ce_strings names = {0};
    size_t built = 0;
    CE_EACH (gpu, &report->gpus)
        CE_PUSH(arena, &names, ce_format(arena, "%s (sm_%u)", gpu->name, gpu->sm));
    CE_EACH (result, report)
        built += result->built;
    const char *where = names.count
                            ? ce_format(arena, "on %s%s", ce_join(arena, &names, ", "),
                                        report->compat ? ", with the compat libraries" : "")
                            : ce_format(arena, "(%zu compiled and linked; none ran, since %s)",
                                        built, report->gpus.absence);
    return ce_format(arena, "%zu passed, %zu failed, %zu skipped %s",
                     report->totals[CE_CHECK_PASSED], report->totals[CE_CHECK_FAILED],
                     report->totals[CE_CHECK_SKIPPED], where);
}

static void print_report(struct invocation *cli, const struct ce_report *report)
{
    const struct ce_host_compiler *compiler = &report->compiler;
    cli_print(cli, "CUDA %s with %s", ce_version_show(report->release).text,
              compiler->path ? ce_format(cli->arena, "%s (%s)", compiler->path, compiler->name)
                             : "no host compiler");
    CE_EACH (result, report) {
        const char *gpu = result->gpu < 0 ? "" : ce_format(cli->arena, "GPU %d  ", result->gpu);
        const char *detail = result->reason
                                 ? result->reason
                                 : ce_format(cli->arena, "%.1f ms", result->run_seconds * 1000);
        cli_print(cli, "  %-8s %-21s %s%s", ce_outcome_name(result->outcome), result->check, gpu,
                  detail);
        if (result->outcome == CE_CHECK_SKIPPED && result->hint)
            cli_print(cli, "%32s %s", "hint:", result->hint);
    }
    cli_print(cli, "%s", report_summary(cli->arena, report));
}

static bool write_if_asked(const struct invocation *cli, const char *option, const char *text,
                           struct ce_error *err)
{
    const char *path = cli_value(cli, option);
    return !path ||
           (ce_make_parents(path, err) && ce_os_output(path, false, text, strlen(text), err));
}

static bool run_selftest(struct invocation *cli, struct ce_error *err)
{
    struct ce_selftest_options options = {cli_has(cli, "quick"), cli_has(cli, "require-gpu"),
                                          cli_value(cli, "kernels")};
    struct ce_toolkit toolkit;
    struct ce_report report;
    if (!cli_toolkit(cli, &toolkit, err))
        return false;
    cli_status(cli, "Building the test kernels");
    if (!ce_selftest(&cli->context, &toolkit, &options, &report, err))
        return false;
    print_report(cli, &report);
    cli_answer(cli, "o", ce_report_json(&report));
    return write_if_asked(cli, "junit", ce_report_junit(cli->arena, &report), err) &&
           write_if_asked(cli, "bench-json", ce_report_benchmark(cli->arena, &report), err) &&
           ce_report_check(&report, &options, err);
}

const struct command command_selftest = {
    .name = "selftest",
    .usage = "[VERSION]",
    .summary = "Build kernels, run them on each GPU, and compare with the CPU",
    .examples = "cudaenv selftest --require-gpu\ncudaenv selftest 12.2 --junit report.xml "
                "--bench-json times.json",
    .options = OPTIONS(OPTION("quick", .help = "only the checks that install runs"),
                       &require_gpu_option, OPTION("junit", "FILE", "write a JUnit report"),
                       OPTION("bench-json", "FILE", "write the times for github-action-benchmark"),
                       OPTION("kernels", "DIR",
                              "use the files in DIR in place of the built-in ones of those names")),
    .arguments = {0, 1},
    .run = run_selftest,
};

/* Looks up a key and a prefix, which takes what a restore does. */
static struct ce_finding check_remote(struct invocation *cli)
{
    struct ce_restore_request request = {.key = "cudaenv-doctor",
                                         .prefixes = ce_words(cli->arena, "cudaenv-doctor-", ""),
                                         .lookup_only = true};
    struct ce_restore_result restored;
    struct ce_error err;
    if (!cli_remote(cli) || cli->context.offline)
        return (struct ce_finding){
            "cache", CE_HEALTH_SKIPPED,
            cli_remote(cli) ? "--offline forbids asking the remote" : "no remote is set", NULL};
    if (cli_open_cache(cli, &err) && ce_cache_restore(cli->cache, &request, &restored, &err))
        return (struct ce_finding){"cache", CE_HEALTH_OK,
                                   "the remote can be read; writing was not tried", NULL};
    return (struct ce_finding){
        "cache", CE_HEALTH_FAILED,
        ce_replace(cli->arena, err.message, "cannot restore cudaenv-doctor: ", ""),
        *err.hint ? ce_copy(cli->arena, err.hint)
                  : "'cudaenv cache list --verbose' shows the requests"};
}

/* A site's own module, or its packages, may have put a toolkit on PATH. */
static void suggest_adopting(struct ce_arena *arena, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(arena);
    const char *nvcc = ce_nvcc_on_path(arena, &environment);
    const char *root = nvcc ? ce_path_parent(arena, ce_path_parent(arena, nvcc)) : NULL;
    if (root && ce_type_of(ce_path_join(arena, root, ".cudaenv")) == CE_ABSENT)
        ce_error_set_hint(err, "%s; or for the nvcc on PATH, run 'cudaenv adopt %s'",
                          ce_copy(arena, err->hint), root);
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
        ce_examine_cluster(&cli->context, &toolkit, findings);
    } else if (err->kind == CE_USAGE) {
        return false;
    } else {
        struct ce_gpus gpus = ce_gpus_probe(arena);
        if (err->kind == CE_NOT_FOUND)
            suggest_adopting(arena, err);
        CE_PUSH(arena, findings,
                (struct ce_finding){"toolkit", CE_HEALTH_FAILED, ce_copy(arena, err->message),
                                    ce_copy(arena, err->hint)});
        ce_examine_machine(arena, &gpus, findings);
    }
    CE_PUSH(arena, findings, check_remote(cli));
    ce_examine_compile_cache(&cli->context, cli_remote(cli), findings);
    ce_examine_budget(&cli->context, findings);
    return true;
}

static bool run_doctor(struct invocation *cli, struct ce_error *err)
{
    static const char *const words[] = {[CE_HEALTH_OK] = "ok",
                                        [CE_HEALTH_SKIPPED] = "skipped",
                                        [CE_HEALTH_WARNING] = "warning",
                                        [CE_HEALTH_FAILED] = "problem"};
    struct ce_findings findings = {0};
    size_t problems = 0;
    if (cli_has(cli, "driver")) {
        struct ce_gpus gpus = ce_gpus_probe(cli->arena);
        ce_examine_machine(cli->arena, &gpus, &findings);
        cli_answer(cli, "o", ce_gpus_json(&gpus));
    } else if (!examine(cli, &findings, err)) {
        return false;
    }
    json_t *listed = json_array();
    CE_EACH (finding, &findings) {
        problems += finding->health == CE_HEALTH_FAILED;
        cli_print(cli, "%-8s %-14s %s", words[finding->health], finding->check, finding->message);
        if (finding->hint)
            cli_print(cli, "%23s %s", "hint:", finding->hint);
        append_json(listed, "{ss ss so so}", "check", finding->check, "status",
                    words[finding->health], "message", ce_json_text(finding->message), "cure",
                    ce_json_text(finding->hint));
    }
    cli_answer(cli, "{so}", "findings", listed);
    return !problems || ce_fail(err, CE_FAILED, "%zu of the checks found a problem", problems);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[VERSION]",
    .summary = "Find what is wrong with the driver, compilers, paths or cache",
    .shown = SHOWN_FIRST,
    .examples = "cudaenv doctor",
    .options = OPTIONS(OPTION("driver", .help = "check only the driver, and list the GPUs"),
                       &remote_option),
    .arguments = {0, 1},
    .run = run_doctor,
};

static json_t *show_damage(struct invocation *cli, const struct ce_damages *verdict)
{
    json_t *damaged = json_array();
    CE_EACH (damage, verdict) {
        if (json_array_size(damaged) < MOST_SHOWN)
            cli_print(cli, "%s: %s", damage->problem, damage->path);
        append_json(damaged, "{so ss}", "path", ce_json_text(damage->path), "problem",
                    damage->problem);
    }
    if (verdict->count > MOST_SHOWN)
        cli_print(cli, "and %zu more", verdict->count - MOST_SHOWN);
    return damaged;
}

/* An old layout is no damage, so failing to renew it is no error. */
static void renew_layout(struct invocation *cli, struct ce_toolkit *toolkit)
{
    struct ce_error problem;
    if (!toolkit->old_layout || ce_toolkit_is_shared(&cli->context, toolkit))
        return;
    if (!cli_has(cli, "repair"))
        cli_status(cli, "An earlier cudaenv installed it; --repair brings its layout up to date");
    else if (ce_repair(&cli->context, toolkit, &problem))
        cli_status(cli, "Brought its layout up to date");
    else
        cli_notice(cli, "cannot bring its layout up to date: %s", problem.message);
}

static bool run_verify(struct invocation *cli, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    struct ce_damages verdict;
    if (!cli_toolkit(cli, &toolkit, err) || !ce_verify(&cli->context, &toolkit, &verdict, err))
        return false;
    struct ce_version_text release = ce_version_show(toolkit.contents.release);
    json_t *damaged = show_damage(cli, &verdict);
    size_t repaired = verdict.count;
    fflush(stdout);
    bool repairing = verdict.count && cli_has(cli, "repair");
    bool ok = !repairing ||
              (ce_repair(&cli->context, &toolkit, err) &&
               ce_verify(&cli->context, &toolkit, &verdict, err)) ||
              ce_wrap(err, "cannot repair CUDA %s", release.text);
    bool whole = ok && !verdict.count;
    cli_answer(cli, "{ss sI so sb}", "version", release.text, "files",
               (json_int_t)verdict.files_checked, "damaged", damaged, "repaired",
               repairing && whole);
    if (whole)
        cli_print(cli, "CUDA %s is whole: %s%s", release.text,
                  ce_plural(cli->arena, verdict.files_checked, "file", "files"),
                  repairing ? ce_format(cli->arena, ", %zu of them repaired", repaired) : "");
    if (whole)
        renew_layout(cli, &toolkit);
    if (whole || !ok)
        return whole;
    ce_error_set(err, CE_INTEGRITY, "CUDA %s is damaged", release.text);
    return ce_hint(err, "run 'cudaenv verify %s --repair'", release.text);
}

const struct command command_verify = {
    .name = "verify",
    .usage = "[VERSION]",
    .summary = "Check every file of a toolkit against its SHA-256",
    .examples = "cudaenv verify 12.2 --repair",
    .options =
        OPTIONS(OPTION("repair", .help = "put back what is missing or changed"), &platform_option),
    .arguments = {0, 1},
    .run = run_verify,
};
