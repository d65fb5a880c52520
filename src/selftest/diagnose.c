#include "diagnose.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/catalog.h"

#include <limits.h>

/* Chooses the code to build for the GPUs that are present. */

/* This is the oldest architecture that every release from 11.0 to 13 can build for. */
#define WITHOUT_A_GPU 75

static bool ask_nvcc(struct ce_selftest_run *run, struct ce_gpu_codes *known, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    const char *command[] = {run->nvcc, "--list-gpu-code"}, *output;
    struct ce_strings arguments = {.items = command, .count = CE_COUNT(command)};
    struct ce_process process = {
        .arguments = &arguments, .environment = &run->environment, .timeout_seconds = 60};
    int status;
    bool ok = ce_run_for_text(arena, process, &output, &status, err);
    *known = ce_gpu_codes_of(arena, run->report->release, output);
    return ok || (err->kind != CE_INTERRUPTED && ce_hint(err, "run 'cudaenv verify --repair'"));
}

static struct ce_diagnosis unknown_architecture(const struct ce_selftest_run *run,
                                                const struct ce_gpu *gpu, bool too_old)
{
    struct ce_arena *arena = run->context->arena;
    struct ce_architectures all = ce_catalog_architectures(arena);
    const char *better = too_old ? "an older release" : "the latest release";
    CE_EACH (each, &all)
        if (each->sm == gpu->sm && (!too_old || each->last.count))
            better = ce_format(arena, too_old ? "CUDA %s or older" : "CUDA %s or newer",
                               ce_version_show(too_old ? each->last : each->first).text);
    return (struct ce_diagnosis){
        ce_format(arena, "CUDA %s does not know the architecture of the %s, sm_%u",
                  ce_version_show(run->report->release).text, gpu->name, gpu->sm),
        ce_format(arena, "install %s", better),
    };
}

/* Machine code runs on later GPUs of its major version, but never crosses between a Jetson and
 * other GPUs. PTX runs on all later GPUs. Returns the architecture that was chosen, or 0 for a GPU
 * that is older than all. */
static unsigned add_target(struct ce_selftest_run *run, const struct ce_gpu_codes *known,
                           const struct ce_gpu *gpu, struct ce_diagnosis *diagnosis)
{
    struct ce_arena *arena = run->context->arena;
    unsigned best = 0;
    CE_EACH (sm, known)
        if (*sm == gpu->sm || (*sm < gpu->sm && !ce_is_jetson_architecture(arena, *sm)))
            best = CE_MAX(best, *sm);
    bool native = best == gpu->sm ||
                  (best / 10 == gpu->sm / 10 && !ce_is_jetson_architecture(arena, gpu->sm));
    if (!native)
        *diagnosis = unknown_architecture(run, gpu, !best);
    if (!native && best)
        ce_log(run->context, CE_NOTICE, "%s, so the driver compiles its PTX; for native code, %s",
               diagnosis->cause, diagnosis->hint);
    if (best)
        ce_strings_add_once(arena, &run->machine_code,
                            ce_format(arena, "-gencode=arch=compute_%u,code=%s_%u", best,
                                      native ? "sm" : "compute", best));
    return best;
}

bool ce_selftest_choose_targets(struct ce_selftest_run *run, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    const struct ce_gpus *gpus = &run->report->gpus;
    struct ce_gpu_codes known = {0};
    if (!ask_nvcc(run, &known, err))
        return false;

    unsigned lowest = UINT_MAX;
    run->architectures = CE_NEW(arena, struct ce_diagnosis, gpus->count);
    for (size_t i = 0; i < gpus->count; i++) {
        unsigned chosen = add_target(run, &known, &gpus->items[i], &run->architectures[i]);
        lowest = chosen ? CE_MIN(lowest, chosen) : lowest;
    }
    if (lowest == UINT_MAX)
        lowest = add_target(run, &known, &(struct ce_gpu){"default target", WITHOUT_A_GPU},
                            &(struct ce_diagnosis){0});
    run->ptx_only = ce_format(arena, "-gencode=arch=compute_%u,code=compute_%u", lowest, lowest);
    if (gpus->count && gpus->driver.part[0] < run->report->release.part[0])
        run->driver = ce_driver_too_old(run);
    return true;
}

/* Turns the output of a failed build or run into its cause and a hint. */

