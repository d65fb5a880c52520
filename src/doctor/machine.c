#include "checks.h"

#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/selftest/compat.h"
#include "cudaenv/toolkit/catalog.h"
#include "cudaenv/toolkit/environment.h"
#include "cudaenv/toolkit/generated.h"
#include "cudaenv/toolkit/glibc.h"
#include "cudaenv/toolkit/gpu_targets.h"
#include "cudaenv/toolkit/managed_gcc.h"

static void check_driver(const struct ce_examination *exam, const struct ce_gpus *gpus, bool compat)
{
    struct ce_arena *arena = exam->arena;
    const struct ce_toolkit *toolkit = exam->toolkit;
    struct ce_version release = toolkit->contents.release,
                      minor = {{release.part[0], release.part[1]}, 2};
    const char *supported = ce_copy(arena, ce_version_show(gpus->driver).text);
    const char *oldest = ce_catalog_driver(arena, release, toolkit->contents.platform);
    const char *unusable = ce_compat_is_installed(arena, toolkit)
                               ? "; the compat libraries do not work with it and these GPUs"
                               : "";
    if (!gpus->driver.count)
        ce_add_finding(exam, "driver", CE_HEALTH_SKIPPED, gpus->absence, NULL);
    else if (gpus->driver.part[0] < release.part[0])
        ce_add_finding(exam, "driver", CE_HEALTH_FAILED,
                       ce_format(arena, "it supports CUDA %s, and cannot run programs of %s%s",
                                 supported, exam->release, unusable),
                       ce_format(arena, "run 'cudaenv install %s', or update the driver%s%s%s",
                                 supported, oldest ? " to at least " : "", oldest ? oldest : "",
                                 ce_compat_hint(arena, toolkit)));
    else if (ce_version_compare(gpus->driver, minor) < 0)
        ce_add_finding(
            exam, "driver", CE_HEALTH_WARNING,
            ce_format(arena,
                      "it supports CUDA %s: it runs the machine code of %s, but not its PTX%s",
                      supported, exam->release, unusable),
            ce_format(arena,
                      "build with the flags of 'cudaenv arch --native', or update the driver%s",
                      ce_compat_hint(arena, toolkit)));
    else
        ce_add_finding(exam, "driver", CE_HEALTH_OK,
                       ce_format(arena, "it supports CUDA %s%s", supported,
                                 compat ? " through the compat libraries" : ""),
                       NULL);
}

/* PTX runs on any later GPU, so one that is too new for the toolkit still works. */
static void check_gpu(const struct ce_examination *exam, const struct ce_gpu *gpu)
{
    struct ce_arena *arena = exam->arena;
    const struct ce_release_contents *contents = &exam->toolkit->contents;
    struct ce_targets chosen = {0},
                      all = ce_targets_of(arena, contents->release, contents->platform);
    struct ce_error err;
    if (ce_targets_add(arena, contents->release, ce_format(arena, "sm_%u", gpu->sm), &chosen,
                       &err)) {
        ce_add_finding(exam, "gpu", CE_HEALTH_OK, ce_format(arena, "%s, sm_%u", gpu->name, gpu->sm),
                       NULL);
        return;
    }
    bool too_new = all.count && gpu->sm > all.items[0].sm;
    const char *hint = ce_after(err.hint, "run ")
                           ? ce_copy_bytes(arena, err.hint, strcspn(err.hint, ","))
                           : "run 'cudaenv install latest'";
    ce_add_finding(exam, "gpu", too_new ? CE_HEALTH_WARNING : CE_HEALTH_FAILED,
                   ce_format(arena, "%s: %s", gpu->name, err.message), hint);
}

void ce_check_driver_and_gpus(const struct ce_examination *exam)
{
    struct ce_gpus gpus;
    bool compat = ce_compat_applies(exam->arena, exam->toolkit, &gpus);
    if (!compat)
        gpus = ce_gpus_probe(exam->arena);
    check_driver(exam, &gpus, compat);
    CE_EACH (gpu, &gpus)
        check_gpu(exam, gpu);
    if (!gpus.count)
        ce_add_finding(exam, "gpu", CE_HEALTH_SKIPPED, gpus.absence, NULL);
}

