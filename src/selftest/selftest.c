/* Builds and runs the programs of selftest-kernels/. */
#include "run.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/environment.h"

#include <stdlib.h>

#define BUILD_TIMEOUT 900
#define RUN_TIMEOUT 300

struct program {
    const char *name;      /* of its .cu file */
    const char *checks;    /* each must report on each GPU */
    const char *arguments; /* more for nvcc */
    const char *component; /* that it needs */
    bool ptx_only;
};

/* The first is the quick set. */
static const struct program programs[] = {
    {.name = "quick",
     .checks = "single_precision double_precision shared_memory warp_shuffles atomics"},
    {.name = "cccl", .checks = "thrust cub"},
    {.name = "tensor_cores", .checks = "tensor_cores"},
    {.name = "separate",
     .checks = "separate_compilation",
     .arguments = "-rdc=true separate_callee.cu"},
    {.name = "ptx_jit", .checks = "ptx_jit", .ptx_only = true},
    {"nvrtc", "nvrtc", "-lnvrtc -lcuda", "nvrtc", false},
    {"cublas", "cublas", "-lcublas", "cublas", false},
    {"cufft", "cufft", "-lcufft", "cufft", false},
    {"curand", "curand", "-lcurand", "curand", false},
    {"cusparse", "cusparse", "-lcusparse", "cusparse", false},
    {"cusolver", "cusolver", "-lcusolver", "cusolver", false},
};

struct step {
    bool ok;
    const char *log;
    double seconds;
};

struct builds {
    struct ce_trial *trial;
    struct step steps[CE_COUNT(programs)]; /* without a log when the program was left out */
};

static bool write_kernel(struct ce_trial *trial, const char *name, const char *text,
                         const char *overrides, struct ce_error *err)
{
    struct ce_arena *arena = trial->context->arena;
    const char *replacement = overrides ? ce_path_join(arena, overrides, name) : NULL;
    if (replacement && ce_type_of(replacement) != CE_ABSENT &&
        !ce_read_text(arena, replacement, CE_MIB, &text, err))
        return false;
    return ce_write_new_file(ce_path_join(arena, trial->folder, name), text, strlen(text), err);
}

static bool write_kernels(struct ce_trial *trial, const char *overrides, struct ce_error *err)
{
    if (overrides && ce_type_of(overrides) != CE_FOLDER)
        return ce_fail(err, CE_USAGE, "%s is not a folder", overrides);
    for (const struct ce_embedded_file *file = ce_embedded_files; file->path; file++) {
        const char *name = ce_after(file->path, "selftest-kernels/");
        if (name && !write_kernel(trial, name, (const char *)file->text, overrides, err))
            return false;
    }
    return true;
}

/* A program that cannot start or does not end is a failed step; only an interrupt is an error. */
static bool take_step(const struct ce_trial *trial, const struct ce_strings *arguments,
                      unsigned timeout, struct step *step, struct ce_error *err)
{
    struct ce_buf output = {0};
    int status = 0;
    int64_t start = ce_os_ticks();
    bool ran = ce_os_run(&(struct ce_process){.arguments = arguments,
                                              .environment = &trial->environment,
                                              .output = &output,
                                              .timeout_seconds = timeout},
                         &status, err);
    if (!ran)
        ce_buf_format(&output, "\n%s\n", err->message);
    else if (status < 0)
        ce_buf_format(&output, "\n%s ended with the exception %X\n",
                      ce_path_name(arguments->items[0]), (unsigned)status);
    else if (status > 128)
        ce_buf_format(&output, "\n%s died of signal %d\n", ce_path_name(arguments->items[0]),
                      status - 128);
    *step = (struct step){ran && status == 0, ce_buf_finish(&output, trial->context->arena),
                          (double)(ce_os_ticks() - start) / CE_SECOND};
    ce_log(trial->context, CE_DETAIL, "%s\n%s", ce_join(trial->context->arena, arguments, " "),
           step->log);
    return ran || err->kind != CE_INTERRUPTED;
}

