/* Builds and runs the programs of selftest-kernels/. */
#include "cudaenv/selftest/selftest.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/activation.h"
#include "diagnose.h"

#include <stdlib.h>

struct program {
    const char *name;      /* The source is this name with ".cu". */
    const char *checks;    /* The program must report each of these CHECKs on each GPU. */
    const char *arguments; /* nvcc also gets these flags and sources. */
    /* nvcc gets one of these too, by the toolkit's major version and platform. */
    const char *before_13, *since_13, *msvc_since_13;
    const char *component; /* The program is skipped unless this component is installed. */
    bool ptx_only;         /* The program gets no machine code, so the driver must compile it. */
};

/* To add a kernel to the selftest, write selftest-kernels/NAME.cu with a CHECK from harness.cuh,
 * and add its row here. The first program is the quick set. */
static const struct program programs[] = {
    {.name = "quick",
     .checks = "single_precision double_precision shared_memory warp_shuffles atomics"},
    /* From CUDA 13 on, CCCL needs C++17, and refuses MSVC's traditional preprocessor. */
    {.name = "cccl",
     .checks = "thrust cub",
     .since_13 = "-std=c++17",
     .msvc_since_13 = "-std=c++17 -Xcompiler=/Zc:preprocessor"},
    {.name = "tensor_cores", .checks = "tensor_cores"},
    {.name = "separate",
     .checks = "separate_compilation",
     .arguments = "-rdc=true separate_callee.cu"},
    {.name = "ptx_jit", .checks = "ptx_jit", .ptx_only = true},
    {.name = "nvrtc",
     .checks = "nvrtc",
     .arguments = "-lnvrtc",
     .before_13 = "-lcuda",
     .component = "nvrtc"},
    {.name = "cublas", .checks = "cublas", .arguments = "-lcublas", .component = "cublas"},
    {.name = "cufft", .checks = "cufft", .arguments = "-lcufft", .component = "cufft"},
    {.name = "curand", .checks = "curand", .arguments = "-lcurand", .component = "curand"},
    {.name = "cusparse", .checks = "cusparse", .arguments = "-lcusparse", .component = "cusparse"},
    {.name = "cusolver", .checks = "cusolver", .arguments = "-lcusolver", .component = "cusolver"},
};

#define BUILD_TIMEOUT 900
#define RUN_TIMEOUT 300

struct step {
    bool ok;
    const char *log;
    double seconds;
};

struct builds {
    struct ce_selftest_run *run;
    struct step *steps; /* Each program has one, whose log is NULL when it was not built. */
};

static bool write_kernel(struct ce_selftest_run *run, const char *name, const char *text,
                         const char *overrides, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    const char *replacement = overrides ? ce_path_join(arena, overrides, name) : NULL;
    if (replacement && ce_type_of(replacement) != CE_ABSENT &&
        !ce_read_text(arena, replacement, CE_MIB, &text, err))
        return false;
    return ce_write_new_file(ce_path_join(arena, run->folder, name), text, strlen(text), err);
}

static bool write_kernels(struct ce_selftest_run *run, const char *overrides, struct ce_error *err)
{
    if (overrides && ce_type_of(overrides) != CE_FOLDER)
        return ce_fail(err, CE_USAGE, "%s is not a folder", overrides);
    for (const struct ce_embedded_file *file = ce_embedded_files; file->path; file++) {
        const char *name = ce_after(file->path, "selftest-kernels/");
        if (name && !write_kernel(run, name, (const char *)file->text, overrides, err))
            return false;
    }
    return true;
}