static void check_libc(const struct ce_examination *exam, const struct ce_host_compiler *compiler)
{
    struct ce_arena *arena = exam->arena;
    const char *glibc = ce_os_glibc_version();
    const char *managed = ce_managed_gcc_path(exam->context, exam->toolkit);
    const char *problem = ce_glibc_problem(arena, exam->toolkit);
    bool needs_2_27 =
        ce_version_compare(exam->toolkit->contents.release, (struct ce_version){{12, 8}, 2}) >= 0;
    if (!glibc)
        ce_add_finding(exam, "c-library", CE_HEALTH_SKIPPED, "this system has no glibc", NULL);
    else if (problem && !(managed && compiler->path && ce_equal(managed, compiler->path)))
        ce_add_finding(exam, "c-library", CE_HEALTH_FAILED, problem,
                       ce_format(arena, "run 'cudaenv install %s --host-compiler %s'",
                                 exam->release,
                                 compiler->is_default ? "install" : CE_FORCE_INSTALL));
    else if (needs_2_27 && ce_glibc_minor() < 27)
        ce_add_finding(exam, "c-library", CE_HEALTH_FAILED,
                       ce_format(arena, "the libraries of CUDA %s need glibc 2.27, not %s",
                                 exam->release, glibc),
                       "run 'cudaenv install 12.6'");
    else
        ce_add_finding(exam, "c-library", CE_HEALTH_OK,
                       ce_format(arena, "glibc %s%s", glibc,
                                 problem ? ", and the host compiler has older headers" : ""),
                       NULL);
}

/* Activation hands the compiler on in variables. Returns the first one that would now give a build
 * another compiler, because it was changed since or the toolkit is not active. */
static const char *variable_that_differs(const struct ce_examination *exam,
                                         const struct ce_activation *activation)
{
    static const char *const names[] = {"CUDAHOSTCXX", "NVCC_CCBIN", CE_NVCC_PATH_VARIABLE};
    for (size_t i = 0; i < CE_COUNT(names); i++) {
        const char *now = ce_variables_get(exam->environment, names[i]);
        const char *wanted = ce_variables_get(&activation->environment, names[i]);
        if (!ce_equal(now ? now : "", wanted ? wanted : ""))
            return names[i];
    }
    return NULL;
}

void ce_check_host_compiler(const struct ce_examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *target = ce_activated_value(arena, exam->environment, CE_TARGET_VARIABLE);
    struct ce_activation_options options = {0};
    struct ce_activation activation;
    struct ce_error err;
    if ((target && !ce_platform_find(target, &options.target, &err)) ||
        !ce_activate(exam->context, exam->toolkit, &options, exam->environment, &activation,
                     &err)) {
        ce_add_finding(exam, "host-compiler", CE_HEALTH_FAILED, ce_copy(arena, err.message),
                       ce_copy(arena, err.hint));
        return;
    }
    const struct ce_host_compiler *compiler = &activation.compiler;
    const char *variable = variable_that_differs(exam, &activation);
    const char *value = variable ? ce_variables_get(exam->environment, variable) : NULL;
    if (compiler->problem)
        ce_add_finding(exam, "host-compiler", CE_HEALTH_FAILED, compiler->problem, compiler->hint);
    else if (variable)
        ce_add_finding(exam, "host-compiler", CE_HEALTH_WARNING,
                       ce_format(arena, "the toolkit is to use %s (%s), but %s is %s",
                                 compiler->path, compiler->name, variable,
                                 value ? value : "not set"),
                       ce_hint_to_activate(exam));
    else
        ce_add_finding(exam, "host-compiler", CE_HEALTH_OK,
                       ce_format(arena, "%s (%s)", compiler->path, compiler->name), NULL);
    check_libc(exam, compiler);
}
