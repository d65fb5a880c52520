/* Looks through the environment for what leads to another CUDA than the toolkit. */
#include "checks.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/nvcc.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/in_use.h"

#include <assert.h>

/* A folder belongs to a CUDA when it has one of these files. */
#define HEADERS "cuda.h cuda_runtime.h"
#define LIBRARIES "libcudart.so libcudart_static.a libcublas.so cudart.lib"
#define ROOTS "bin/nvcc bin/nvcc.exe include/cuda.h"

static struct ce_strings entries_of(const struct ce_examination *exam, const char *name)
{
    const char *value = ce_variables_get(exam->environment, name);
    return ce_words(exam->arena, value ? value : "",
                    ce_copy_bytes(exam->arena, &ce_os_list_separator, 1));
}

static const char *hint_to_keep(const struct ce_examination *exam, const char *name,
                                const struct ce_strings *kept)
{
    return ce_hint_to_set(
        exam, name,
        ce_join(exam->arena, kept, ce_copy_bytes(exam->arena, &ce_os_list_separator, 1)));
}

static bool is_ours(const struct ce_examination *exam, const char *path)
{
    return ce_toolkit_holds(exam->arena, exam->toolkit, path);
}

/* Returns the first of `files` that the folder has and that is not the toolkit's, or NULL. */
static const char *foreign_file(const struct ce_examination *exam, const char *folder,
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

void ce_check_programs(const struct ce_examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *nvcc = ce_nvcc_on_path(arena, exam->environment);
    if (!nvcc)
        ce_add_finding(exam, "path", CE_HEALTH_WARNING, "there is no nvcc on it",
                       ce_hint_to_activate(exam));
    else if (!is_ours(exam, nvcc))
        ce_add_finding(exam, "path", CE_HEALTH_WARNING,
                       ce_format(arena, "%s comes before this toolkit's nvcc", nvcc),
                       ce_hint_to_activate(exam));
    else
        ce_add_finding(exam, "path", CE_HEALTH_OK, ce_format(arena, "nvcc is %s", nvcc), NULL);

    struct ce_strings names = ce_variables_naming_others(arena, exam->toolkit, exam->environment);
    struct ce_strings set_by_env =
        ce_words(arena, "CUDACXX CUDA_HOME CUDA_PATH CUDAToolkit_ROOT", " ");
    CE_EACH (name, &names)
        ce_add_finding(exam, "variable", CE_HEALTH_WARNING,
                       ce_format(arena, "%s is %s, which is not this toolkit", *name,
                                 ce_variables_get(exam->environment, *name)),
                       ce_strings_has(&set_by_env, *name) ? ce_hint_to_activate(exam)
                                                          : ce_hint_to_set(exam, *name, NULL));
}

/* Once the list has reached the toolkit's own folder, what follows does no harm. */
static void check_search_path(const struct ce_examination *exam, const char *name,
                              const char *files)
{
    struct ce_strings folders = entries_of(exam, name), kept = {0};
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
        ce_add_finding(exam, "search-path", CE_HEALTH_WARNING, message,
                       hint_to_keep(exam, name, &kept));
}

static void check_flags(const struct ce_examination *exam, const char *name)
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
            ce_add_finding(
                exam, "flags", CE_HEALTH_WARNING,
                ce_format(exam->arena, "%s names %s, with another CUDA's %s", name, folder, file),
                ce_format(exam->arena, "take that folder out of %s", name));
    }
}

void ce_check_compiler_paths(const struct ce_examination *exam)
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

static void check_library_path(const struct ce_examination *exam, const char *name)
{
    struct ce_arena *arena = exam->arena;
    struct ce_strings folders = entries_of(exam, name), kept = {0};
    const char *stubs = NULL;
    CE_EACH (folder, &folders) {
        assert(*folder);
        if (ce_equal(ce_path_name(ce_path_clean(arena, *folder)), "stubs"))
            stubs = *folder;
        else
            CE_PUSH(arena, &kept, *folder);
    }
    if (stubs) {
        ce_add_finding(exam, "library-path", CE_HEALTH_FAILED,
                       ce_format(arena, "%s hides the real driver", stubs),
                       hint_to_keep(exam, name, &kept));
        return;
    }
    CE_EACH (folder, &folders) {
        if (is_ours(exam, *folder))
            break;
        /* A wheel's folder is there on purpose: it is the cure that wheels.c gives. */
        const char *library =
            strstr(*folder, "/site-packages/") ? NULL : library_in(arena, *folder);
        if (library) {
            ce_add_finding(
                exam, "library-path", CE_HEALTH_WARNING,
                ce_format(arena, "%s in %s comes before this toolkit's", library, *folder),
                ce_hint_to_activate(exam));
            return;
        }
    }
    ce_add_finding(exam, "library-path", CE_HEALTH_OK,
                   ce_format(arena, "no other CUDA comes first on %s", name), NULL);
}

static void check_preload(const struct ce_examination *exam)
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
        ce_add_finding(
            exam, "preload", CE_HEALTH_WARNING,
            ce_format(exam->arena, "LD_PRELOAD has %s, which is not this toolkit's", foreign),
            hint_to_keep(exam, "LD_PRELOAD", &kept));
}

void ce_check_loader_paths(const struct ce_examination *exam)
{
    check_library_path(exam,
                       exam->toolkit->contents.platform->windows ? "PATH" : "LD_LIBRARY_PATH");
    check_preload(exam);
}