static const struct {
    const char *symptom;
    struct ce_diagnosis diagnosis;
} build_failures[] = {
    {"exception specification is incompatible",
     {"this machine's C library is too new for the toolkit's math headers",
      "run 'cudaenv install --host-compiler install', or with glibc 2.41 use CUDA 13.0 or newer, "
      "and with 2.42 CUDA 13.2"}},
    {"\"_Float32\" is undefined",
     {"the host compiler's headers are too new for the toolkit",
      "install g++-12, or use CUDA 12.4 or newer"}},
    {"parameter packs not expanded",
     {"the host compiler's <functional> is too new for the toolkit",
      "install g++-10, or use CUDA 11.6 or newer"}},
    {"\"__malloc__\" does not take arguments",
     {"this machine's C library is too new for the toolkit with gcc 11",
      "install g++-10, or use CUDA 11.6 or newer"}},
    {"__Float32x4_t",
     {"this machine's C library is too new for the toolkit on Arm", "use CUDA 12.5 or newer"}},
    {"unsupported GNU version",
     {"nvcc refuses the host compiler",
      "run 'cudaenv install --host-compiler install', or install an older g++"}},
    {"unsupported clang version",
     {"nvcc refuses the host compiler",
      "install g++, or name a compiler with 'cudaenv install --host-compiler PATH'"}},
    {", not found (try using -rpath",
     {"a library of the toolkit needs another that is not installed",
      "'cudaenv selftest --verbose' names it, and 'cudaenv install --with' adds it"}},
    {"unsupported Microsoft Visual Studio version",
     {"nvcc refuses this MSVC",
      "add an older toolset in the Visual Studio Installer, or use a newer CUDA"}},
    {"Host compiler targets unsupported OS",
     {"nvcc finds no vcvarsall.bat beside this cl.exe",
      "use the cl.exe of a whole Visual Studio or of its Build Tools, where it was installed"}},
    {"STL1002",
     {"MSVC's standard library refuses this CUDA",
      "add an older toolset in the Visual Studio Installer, or use a newer CUDA"}},
    {"cc1plus", {"the host gcc has no C++ compiler", "install the g++ of the same version"}},
    {"No space left on device", {"the temporary folder is full", "free some space, or set TMPDIR"}},
};

/* Returns the first line that reports an error, or else the first line. */
static const char *first_error(struct ce_arena *arena, const char *log)
{
    struct ce_strings lines = ce_words(arena, log, "\r\n");
    CE_EACH (line, &lines)
        if (strstr(*line, "error") || strstr(*line, "fatal") || strstr(*line, "cannot"))
            return *line;
    return lines.count ? lines.items[0] : "no message";
}

struct ce_diagnosis ce_diagnose_build(const struct ce_selftest_run *run, const char *log)
{
    struct ce_arena *arena = run->context->arena;
    const struct ce_host_compiler *compiler = &run->report->compiler;
    struct ce_version_text release = ce_version_show(run->report->release);
    if (compiler->problem)
        return (struct ce_diagnosis){
            ce_format(arena, "no usable host compiler: %s", compiler->problem), compiler->hint};
    struct ce_error err;
    if (!ce_check_nvcc_can_run(arena, run->toolkit, &err))
        return (struct ce_diagnosis){ce_copy(arena, err.message), ce_copy(arena, err.hint)};
    for (size_t i = 0; i < CE_COUNT(build_failures); i++)
        if (strstr(log, build_failures[i].symptom))
            return build_failures[i].diagnosis;
    return (struct ce_diagnosis){
        ce_format(arena, "nvcc failed: %.400s", first_error(arena, log)),
        ce_format(arena,
                  "'cudaenv selftest %s --verbose' shows nvcc's output, and 'cudaenv verify %s' "
                  "looks for damaged files",
                  release.text, release.text),
    };
}

struct ce_diagnosis ce_driver_too_old(const struct ce_selftest_run *run)
{
    struct ce_arena *arena = run->context->arena;
    const struct ce_report *report = run->report;
    const char *oldest = ce_catalog_driver(arena, report->release, run->toolkit->contents.platform);
    bool major_behind = report->gpus.driver.part[0] < report->release.part[0];
    struct ce_version_text supported = ce_version_show(report->gpus.driver);
    return (struct ce_diagnosis){
        ce_format(arena, "the driver is too old for CUDA %s: it supports CUDA %s",
                  ce_version_show(report->release).text, supported.text),
        ce_format(arena, "update the NVIDIA driver%s, or run 'cudaenv install %s'%s",
                  oldest && major_behind ? ce_format(arena, " to %s or newer", oldest) : "",
                  supported.text, ce_compat_hint(arena, run->toolkit, report->gpus.driver)),
    };
}

struct ce_diagnosis ce_diagnose_run(const struct ce_selftest_run *run, const char *symptom)
{
    const char *hint =
        ce_format(run->context->arena,
                  "run 'cudaenv verify %s'; if the toolkit is whole, suspect the driver or the GPU",
                  ce_version_show(run->report->release).text);
    if (strstr(symptom, "cudaErrorInsufficientDriver") ||
        strstr(symptom, "cudaErrorUnsupportedPtxVersion") ||
        strstr(symptom, "cudaErrorCallRequiresNewerDriver"))
        return ce_driver_too_old(run);
    if (strstr(symptom, "cudaErrorCompatNotSupportedOnDevice") ||
        strstr(symptom, "cudaErrorSystemDriverMismatch"))
        hint = "the driver's libraries do not fit its kernel module; take any 'compat' folder off "
               "LD_LIBRARY_PATH, or restart the machine after a driver update";
    else if (strstr(symptom, "cudaErrorMemoryAllocation") ||
             strstr(symptom, "cudaErrorDevicesUnavailable"))
        hint =
            "the GPU is busy or full; see nvidia-smi, or choose another with CUDA_VISIBLE_DEVICES";
    else if (strstr(symptom, "Permission denied"))
        hint = "set TMPDIR to a folder from which programs may run";
    return (struct ce_diagnosis){symptom, hint};
}
