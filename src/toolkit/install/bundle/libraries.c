#include "libraries.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/layout.h"

static bool runs_on(const struct ce_binary *program, const struct ce_platform *platform)
{
    return program->windows == platform->windows &&
           program->arm != ce_ends_with(platform->name, "x86_64");
}

static bool fail_other_system(const struct ce_toolkit *toolkit, const char *name,
                              const struct ce_binary *program, struct ce_error *err)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    ce_error_set(err, CE_FAILED, "%s is for %s on %s, and CUDA %s is for %s", name,
                 program->windows ? "Windows" : "Linux", program->arm ? "Arm" : "x86-64",
                 ce_version_show(contents->release).text, contents->platform->name);
    return ce_hint(err, "choose that system's toolkit with --platform%s",
                   program->arm && !program->windows ? ", or add it with 'cudaenv install --target'"
                                                     : "");
}

static bool choose_platform(const struct ce_toolkit *toolkit, const struct ce_platform *target,
                            const char *name, const struct ce_binary *program,
                            const struct ce_platform **chosen, struct ce_error *err)
{
    const struct ce_platform *own = toolkit->contents.platform;
    *chosen = NULL;
    if (runs_on(program, own) && (!target || target == own)) {
        *chosen = own;
        return true;
    }
    CE_EACH (addition, &toolkit->additions) {
        if (!runs_on(program, addition->platform) || (target && target != addition->platform))
            continue;
        if (*chosen)
            return ce_fail(err, CE_USAGE, "%s could be for %s or %s", name, (*chosen)->name,
                           addition->platform->name) ||
                   ce_hint(err, "choose one with --target");
        *chosen = addition->platform;
    }
    if (!*chosen && target)
        return ce_fail(err, CE_FAILED, "CUDA %s has no target %s that runs %s",
                       ce_version_show(toolkit->contents.release).text, target->name, name);
    return *chosen || fail_other_system(toolkit, name, program, err);
}

/* The stubs and compat/ stand in for the driver, and so are not among these. */
static struct ce_strings folders_of(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                    const struct ce_platform *platform)
{
    const char *names = platform->windows ? "bin bin/x64 nvvm/bin nvvm/bin/x64 extras/CUPTI/lib64"
                                          : "lib64 nvvm/lib64 extras/CUPTI/lib64";
    if (platform != toolkit->contents.platform)
        names = ce_path_join(arena, platform->target, "lib");
    struct ce_strings folders = ce_words(arena, names, " ");
    CE_EACH (folder, &folders)
        *folder = ce_path_join(arena, toolkit->root, *folder);
    if (toolkit->math_root)
        CE_PUSH(arena, &folders, ce_path_join(arena, toolkit->math_root, "lib64"));
    return folders;
}

bool ce_libraries_list(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       const struct ce_platform *target, const char *name,
                       const struct ce_binary *program, struct ce_libraries *libraries,
                       struct ce_error *err)
{
    const struct ce_platform *platform;
    if (!choose_platform(toolkit, target, name, program, &platform, err))
        return false;
    struct ce_strings folders = folders_of(arena, toolkit, platform), names;
    CE_EACH (folder, &folders) {
        if (!ce_list_folder(arena, *folder, &names, err))
            return false;
        CE_EACH (file, &names) {
            const char *path = ce_path_join(arena, *folder, *file),
                       *key = platform->windows ? ce_lower(arena, *file) : *file;
            if (ce_layout_is_shared_library(key) && ce_type_of(path) == CE_REGULAR &&
                !ce_map_add(&libraries->by_name, key, path))
                CE_PUSH(arena, &libraries->paths, path);
        }
    }
    return true;
}

/* Returns "cublaslt" for both libcublasLt.so.12 and cublasLt64_12.dll. */
static const char *stem_of(struct ce_arena *arena, const char *name)
{
    const char *lower = ce_lower(arena, name), *rest = ce_after(lower, "lib");
    const char *stem = rest ? rest : lower;
    size_t size = strcspn(stem, ".");
    while (size && strchr("0123456789_", stem[size - 1]))
        size--;
    return ce_copy_bytes(arena, stem, size);
}

/* A pattern that ends in "_" matches every stem that starts with it. */
static bool matches(const char *pattern, const char *stem)
{
    return ce_ends_with(pattern, "_") ? ce_after(stem, pattern) != NULL : ce_equal(stem, pattern);
}

/* NVRTC has a second build, with ".alt" in its names, which loads builtins of its own. */
static bool is_alternative(const char *name)
{
    return strstr(name, ".alt") != NULL;
}

struct ce_strings ce_libraries_loaded_by(struct ce_arena *arena,
                                         const struct ce_libraries *libraries, const char *name)
{
    static const struct {
        const char *library;
        const char *loads;
    } table[] = {
        {"nvrtc", "nvrtc-builtins"}, {"cudnn", "cudnn_"},    {"cudnn_", "cublaslt"},
        {"cudnn_", "nvrtc"},         {"cufft", "nvjitlink"}, {"cufft", "nvrtc"},
        {"cusparselt", "nvrtc"},     {"cupti", "nvperf_"},
    };
    struct ce_strings paths = {0};
    for (size_t i = 0; i < CE_COUNT(table); i++) {
        if (!matches(table[i].library, stem_of(arena, name)))
            continue;
        CE_EACH (path, &libraries->paths)
            if (matches(table[i].loads, stem_of(arena, ce_path_name(*path))) &&
                is_alternative(ce_path_name(*path)) == is_alternative(name))
                CE_PUSH(arena, &paths, *path);
    }
    return paths;
}

const char *ce_library_component(struct ce_arena *arena, const char *name)
{
    struct ce_components known = ce_components_load(arena);
    const char *stem = stem_of(arena, name);
    /* These components have many libraries, whose names start with the component's. */
    static const char *const families[] = {"npp", "cudnn", "cufft", "cusolver", "nvrtc"};
    for (size_t i = 0; i < CE_COUNT(families); i++)
        if (ce_after(stem, families[i]))
            return families[i];
    struct ce_component component = ce_component_named(arena, &known, stem);
    bool is_library = component.runtime || component.companion || ce_equal(stem, "cupti");
    return is_library && !component.tool ? component.name : NULL;
}