static const char *executable_of(const struct ce_trial *trial, const struct program *program)
{
    return ce_format(trial->context->arena, "%s/%s%s", trial->folder, program->name,
                     trial->toolkit->contents.platform->windows ? ".exe" : "");
}

static bool is_installed(const struct ce_trial *trial, const struct program *program)
{
    struct ce_strings components =
        ce_archives_components(trial->context->arena, &trial->toolkit->contents.archives);
    return !program->component || ce_strings_has(&components, program->component);
}

static bool build(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct builds *builds = user;
    const struct ce_trial *trial = builds->trial;
    const struct program *program = &programs[index];
    struct ce_arena *arena = trial->context->arena;
    if (!is_installed(trial, program))
        return true;
    struct ce_strings arguments = {0};
    struct ce_strings more = ce_words(
        arena,
        ce_format(arena, "%s.cu %s", program->name, program->arguments ? program->arguments : ""),
        " ");
    CE_PUSH(arena, &arguments, trial->nvcc);
    CE_PUSH(arena, &arguments, "-o");
    CE_PUSH(arena, &arguments, executable_of(trial, program));
    if (program->ptx_only)
        CE_PUSH(arena, &arguments, trial->ptx_only);
    else
        CE_EACH (flag, &trial->machine_code)
            CE_PUSH(arena, &arguments, *flag);
    CE_EACH (word, &more)
        CE_PUSH(arena, &arguments,
                **word == '-' ? *word : ce_path_join(arena, trial->folder, *word));
    struct step *step = &builds->steps[index];
    bool ok = take_step(trial, &arguments, BUILD_TIMEOUT, step, err);
    /* The linker only warns of a library that one of ours needs, but the program could not start.
     */
    if (ok && strstr(step->log, ", not found (try using -rpath"))
        step->ok = false;
    return ok;
}

static void fail_with(struct ce_result *result, struct ce_obstacle obstacle, const char *log)
{
    result->outcome = CE_BROKEN;
    result->reason = obstacle.cause;
    result->hint = obstacle.hint;
    result->log = log;
}

/* Finds the program's line for this check and GPU. Having none is a failure. */
static void read_result(const struct ce_trial *trial, const struct step *run,
                        struct ce_result *result)
{
    struct ce_arena *arena = trial->context->arena;
    struct ce_strings lines = ce_words(arena, run->log, "\r\n");
    const char *prefix = ce_format(arena, "result %s %d ", result->check, result->gpu);
    const char *symptom =
        lines.count ? lines.items[lines.count - 1] : "the program printed nothing";
    if (ce_after(symptom, "result "))
        symptom = "the program gave no result for this check";
    CE_EACH (line, &lines) {
        const char *status = ce_after(*line, prefix), *time = status ? strchr(status, ' ') : NULL;
        char *reason;
        if (!time)
            continue;
        result->run_seconds = strtod(time, &reason) / 1000;
        symptom = ce_trim(arena, reason);
        if (ce_after(status, "passed ") || ce_after(status, "skipped ")) {
            result->outcome = ce_after(status, "passed ") ? CE_PASSED : CE_SKIPPED;
            result->reason = *symptom ? symptom : NULL;
            return;
        }
    }
    struct ce_obstacle architecture = trial->architectures[result->gpu];
    fail_with(result,
              trial->driver.cause  ? trial->driver
              : architecture.cause ? architecture
                                   : ce_diagnose_run(trial, symptom),
              run->log);
}

/* Why a program that was built is not run, or NULL. */
static const char *reason_not_to_run(const struct ce_trial *trial, const struct program *program)
{
    const struct ce_report *report = trial->report;
    struct ce_version minor = {{report->release.part[0], report->release.part[1]}, 2};
    if (!report->gpus.count)
        return ce_format(trial->context->arena, "compiled and linked, not run: %s",
                         report->gpus.absence);
    if (program->ptx_only && !trial->driver.cause &&
        ce_version_compare(report->gpus.driver, minor) < 0)
        return ce_format(
            trial->context->arena,
            "compiled and linked, not run: a driver for CUDA %s cannot compile the PTX of %s",
            ce_version_show(report->gpus.driver).text, ce_version_show(minor).text);
    return NULL;
}

