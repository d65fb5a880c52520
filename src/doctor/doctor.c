#include "cudaenv/doctor/doctor.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/in_use.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/host/host_compiler.h"
#include "cudaenv/toolkit/install/install.h"
#include "cudaenv/toolkit/install/maintenance.h"

#include <assert.h>

struct examination {
    const struct ce_context *context; /* It is NULL for the checks of search paths alone. */
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    const char *release;
    const struct ce_strings *environment;
    struct ce_findings *findings;
};

static void add_finding(const struct examination *exam, const char *check, enum ce_health health,
                        const char *message, const char *hint)
{
    CE_PUSH(exam->arena, exam->findings, (struct ce_finding){check, health, message, hint});
}

/* These two return a command for this system's usual shell, as "run: ...". */
static const char *hint_to_activate(const struct examination *exam)
{
    if (ce_equal(ce_shell_default(), "pwsh"))
        return ce_format(exam->arena, "run: cudaenv env %s | Invoke-Expression", exam->release);
    return ce_format(exam->arena, "run: eval \"$(cudaenv env %s)\"", exam->release);
}

/* A NULL or empty value unsets the variable. */
static const char *hint_to_set(const struct examination *exam, const char *name, const char *value)
{
    struct ce_change change = {name, value && *value ? value : NULL};
    struct ce_changes changes = {.items = &change, .count = 1};
    const struct ce_shell *shell;
    const char *script;
    struct ce_error ignored;
    if (!ce_shell_find(exam->arena, ce_shell_default(), CE_SHELL_ENV, &shell, &ignored) ||
        !ce_shell_script(exam->arena, shell, &changes, &script, &ignored))
        return ce_format(exam->arena, "change %s", name);
    return ce_format(exam->arena, "run: %.*s", (int)(strlen(script) - strlen(";\n")), script);
}

/* The driver, the GPUs, the host compiler and the C library. */

static void check_driver(const struct examination *exam, const struct ce_gpus *gpus, bool compat)
{
    struct ce_arena *arena = exam->arena;
    const struct ce_toolkit *toolkit = exam->toolkit;
    struct ce_version release = toolkit->contents.release, minor = ce_version_minor(release);
    const char *supported = ce_copy(arena, ce_version_show(gpus->driver).text);
    const char *oldest = ce_catalog_driver(arena, release, toolkit->contents.platform);
    const char *unusable = ce_compat_is_installed(arena, toolkit)
                               ? "; the compat libraries do not work with it and these GPUs"
                               : "";
    if (!gpus->driver.count)
        add_finding(exam, "driver", CE_HEALTH_SKIPPED, gpus->absence, NULL);
    else if (gpus->driver.part[0] < release.part[0])
        add_finding(exam, "driver", CE_HEALTH_FAILED,
                    ce_format(arena, "it supports CUDA %s, and cannot run programs of %s%s",
                              supported, exam->release, unusable),
                    ce_format(arena, "run 'cudaenv install %s', or update the driver%s%s%s",
                              supported, oldest ? " to at least " : "", oldest ? oldest : "",
                              ce_compat_hint(arena, toolkit, gpus->driver)));
    else if (ce_version_compare(gpus->driver, minor) < 0)
        add_finding(
            exam, "driver", CE_HEALTH_WARNING,
            ce_format(arena,
                      "it supports CUDA %s: it runs the machine code of %s, but not its PTX%s",
                      supported, exam->release, unusable),
            ce_format(arena,
                      "build with the flags of 'cudaenv arch --native', or update the driver%s",
                      ce_compat_hint(arena, toolkit, gpus->driver)));
    else
        add_finding(exam, "driver", CE_HEALTH_OK,
                    ce_format(arena, "it supports CUDA %s%s", supported,
                              compat ? " through the compat libraries" : ""),
                    NULL);
}