/* A program that cannot start or does not end is a failed step; only an interrupt is an error. */
static bool run_step(const struct ce_selftest_run *run, const struct ce_strings *arguments,
                     unsigned timeout, struct step *step, struct ce_error *err)
{
    struct ce_buf output = {0};
    int status = 0;
    int64_t start = ce_os_ticks();
    bool ran = ce_os_run(&(struct ce_process){.arguments = arguments,
                                              .environment = &run->environment,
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
    *step = (struct step){ran && status == 0, ce_buf_finish(&output, run->context->arena),
                          (double)(ce_os_ticks() - start) / CE_SECOND};
    ce_log(run->context, CE_DETAIL, "%s\n%s", ce_join(run->context->arena, arguments, " "),
           step->log);
    return ran || err->kind != CE_INTERRUPTED;
}

static const char *executable_of(const struct ce_selftest_run *run, const struct program *program)
{
    return ce_format(run->context->arena, "%s/%s%s", run->folder, program->name,
                     run->toolkit->contents.platform->windows ? ".exe" : "");
}

/* Says why the toolkit cannot build the program, or returns NULL when it can. */
static const char *reason_not_to_build(const struct ce_selftest_run *run,
                                       const struct program *program)
{
    struct ce_arena *arena = run->context->arena;
    const struct ce_toolkit *toolkit = run->toolkit;
    struct ce_strings components = ce_archives_components(arena, &toolkit->contents.archives);
    if (!program->component)
        return NULL;
    if (!ce_strings_has(&components, program->component))
        return ce_format(arena, "%s is not installed", program->component);
    const char *import_library =
        ce_format(arena, "%s/lib/x64/%s.lib", toolkit->root, program->component);
    if (toolkit->contents.platform->windows && ce_type_of(import_library) == CE_ABSENT)
        return ce_format(arena, "%s has no import library to link with", program->component);
    return NULL;
}

static const char *flags_for(const struct ce_toolkit *toolkit, const struct program *program)
{
    const char *flags =
        toolkit->contents.release.part[0] < 13 ? program->before_13 : program->since_13;
    if (toolkit->contents.platform->windows && toolkit->contents.release.part[0] >= 13 &&
        program->msvc_since_13)
        flags = program->msvc_since_13;
    return flags ? flags : "";
}

static bool build(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct builds *builds = user;
    const struct ce_selftest_run *run = builds->run;
    const struct program *program = &programs[index];
    struct ce_arena *arena = run->context->arena;
    if (reason_not_to_build(run, program))
        return true;
    struct ce_strings arguments = {0};
    struct ce_strings more = ce_words(arena,
                                      ce_format(arena, "%s.cu %s %s", program->name,
                                                program->arguments ? program->arguments : "",
                                                flags_for(run->toolkit, program)),
                                      " ");
    CE_PUSH(arena, &arguments, run->nvcc);
    CE_PUSH(arena, &arguments, "-o");
    CE_PUSH(arena, &arguments, executable_of(run, program));
    if (program->ptx_only)
        CE_PUSH(arena, &arguments, run->ptx_only);
    else
        CE_EACH (flag, &run->machine_code)
            CE_PUSH(arena, &arguments, *flag);
    CE_EACH (word, &more)
        CE_PUSH(arena, &arguments, **word == '-' ? *word : ce_path_join(arena, run->folder, *word));
    struct step *step = &builds->steps[index];
    bool ok = run_step(run, &arguments, BUILD_TIMEOUT, step, err);
    /* The linker only warns of a library that one of ours needs, but the program could not start.
     */
    if (ok && strstr(step->log, ", not found (try using -rpath"))
        step->ok = false;
    return ok;
}

static void fail_with(struct ce_result *result, struct ce_diagnosis diagnosis, const char *log)
{
    result->outcome = CE_CHECK_FAILED;
    result->reason = diagnosis.cause;
    result->hint = diagnosis.hint;
    result->log = log;
}

/* Finds the program's line for this check and GPU. A missing line is a failure. */
static void read_result(const struct ce_selftest_run *run, const struct step *step,
                        struct ce_result *result)
{
    struct ce_arena *arena = run->context->arena;
    struct ce_strings lines = ce_words(arena, step->log, "\r\n");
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
            result->outcome = ce_after(status, "passed ") ? CE_CHECK_PASSED : CE_CHECK_SKIPPED;
            result->reason = *symptom ? symptom : NULL;
            return;
        }
    }
    struct ce_diagnosis architecture = run->architectures[result->gpu];
    fail_with(result,
              run->driver.cause    ? run->driver
              : architecture.cause ? architecture
                                   : ce_diagnose_run(run, symptom),
              step->log);
}

/* Gives the result a reason when a program that was built cannot run here. */
static void skip_unless_it_can_run(const struct ce_selftest_run *run, const struct program *program,
                                   struct ce_result *result)
{
    struct ce_arena *arena = run->context->arena;
    const struct ce_report *report = run->report;
    struct ce_version minor = ce_version_minor(report->release);
    if (!report->gpus.count) {
        result->reason = ce_format(arena, "compiled and linked, not run: %s", report->gpus.absence);
    } else if (program->ptx_only && !run->driver.cause &&
               ce_version_compare(report->gpus.driver, minor) < 0) {
        result->reason = ce_format(
            arena,
            "compiled and linked, not run: a driver for CUDA %s cannot compile the PTX of %s",
            ce_version_show(report->gpus.driver).text, ce_version_show(minor).text);
        result->hint = ce_driver_too_old(run).hint;
    }
}

