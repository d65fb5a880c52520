#include "cudaenv/doctor/doctor.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/catalog.h"
#include "cudaenv/toolkit/environment.h"
#include "cudaenv/toolkit/glibc.h"
#include "cudaenv/toolkit/gpu_targets.h"
#include "cudaenv/toolkit/maintenance.h"
#include "cudaenv/toolkit/managed_gcc.h"

struct visit {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    const char *release;
    struct ce_strings environment;
    struct ce_gpus gpus;
};

#define FINDING(...) ((struct ce_finding){.health = __VA_ARGS__})

static struct ce_finding check_driver(const struct visit *visit)
{
    struct ce_arena *arena = visit->arena;
    struct ce_version driver = visit->gpus.driver, release = visit->toolkit->contents.release,
                      minor = {{release.part[0], release.part[1]}, 2};
    const char *supported = ce_copy(arena, ce_version_show(driver).text),
               *oldest = ce_catalog_driver(arena, release, visit->toolkit->contents.platform);
    if (!driver.count)
        return FINDING(CE_HEALTH_SKIPPED, visit->gpus.absence, NULL);
    if (driver.part[0] < release.part[0])
        return FINDING(CE_HEALTH_FAILED,
                       ce_format(arena, "it supports CUDA %s, and cannot run programs of %s",
                                 supported, visit->release),
                       ce_format(arena, "run 'cudaenv install %s', or update the driver%s%s",
                                 supported, oldest ? " to at least " : "", oldest ? oldest : ""));
    if (ce_version_compare(driver, minor) < 0)
        return FINDING(
            CE_HEALTH_WARNING,
            ce_format(arena, "it supports CUDA %s: it runs the machine code of %s, but not its PTX",
                      supported, visit->release),
            "build with the flags of 'cudaenv arch --native', or update the driver");
    return FINDING(CE_HEALTH_OK, ce_format(arena, "it supports CUDA %s", supported), NULL);
}

/* PTX runs on any later GPU, so one that is too new still works. */
static struct ce_finding check_gpu(const struct visit *visit, const struct ce_gpu *gpu)
{
    struct ce_version release = visit->toolkit->contents.release;
    struct ce_targets chosen = {0}, all = ce_targets_of(visit->arena, release);
    struct ce_error err;
    if (ce_targets_add(visit->arena, release, ce_format(visit->arena, "sm_%u", gpu->sm), &chosen,
                       &err))
        return FINDING(CE_HEALTH_OK, ce_format(visit->arena, "%s, sm_%u", gpu->name, gpu->sm),
                       NULL);
    bool too_new = all.count && gpu->sm > all.items[0].sm;
    const char *hint = ce_after(err.hint, "run ")
                           ? ce_copy_bytes(visit->arena, err.hint, strcspn(err.hint, ","))
                           : "run 'cudaenv install latest'";
    return FINDING(too_new ? CE_HEALTH_WARNING : CE_HEALTH_FAILED,
                   ce_format(visit->arena, "%s: %s", gpu->name, err.message), hint);
}

static struct ce_finding check_compiler(const struct visit *visit,
                                        const struct ce_host_compiler *compiler)
{
    if (compiler->problem)
        return FINDING(CE_HEALTH_FAILED, compiler->problem, compiler->hint);
    return FINDING(CE_HEALTH_OK, ce_format(visit->arena, "%s (%s)", compiler->path, compiler->name),
                   NULL);
}

static struct ce_finding check_libc(const struct visit *visit,
                                    const struct ce_host_compiler *compiler)
{
    struct ce_arena *arena = visit->arena;
    const char *glibc = ce_os_glibc_version(),
               *own = ce_managed_gcc_path(visit->context, visit->toolkit);
    const char *problem = ce_glibc_problem(arena, visit->toolkit);
    if (!glibc)
        return FINDING(CE_HEALTH_SKIPPED, "this system has no glibc", NULL);
    if (problem && !(own && compiler->path && ce_equal(own, compiler->path)))
        return FINDING(
            CE_HEALTH_FAILED, problem,
            ce_format(arena, "run 'cudaenv install %s --host-compiler install'", visit->release));
    if (ce_glibc_minor() < 27 &&
        ce_version_compare(visit->toolkit->contents.release, (struct ce_version){{12, 8}, 2}) >= 0)
        return FINDING(CE_HEALTH_FAILED,
                       ce_format(arena, "the libraries of CUDA %s need glibc 2.27, not %s",
                                 visit->release, glibc),
                       "run 'cudaenv install 12.6'");
    return FINDING(CE_HEALTH_OK,
                   ce_format(arena, "glibc %s%s", glibc,
                             problem ? ", and the host compiler has older headers" : ""),
                   NULL);
}

static bool is_ours(const struct visit *visit, const char *path)
{
    return ce_path_inside(ce_resolve_path(visit->arena, path),
                          ce_resolve_path(visit->arena, visit->toolkit->root));
}

static const char *activation(const struct visit *visit)
{
    return ce_format(visit->arena,
                     visit->toolkit->contents.platform->windows
                         ? "run: cudaenv env %s | Invoke-Expression"
                         : "run: eval \"$(cudaenv env %s)\"",
                     visit->release);
}

static struct ce_finding check_path(const struct visit *visit)
{
    const char *nvcc = ce_find_program(visit->arena, &visit->environment, "nvcc");
    if (!nvcc)
        return FINDING(CE_HEALTH_WARNING, "there is no nvcc on it", activation(visit));
    if (!is_ours(visit, nvcc))
        return FINDING(CE_HEALTH_WARNING,
                       ce_format(visit->arena, "%s comes before this toolkit's nvcc", nvcc),
                       activation(visit));
    return FINDING(CE_HEALTH_OK, ce_format(visit->arena, "nvcc is %s", nvcc), NULL);
}