/* PTX runs on any later GPU, so one that is too new for the toolkit still works. */
static void check_gpu(const struct examination *exam, const struct ce_gpu_codes *codes,
                      const struct ce_gpu *gpu)
{
    struct ce_arena *arena = exam->arena;
    const struct ce_release_contents *contents = &exam->toolkit->contents;
    struct ce_targets chosen = {0}, all = ce_targets_of(arena, codes, contents->platform);
    struct ce_error err;
    if (ce_targets_add(arena, codes, ce_format(arena, "sm_%u", gpu->sm), &chosen, &err)) {
        add_finding(exam, "gpu", CE_HEALTH_OK, ce_format(arena, "%s, sm_%u", gpu->name, gpu->sm),
                    NULL);
        return;
    }
    bool too_new = all.count && gpu->sm > all.items[0].sm;
    const char *hint = ce_after(err.hint, "run ")
                           ? ce_copy_bytes(arena, err.hint, strcspn(err.hint, ","))
                           : "run 'cudaenv install latest'";
    add_finding(exam, "gpu", too_new ? CE_HEALTH_WARNING : CE_HEALTH_FAILED,
                ce_format(arena, "%s: %s", gpu->name, err.message), hint);
}

static void check_driver_and_gpus(const struct examination *exam)
{
    struct ce_gpus gpus;
    bool compat = ce_compat_applies(exam->arena, exam->toolkit, &gpus);
    if (!compat)
        gpus = ce_gpus_probe(exam->arena);
    check_driver(exam, &gpus, compat);
    if (!gpus.count) {
        add_finding(exam, "gpu", CE_HEALTH_SKIPPED, gpus.absence, NULL);
        return;
    }
    struct ce_gpu_codes codes = ce_toolkit_gpu_codes(exam->arena, exam->toolkit);
    CE_EACH (gpu, &gpus)
        check_gpu(exam, &codes, gpu);
}

static void check_libc(const struct examination *exam, const struct ce_host_compiler *compiler)
{
    struct ce_arena *arena = exam->arena;
    const char *glibc = ce_os_glibc_version();
    const char *managed = ce_managed_gcc_path(exam->context, exam->toolkit);
    const char *problem = ce_glibc_problem(arena, exam->toolkit);
    bool needs_2_27 = !ce_version_before(exam->toolkit->contents.release, 12, 8);
    if (!glibc)
        add_finding(exam, "c-library", CE_HEALTH_SKIPPED, "this system has no glibc", NULL);
    else if (problem && !(managed && compiler->path && ce_equal(managed, compiler->path)))
        add_finding(exam, "c-library", CE_HEALTH_FAILED, problem,
                    ce_format(arena, "run 'cudaenv install %s --host-compiler %s'", exam->release,
                              compiler->is_default ? "install" : CE_FORCE_INSTALL));
    else if (needs_2_27 && ce_glibc_minor() < 27)
        add_finding(exam, "c-library", CE_HEALTH_FAILED,
                    ce_format(arena, "the libraries of CUDA %s need glibc 2.27, not %s",
                              exam->release, glibc),
                    "run 'cudaenv install 12.6'");
    else
        add_finding(exam, "c-library", CE_HEALTH_OK,
                    ce_format(arena, "glibc %s%s", glibc,
                              problem ? ", and the host compiler has older headers" : ""),
                    NULL);
}

/* Activation hands the compiler on in variables. Returns the first one that would now give a build
 * another compiler, because it was changed since or the toolkit is not active. */