static bool run_program(struct ce_selftest_run *run, const struct program *program,
                        const struct step *built, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    struct ce_result common = {.gpu = -1,
                               .outcome = CE_CHECK_SKIPPED,
                               .built = built->ok,
                               .build_seconds = built->seconds};
    if (!built->log)
        common.reason = reason_not_to_build(run, program);
    else if (!built->ok)
        fail_with(&common, ce_diagnose_build(run, built->log), built->log);
    else
        skip_unless_it_can_run(run, program, &common);

    struct ce_strings arguments = {0}, checks = ce_words(arena, program->checks, " ");
    struct step step = {.log = ""};
    CE_PUSH(arena, &arguments, executable_of(run, program));
    if (!common.reason && !run_step(run, &arguments, RUN_TIMEOUT, &step, err))
        return false;
    CE_EACH (check, &checks) {
        for (size_t gpu = 0; gpu < (common.reason ? 1 : run->report->gpus.count); gpu++) {
            struct ce_result result = common;
            result.check = *check;
            if (!common.reason) {
                result.gpu = (int)gpu;
                read_result(run, &step, &result);
            }
            CE_PUSH(arena, run->report, result);
            run->report->totals[result.outcome]++;
        }
    }
    return true;
}

static bool prepare(struct ce_selftest_run *run, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    struct ce_strings ours = ce_os_environment(arena);
    struct ce_activation activation;
    struct ce_report *report = run->report;
    const char *temporary, *folder;
    if (ce_toolkit_is_runtime(run->toolkit)) {
        ce_error_set(err, CE_FAILED, "this toolkit has no compiler to test");
        return ce_hint(err, "run 'cudaenv install %s --profile compiler'",
                       ce_version_show(report->release).text);
    }
    /* On Linux, a part of the path could be run as a command, so nvcc is not even tried. */
    if (!run->toolkit->contents.platform->windows &&
        !ce_check_nvcc_can_run(arena, run->toolkit, err))
        return false;
    report->compat = ce_compat_applies(arena, run->toolkit, &report->gpus);
    if (!report->compat)
        report->gpus = ce_gpus_probe(arena);
    struct ce_activation_options options = {.compat = report->compat};
    if (!ce_activate(run->context, run->toolkit, &options, &ours, &activation, err) ||

        !ce_absolute_path(arena, ce_os_temporary_folder(), &temporary, err) ||
        !ce_os_make_unique_folder(arena, ce_path_join(arena, temporary, "cudaenv-selftest-"),
                                  &folder, err))
        return false;
    run->folder = folder;
    run->environment = activation.environment;
    /* A cached result would pass the JIT check without a JIT. */
    ce_variables_set(arena, &run->environment, "CUDA_CACHE_DISABLE", "1");
    ce_variables_set(arena, &run->environment, CE_STEPS_VARIABLE, NULL);
    ce_variables_set(arena, &run->environment, "LC_ALL", "C");
    ce_variables_set(arena, &run->environment,
                     run->toolkit->contents.platform->windows ? "TEMP" : "TMPDIR",
                     ce_os_native_path(arena, folder));
    run->nvcc = ce_variables_get(&run->environment, "CUDACXX");
    report->compiler = activation.compiler;
    return true;
}

bool ce_selftest(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_selftest_options *options, struct ce_report *report,
                 struct ce_error *err)
{
    struct ce_selftest_run run = {.context = context, .toolkit = toolkit, .report = report};
    size_t count = options->quick ? 1 : CE_COUNT(programs);
    struct builds builds = {&run, CE_NEW(context->arena, struct step, count)};
    *report = (struct ce_report){.release = toolkit->contents.release};
    bool ok = prepare(&run, err) && write_kernels(&run, options->kernels, err) &&
              ce_selftest_choose_targets(&run, err) &&
              ce_parallel(context->jobs, count, build, &builds, err);
    /* The programs run one at a time, because a GPU in exclusive mode takes no second process, and
     * because their times are reported. */
    for (size_t i = 0; ok && i < count; i++)
        ok = run_program(&run, &programs[i], &builds.steps[i], err);
    ce_remove_tree_quietly(run.folder);
    return ok;
}

bool ce_report_check(const struct ce_report *report, const struct ce_selftest_options *options,
                     struct ce_error *err)
{
    CE_EACH (result, report) {
        if (result->outcome == CE_CHECK_FAILED) {
            ce_error_set(err, CE_FAILED, "the selftest failed at %s: %s", result->check,
                         result->reason);
            return ce_hint(err, "%s", result->hint);
        }
    }
    if (!options->require_gpu || report->gpus.count)
        return true;
    ce_error_set(err, CE_FAILED, "a GPU is required, but %s", report->gpus.absence);
    return ce_hint(err, "check nvidia-smi and CUDA_VISIBLE_DEVICES, or leave out --require-gpu");
}