/* The first of the folder's files that is one of CUDA's libraries. */
static const char *library_in(struct ce_arena *arena, const char *folder)
{
    struct ce_strings names = {0};
    struct ce_error ignored;
    ce_list_folder(arena, folder, &names, &ignored);
    CE_EACH (name, &names)
        if (ce_after(*name, "libcudart.so") || ce_after(*name, "libcublas.so") ||
            ce_after(*name, "cudart64_") || ce_after(*name, "cublas64_"))
            return *name;
    return NULL;
}

static struct ce_finding check_libraries(const struct visit *visit)
{
    struct ce_arena *arena = visit->arena;
    const char *name = visit->toolkit->contents.platform->windows ? "PATH" : "LD_LIBRARY_PATH",
               *value = ce_variables_get(&visit->environment, name);
    struct ce_strings folders =
        ce_words(arena, value ? value : "", ce_copy_bytes(arena, &ce_os_list_separator, 1));
    CE_EACH (folder, &folders)
        if (ce_equal(ce_path_name(ce_path_clean(arena, *folder)), "stubs"))
            return FINDING(CE_HEALTH_FAILED, ce_format(arena, "%s hides the real driver", *folder),
                           ce_format(arena,
                                     "run: export %s=\"$(printf %%s \"$%s\" | tr : '\\n' | grep -v "
                                     "'/stubs/*$' | paste -sd:)\"",
                                     name, name));
    CE_EACH (folder, &folders) {
        const char *library = library_in(arena, *folder);
        if (is_ours(visit, *folder))
            break;
        if (library &&
            !(visit->toolkit->math_root && ce_path_inside(*folder, visit->toolkit->math_root)))
            return FINDING(
                CE_HEALTH_WARNING,
                ce_format(arena, "%s in %s comes before this toolkit's", library, *folder),
                activation(visit));
    }
    return FINDING(CE_HEALTH_OK, ce_format(arena, "no other CUDA comes first on %s", name), NULL);
}

static bool check_files(const struct visit *visit, struct ce_finding *finding, struct ce_error *err)
{
    struct ce_verdict verdict;
    struct ce_arena *arena = visit->arena;
    if (!ce_check_nvcc_can_run(visit->toolkit, err))
        *finding =
            FINDING(CE_HEALTH_FAILED, ce_copy(arena, err->message), ce_copy(arena, err->hint));
    else if (ce_is_adopted(&visit->toolkit->contents))
        *finding = FINDING(CE_HEALTH_SKIPPED, "an adopted toolkit has no digests", NULL);
    else if (!ce_verify(visit->context, visit->toolkit, &verdict, err))
        return false;
    else if (verdict.count)
        *finding =
            FINDING(CE_HEALTH_FAILED,
                    ce_format(arena, "%zu damaged, such as %s", verdict.count, verdict.items->path),
                    ce_format(arena, "run 'cudaenv verify %s --repair'", visit->release));
    else
        *finding = FINDING(CE_HEALTH_OK,
                           ce_format(arena, "all %zu are whole", verdict.files_checked), NULL);
    return true;
}

static void note(struct ce_arena *arena, struct ce_findings *findings, const char *check,
                 struct ce_finding finding)
{
    finding.check = check;
    CE_PUSH(arena, findings, finding);
}

void ce_examine_machine(struct ce_arena *arena, struct ce_findings *findings)
{
    struct ce_gpus gpus = ce_gpus_probe(arena);
    note(arena, findings, "driver",
         gpus.driver.count
             ? FINDING(CE_HEALTH_OK,
                       ce_format(arena, "it supports CUDA %s", ce_version_show(gpus.driver).text),
                       NULL)
             : FINDING(CE_HEALTH_SKIPPED, gpus.absence, NULL));
    CE_EACH (gpu, &gpus)
        note(arena, findings, "gpu",
             FINDING(CE_HEALTH_OK, ce_format(arena, "%s, sm_%u", gpu->name, gpu->sm), NULL));
}

bool ce_examine(const struct ce_context *context, const struct ce_toolkit *toolkit,
                struct ce_findings *findings, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct visit visit = {context,
                          arena,
                          toolkit,
                          ce_copy(arena, ce_version_show(toolkit->contents.release).text),
                          ce_os_environment(arena),
                          ce_gpus_probe(arena)};
    struct ce_strings plain = ce_variables_copy(arena, &visit.environment);
    struct ce_finding files;
    ce_deactivate(arena, &plain);
    struct ce_host_compiler compiler = ce_host_compiler_choose(context, toolkit, &plain);
    note(arena, findings, "driver", check_driver(&visit));
    CE_EACH (gpu, &visit.gpus)
        note(arena, findings, "gpu", check_gpu(&visit, gpu));
    if (!visit.gpus.count)
        note(arena, findings, "gpu", FINDING(CE_HEALTH_SKIPPED, visit.gpus.absence, NULL));
    note(arena, findings, "host-compiler", check_compiler(&visit, &compiler));
    note(arena, findings, "c-library", check_libc(&visit, &compiler));
    note(arena, findings, "path", check_path(&visit));
    note(arena, findings, "library-path", check_libraries(&visit));
    if (!check_files(&visit, &files, err))
        return false;
    note(arena, findings, "files", files);
    return true;
}