static const char *variable_that_differs(const struct examination *exam,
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

static void check_host_compiler(const struct examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *target = ce_activated_value(arena, exam->environment, CE_TARGET_VARIABLE);
    struct ce_activation_options options = {0};
    struct ce_activation activation;
    struct ce_error err;
    if ((target && !ce_platform_find(target, &options.target, &err)) ||
        !ce_activate(exam->context, exam->toolkit, &options, exam->environment, &activation,
                     &err)) {
        add_finding(exam, "host-compiler", CE_HEALTH_FAILED, ce_copy(arena, err.message),
                    ce_copy(arena, err.hint));
        return;
    }
    const struct ce_host_compiler *compiler = &activation.compiler;
    const char *variable = variable_that_differs(exam, &activation);
    const char *value = variable ? ce_variables_get(exam->environment, variable) : NULL;
    if (compiler->problem)
        add_finding(exam, "host-compiler", CE_HEALTH_FAILED, compiler->problem, compiler->hint);
    else if (variable)
        add_finding(exam, "host-compiler", CE_HEALTH_WARNING,
                    ce_format(arena, "the toolkit is to use %s (%s), but %s is %s", compiler->path,
                              compiler->name, variable, value ? value : "not set"),
                    hint_to_activate(exam));
    else
        add_finding(exam, "host-compiler", CE_HEALTH_OK,
                    ce_format(arena, "%s (%s)", compiler->path, compiler->name), NULL);
    check_libc(exam, compiler);
}

/* Looks through the environment for what leads to another CUDA than the toolkit. */

/* A folder belongs to a CUDA when it has one of these files. */
#define HEADERS "cuda.h cuda_runtime.h"
#define LIBRARIES "libcudart.so libcudart_static.a libcublas.so cudart.lib"
#define ROOTS "bin/nvcc bin/nvcc.exe include/cuda.h"

static struct ce_strings folders_in(const struct examination *exam, const char *name)
{
    const char *value = ce_variables_get(exam->environment, name);
    return ce_words(exam->arena, value ? value : "",
                    ce_copy_bytes(exam->arena, &ce_os_list_separator, 1));
}

static const char *hint_to_keep(const struct examination *exam, const char *name,
                                const struct ce_strings *kept)
{
    return hint_to_set(
        exam, name,
        ce_join(exam->arena, kept, ce_copy_bytes(exam->arena, &ce_os_list_separator, 1)));
}

static bool is_ours(const struct examination *exam, const char *path)
{
    return ce_toolkit_holds(exam->arena, exam->toolkit, path);
}

/* Returns the first of `files` that the folder has and that is not the toolkit's, or NULL. */
static const char *foreign_file(const struct examination *exam, const char *folder,
                                const char *files)
{
    struct ce_strings names = ce_words(exam->arena, files, " ");
    CE_EACH (name, &names) {
        const char *path = ce_path_join(exam->arena, ce_os_plain_path(exam->arena, folder), *name);
        if (ce_type_of(path) != CE_ABSENT && !is_ours(exam, path))
            return *name;
    }
    return NULL;
}

static void check_programs(const struct examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *nvcc = ce_nvcc_on_path(arena, exam->environment);
    if (!nvcc)
        add_finding(exam, "path", CE_HEALTH_WARNING, "there is no nvcc on it",
                    hint_to_activate(exam));
    else if (!is_ours(exam, nvcc))
        add_finding(exam, "path", CE_HEALTH_WARNING,
                    ce_format(arena, "%s comes before this toolkit's nvcc", nvcc),
                    hint_to_activate(exam));
    else
        add_finding(exam, "path", CE_HEALTH_OK, ce_format(arena, "nvcc is %s", nvcc), NULL);

    struct ce_strings names = ce_variables_naming_others(arena, exam->toolkit, exam->environment);
    struct ce_strings set_by_env =
        ce_words(arena, "CUDACXX CUDA_HOME CUDA_PATH CUDAToolkit_ROOT", " ");
    CE_EACH (name, &names)
        add_finding(exam, "variable", CE_HEALTH_WARNING,
                    ce_format(arena, "%s is %s, which is not this toolkit", *name,
                              ce_variables_get(exam->environment, *name)),
                    ce_strings_has(&set_by_env, *name) ? hint_to_activate(exam)
                                                       : hint_to_set(exam, *name, NULL));
}

/* Once the list has reached the toolkit's own folder, what follows does no harm. */
static void check_search_path(const struct examination *exam, const char *name, const char *files)
{
    struct ce_strings folders = folders_in(exam, name), kept = {0};
    const char *message = NULL;
    bool reached = false;
    CE_EACH (folder, &folders) {
        reached = reached || is_ours(exam, *folder);
        const char *file = reached ? NULL : foreign_file(exam, *folder, files);
        if (!file)
            CE_PUSH(exam->arena, &kept, *folder);
        else if (!message)
            message =
                ce_format(exam->arena, "%s has %s, with another CUDA's %s", name, *folder, file);
    }
    if (message)
        add_finding(exam, "search-path", CE_HEALTH_WARNING, message,
                    hint_to_keep(exam, name, &kept));
}

static void check_flags(const struct examination *exam, const char *name)
{
    static const char *const options[] = {"-isystem", "--include-path", "--library-path", "-I",
                                          "-L"};
    const char *value = ce_variables_get(exam->environment, name);
    struct ce_strings words = ce_words(exam->arena, value ? value : "", " \t=,\"");
    for (size_t i = 0; i < words.count; i++) {
        const char *folder = NULL;
        for (size_t j = 0; !folder && j < CE_COUNT(options); j++)
            folder = ce_after(words.items[i], options[j]);
        if (folder && !*folder)
            folder = i + 1 < words.count ? words.items[i + 1] : NULL;
        const char *file = folder ? foreign_file(exam, folder, HEADERS " " LIBRARIES) : NULL;
        if (file)
            add_finding(
                exam, "flags", CE_HEALTH_WARNING,
                ce_format(exam->arena, "%s names %s, with another CUDA's %s", name, folder, file),
                ce_format(exam->arena, "take that folder out of %s", name));
    }
}

static void check_compiler_paths(const struct examination *exam)
{
    static const struct {
        const char *name, *files;
    } paths[] = {
        {"CPATH", HEADERS},
        {"C_INCLUDE_PATH", HEADERS},
        {"CPLUS_INCLUDE_PATH", HEADERS},
        {"INCLUDE", HEADERS},
        {"CMAKE_INCLUDE_PATH", HEADERS},
        {"LIBRARY_PATH", LIBRARIES},
        {"LIB", LIBRARIES},
        {"CMAKE_LIBRARY_PATH", LIBRARIES},
        {"LD_RUN_PATH", LIBRARIES},
        {"CMAKE_PREFIX_PATH", ROOTS},
    };
    static const char *const flags[] = {
        "CPPFLAGS",  "CFLAGS",    "CXXFLAGS",           "LDFLAGS",
        "CUDAFLAGS", "NVCCFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};
    for (size_t i = 0; i < CE_COUNT(paths); i++)
        check_search_path(exam, paths[i].name, paths[i].files);
    for (size_t i = 0; i < CE_COUNT(flags); i++)
        check_flags(exam, flags[i]);
}

static bool is_cuda_library(const char *name)
{
    return ce_after(name, "libcudart.so") || ce_after(name, "libcublas.so") ||
           ce_after(name, "cudart64_") || ce_after(name, "cublas64_");
}

static const char *library_in(struct ce_arena *arena, const char *folder)
{
    struct ce_strings names = {0};
    struct ce_error ignored;
    ce_list_folder(arena, folder, &names, &ignored);
    CE_EACH (name, &names)
        if (is_cuda_library(*name))
            return *name;
    return NULL;
}

static void check_library_path(const struct examination *exam, const char *name)
{
    struct ce_arena *arena = exam->arena;
    struct ce_strings folders = folders_in(exam, name), kept = {0};
    const char *stubs = NULL;
    CE_EACH (folder, &folders) {
        assert(*folder);
        if (ce_equal(ce_path_name(ce_path_clean(arena, *folder)), "stubs"))
            stubs = *folder;
        else
            CE_PUSH(arena, &kept, *folder);
    }
    if (stubs) {
        add_finding(exam, "library-path", CE_HEALTH_FAILED,
                    ce_format(arena, "%s hides the real driver", stubs),
                    hint_to_keep(exam, name, &kept));
        return;
    }
    CE_EACH (folder, &folders) {
        if (is_ours(exam, *folder))
            break;
        /* A wheel's folder is there on purpose: it is the hint that check_wheels gives. */
        const char *library =
            strstr(*folder, "/site-packages/") ? NULL : library_in(arena, *folder);
        if (library) {
            add_finding(exam, "library-path", CE_HEALTH_WARNING,
                        ce_format(arena, "%s in %s comes before this toolkit's", library, *folder),
                        hint_to_activate(exam));
            return;
        }
    }
    add_finding(exam, "library-path", CE_HEALTH_OK,
                ce_format(arena, "no other CUDA comes first on %s", name), NULL);
}

static void check_preload(const struct examination *exam)
{
    const char *value = ce_variables_get(exam->environment, "LD_PRELOAD");
    struct ce_strings libraries = ce_words(exam->arena, value ? value : "", ": "), kept = {0};
    const char *foreign = NULL;
    CE_EACH (library, &libraries) {
        if (strchr(*library, '/') && is_cuda_library(ce_path_name(*library)) &&
            !is_ours(exam, *library))
            foreign = *library;
        else
            CE_PUSH(exam->arena, &kept, *library);
    }
    if (foreign)
        add_finding(
            exam, "preload", CE_HEALTH_WARNING,
            ce_format(exam->arena, "LD_PRELOAD has %s, which is not this toolkit's", foreign),
            hint_to_keep(exam, "LD_PRELOAD", &kept));
}

static void check_loader_paths(const struct examination *exam)
{
    check_library_path(exam,
                       exam->toolkit->contents.platform->windows ? "PATH" : "LD_LIBRARY_PATH");
    check_preload(exam);
}

/* PyTorch and JAX bring CUDA's libraries as wheels, and find them by RUNPATH. LD_LIBRARY_PATH comes
 * before that, so an active toolkit replaces them, and a missing symbol then stops the import. */

/* Returns FOLDER/NAME/`ending` for each NAME in each of `folders` that starts with `prefix`. */
static struct ce_strings below(struct ce_arena *arena, const struct ce_strings *folders,
                               const char *prefix, const char *ending)
{
    struct ce_strings paths = {0}, names;
    struct ce_error ignored;
    CE_EACH (folder, folders) {
        if (!ce_list_folder(arena, *folder, &names, &ignored))
            continue;
        CE_EACH (name, &names)
            if (ce_after(*name, prefix))
                CE_PUSH(arena, &paths, ce_format(arena, "%s/%s/%s", *folder, *name, ending));
    }
    return paths;
}

static struct ce_strings wheel_library_folders(const struct examination *exam)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    struct ce_strings prefixes = {0};
    for (size_t i = 0; !prefixes.count && i < CE_COUNT(variables); i++) {
        const char *prefix = ce_variables_get(exam->environment, variables[i]);
        if (prefix && *prefix)
            CE_PUSH(exam->arena, &prefixes, ce_path_join(exam->arena, prefix, "lib"));
    }
    struct ce_strings packages = below(exam->arena, &prefixes, "python", "site-packages/nvidia");
    return below(exam->arena, &packages, "", "lib");
}

/* Tells whether the loader would take the toolkit's library of this name. */
static bool is_replaced(const struct examination *exam, const struct ce_strings *search_path,
                        const char *name)
{
    CE_EACH (folder, search_path) {
        const char *path = ce_path_join(exam->arena, *folder, name);
        if (strstr(name, ".so") && ce_type_of(path) == CE_REGULAR)
            return ce_toolkit_holds(exam->arena, exam->toolkit, path);
    }
    return false;
}

static void check_wheels(const struct examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *value = ce_variables_get(exam->environment, "LD_LIBRARY_PATH"), *example = NULL;
    struct ce_strings search_path = ce_words(arena, value ? value : "", ":");
    struct ce_strings folders = wheel_library_folders(exam), affected = {0}, names;
    struct ce_error ignored;
    CE_EACH (folder, &folders) {
        if (!ce_list_folder(arena, *folder, &names, &ignored))
            continue;
        CE_EACH (name, &names) {
            if (!is_replaced(exam, &search_path, *name))
                continue;
            example = ce_path_join(arena, *folder, *name);
            ce_strings_add_once(arena, &affected, *folder);
        }
    }
    if (!example)
        return;
    CE_PUSH(arena, &affected, value);
    add_finding(exam, "python", CE_HEALTH_WARNING,
                ce_format(arena,
                          "through LD_LIBRARY_PATH, this toolkit's libraries replace those of "
                          "Python's wheels, such as %s",
                          example),
                hint_to_set(exam, "LD_LIBRARY_PATH", ce_join(arena, &affected, ":")));
}

/* The toolkit's own files, and the order of the checks. */

static void check_adopted(const struct examination *exam)
{
    struct ce_error err;
    bool built;
    if (!ce_adopted_can_build(exam->context, exam->toolkit, &built, &err))
        add_finding(
            exam, "files", CE_HEALTH_FAILED, ce_copy(exam->arena, err.message),
            ce_format(exam->arena, "run 'cudaenv uninstall %s'; %s", exam->release, err.hint));
    else
        add_finding(exam, "files", CE_HEALTH_SKIPPED,
                    ce_format(exam->arena, "an adopted toolkit has no digests; %s",
                              built ? "it builds a program"
                                    : "it built no program, and 'cudaenv selftest' says why"),
                    NULL);
}

static bool check_files(const struct examination *exam, struct ce_error *err)
{
    struct ce_damages damages;
    struct ce_arena *arena = exam->arena;
    if (!ce_check_nvcc_can_run(arena, exam->toolkit, err))
        add_finding(exam, "files", CE_HEALTH_FAILED, ce_copy(arena, err->message),
                    ce_copy(arena, err->hint));
    else if (ce_is_adopted(&exam->toolkit->contents))
        check_adopted(exam);
    else if (!ce_verify(exam->context, exam->toolkit, &damages, err))
        return false;
    else if (damages.count)
        add_finding(exam, "files", CE_HEALTH_FAILED,
                    ce_format(arena, "%zu damaged, such as %s", damages.count, damages.items->path),
                    ce_format(arena, "run 'cudaenv verify %s --repair'", exam->release));
    else
        add_finding(exam, "files", CE_HEALTH_OK,
                    ce_format(arena, "all %zu are whole", damages.files_checked), NULL);
    return true;
}

void ce_examine_machine(struct ce_arena *arena, const struct ce_gpus *gpus,
                        struct ce_findings *findings)
{
    struct examination exam = {.arena = arena, .findings = findings};
    if (gpus->failed)
        add_finding(&exam, "driver", CE_HEALTH_FAILED, gpus->absence, "nvidia-smi may say more");
    else if (gpus->driver.count)
        add_finding(&exam, "driver", CE_HEALTH_OK,
                    ce_format(arena, "it supports CUDA %s", ce_version_show(gpus->driver).text),
                    NULL);
    else
        add_finding(&exam, "driver", CE_HEALTH_SKIPPED, gpus->absence, NULL);
    CE_EACH (gpu, gpus)
        add_finding(&exam, "gpu", CE_HEALTH_OK, ce_format(arena, "%s, sm_%u", gpu->name, gpu->sm),
                    NULL);
}

void ce_examine_compiler_paths(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                               const struct ce_strings *environment, struct ce_findings *findings)
{
    check_compiler_paths(&(struct examination){
        .arena = arena, .toolkit = toolkit, .environment = environment, .findings = findings});
}

bool ce_examine(const struct ce_context *context, const struct ce_toolkit *toolkit,
                struct ce_findings *findings, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    const char *release = ce_copy(arena, ce_version_show(toolkit->contents.release).text);
    struct examination exam = {context, arena, toolkit, release, &environment, findings};
    check_driver_and_gpus(&exam);
    if (!ce_toolkit_is_runtime(toolkit)) {
        check_host_compiler(&exam);
        check_programs(&exam);
        check_compiler_paths(&exam);
    }
    check_loader_paths(&exam);
    check_wheels(&exam);
    return check_files(&exam, err);
}