static bool run_program(struct ce_trial *trial, const struct program *program,
                        const struct step *built, struct ce_error *err)
{
    struct ce_arena *arena = trial->context->arena;
    struct ce_result common = {
        .gpu = -1, .outcome = CE_SKIPPED, .built = built->ok, .build_seconds = built->seconds};
    if (!built->log)
        common.reason = ce_format(arena, "%s is not installed", program->component);
    else if (!built->ok)
        fail_with(&common, ce_diagnose_build(trial, built->log), built->log);
    else
        common.reason = reason_not_to_run(trial, program);

    struct ce_strings arguments = {0}, checks = ce_words(arena, program->checks, " ");
    struct step run = {.log = ""};
    CE_PUSH(arena, &arguments, executable_of(trial, program));
    if (!common.reason && !take_step(trial, &arguments, RUN_TIMEOUT, &run, err))
        return false;
    CE_EACH (check, &checks) {
        for (size_t gpu = 0; gpu < (common.reason ? 1 : trial->report->gpus.count); gpu++) {
            struct ce_result result = common;
            result.check = *check;
            if (!common.reason) {
                result.gpu = (int)gpu;
                read_result(trial, &run, &result);
            }
            CE_PUSH(arena, trial->report, result);
            trial->report->totals[result.outcome]++;
        }
    }
    return true;
}

static bool prepare(struct ce_trial *trial, struct ce_error *err)
{
    struct ce_arena *arena = trial->context->arena;
    struct ce_strings ours = ce_os_environment(arena);
    struct ce_activation activation;
    const char *temporary, *folder;
    if (!ce_activate(trial->context, trial->toolkit, CE_FOLLOWING, &ours, &activation, err) ||
        !ce_check_nvcc_can_run(trial->toolkit, err) ||
        !ce_absolute_path(arena, ce_os_temporary_folder(), &temporary, err) ||
        !ce_os_make_unique_folder(arena, ce_path_join(arena, temporary, "cudaenv-selftest-"),
                                  &folder, err))
        return false;
    trial->folder = folder;
    trial->environment = activation.environment;
    /* A cached result would pass the JIT check without a JIT. */
    ce_variables_set(arena, &trial->environment, "CUDA_CACHE_DISABLE", "1");
    ce_variables_set(arena, &trial->environment, "LC_ALL", "C");
    ce_variables_set(arena, &trial->environment,
                     trial->toolkit->contents.platform->windows ? "TEMP" : "TMPDIR",
                     ce_os_native_path(arena, folder));
    trial->nvcc = ce_variables_get(&trial->environment, "CUDACXX");
    trial->report->compiler = activation.compiler;
    trial->report->gpus = ce_gpus_probe(arena);
    return true;
}

bool ce_selftest(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_selftest_options *options, struct ce_report *report,
                 struct ce_error *err)
{
    struct ce_trial trial = {.context = context, .toolkit = toolkit, .report = report};
    struct builds builds = {.trial = &trial};
    size_t count = options->quick ? 1 : CE_COUNT(programs);
    *report = (struct ce_report){.release = toolkit->contents.release};
    bool ok = prepare(&trial, err) && write_kernels(&trial, options->kernels, err) &&
              ce_trial_choose_targets(&trial, err) &&
              ce_parallel(context->jobs, count, build, &builds, err);
    /* One at a time: a GPU in exclusive mode takes no second process, and the times are reported.
     */
    for (size_t i = 0; ok && i < count; i++)
        ok = run_program(&trial, &programs[i], &builds.steps[i], err);
    ce_remove_tree_quietly(trial.folder);
    return ok;
}
