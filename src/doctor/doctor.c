#include "cudaenv/doctor/doctor.h"

#include "checks.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/maintenance.h"
#include "cudaenv/toolkit/nvcc_path.h"

static bool check_files(const struct ce_examination *exam, struct ce_error *err)
{
    struct ce_verdict verdict;
    struct ce_arena *arena = exam->arena;
    if (!ce_check_nvcc_can_run(arena, exam->toolkit, err))
        ce_add_finding(exam, "files", CE_HEALTH_FAILED, ce_copy(arena, err->message),
                       ce_copy(arena, err->hint));
    else if (ce_is_adopted(&exam->toolkit->contents))
        ce_add_finding(exam, "files", CE_HEALTH_SKIPPED, "an adopted toolkit has no digests", NULL);
    else if (!ce_verify(exam->context, exam->toolkit, &verdict, err))
        return false;
    else if (verdict.count)
        ce_add_finding(
            exam, "files", CE_HEALTH_FAILED,
            ce_format(arena, "%zu damaged, such as %s", verdict.count, verdict.items->path),
            ce_format(arena, "run 'cudaenv verify %s --repair'", exam->release));
    else
        ce_add_finding(exam, "files", CE_HEALTH_OK,
                       ce_format(arena, "all %zu are whole", verdict.files_checked), NULL);
    return true;
}

void ce_examine_machine(struct ce_arena *arena, const struct ce_gpus *gpus,
                        struct ce_findings *findings)
{
    struct ce_examination exam = {.arena = arena, .findings = findings};
    if (gpus->failed)
        ce_add_finding(&exam, "driver", CE_HEALTH_FAILED, gpus->absence, "nvidia-smi may say more");
    else if (gpus->driver.count)
        ce_add_finding(&exam, "driver", CE_HEALTH_OK,
                       ce_format(arena, "it supports CUDA %s", ce_version_show(gpus->driver).text),
                       NULL);
    else
        ce_add_finding(&exam, "driver", CE_HEALTH_SKIPPED, gpus->absence, NULL);
    CE_EACH (gpu, gpus)
        ce_add_finding(&exam, "gpu", CE_HEALTH_OK,
                       ce_format(arena, "%s, sm_%u", gpu->name, gpu->sm), NULL);
}

void ce_examine_compiler_paths(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                               const struct ce_strings *environment, struct ce_findings *findings)
{
    ce_check_compiler_paths(&(struct ce_examination){
        .arena = arena, .toolkit = toolkit, .environment = environment, .findings = findings});
}

bool ce_examine(const struct ce_context *context, const struct ce_toolkit *toolkit,
                struct ce_findings *findings, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    const char *release = ce_copy(arena, ce_version_show(toolkit->contents.release).text);
    struct ce_examination exam = {context, arena, toolkit, release, &environment, findings};
    ce_check_driver_and_gpus(&exam);
    if (!ce_toolkit_is_runtime(toolkit)) {
        ce_check_host_compiler(&exam);
        ce_check_programs(&exam);
        ce_check_compiler_paths(&exam);
    }
    ce_check_loader_paths(&exam);
    ce_check_wheels(&exam);
    return check_files(&exam, err);
}
