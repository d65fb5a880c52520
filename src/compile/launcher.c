#include "cudaenv/compile/launcher.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/sha256.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"
#include "inputs/state.h"

#define LAUNCHERS "launchers"

/* The link may lead to another copy of cudaenv than the one that is running. */
static bool is_launcher(struct ce_arena *arena, const char *program)
{
    const char *own;
    struct ce_error err;
    return (strstr(program, "/" LAUNCHERS "/") &&
            ce_after(ce_path_name(ce_resolve_path(arena, program)), "cudaenv")) ||
           (ce_os_own_path(arena, &own, &err) && ce_is_same_file(program, own));
}

const char *ce_find_real_nvcc(struct ce_arena *arena, const struct ce_strings *environment,
                              const char *name)
{
    const char *found = ce_find_program(arena, environment, name);
    if (!found || ce_os_traits.windows_names || !is_launcher(arena, found))
        return found;
    struct ce_strings folders = ce_variables_path(arena, environment);
    CE_EACH (folder, &folders) {
        found = ce_os_executable(arena, ce_path_join(arena, *folder, "nvcc"));
        if (found && !is_launcher(arena, found))
            return found;
    }
    return NULL;
}

static bool add_link(const char *target, const char *path, struct ce_error *err)
{
    return ce_os_symlink(target, path, false, err) || err->kind == CE_EXISTS;
}

/* Many builds find the toolkit two levels above `which nvcc`. So the folder above the launcher's
 * has a link to each of the toolkit's other folders. */
static bool make_launcher(const struct ce_context *context, const char *own, const char *nvcc,
                          const char **bin, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *cache, *toolkit = ce_path_parent(arena, ce_path_parent(arena, nvcc));
    const char *identity = ce_format(arena, "%s\n%s", own, toolkit);
    const struct ce_digest digest = ce_sha256_of(identity, strlen(identity));
    struct ce_strings names = {0};
    if (!ce_cache_folder(context, &cache, err))
        return false;
    const char *root =
        ce_format(arena, "%s/" LAUNCHERS "/%.16s", cache, ce_digest_hex(&digest).text);
    *bin = ce_path_join(arena, root, "bin");
    if (!ce_make_folders(*bin, err) || !ce_list_folder(arena, toolkit, &names, err))
        return false;
    CE_EACH (name, &names)
        if (!add_link(ce_path_join(arena, toolkit, *name), ce_path_join(arena, root, *name), err))
            return false;
    return add_link(own, ce_path_join(arena, *bin, "nvcc"), err);
}

/* PyTorch copies its variable into a ninja file, from which it reaches a shell. */
static const char *quote_for_ninja(struct ce_arena *arena, const char *path)
{
    if (ce_equal(ce_percent_encode(arena, path, "/+"), path))
        return path;
    return ce_format(arena, "'%s'",
                     ce_replace(arena, ce_replace(arena, path, "'", "'\\''"), "$", "$$"));
}

/* This is the order in which PyTorch looks. */
static const char *find_toolkit_nvcc(struct ce_arena *arena, const struct ce_strings *environment)
{
    static const char *const homes[] = {"CUDA_HOME", "CUDA_PATH"};
    for (size_t i = 0; i < CE_COUNT(homes); i++) {
        const char *home = ce_variables_get(environment, homes[i]);
        if (home && *home)
            return ce_path_join(arena, home, "bin/nvcc");
    }
    const char *found = ce_find_real_nvcc(arena, environment, "nvcc");
    return found ? found : "/usr/local/cuda/bin/nvcc";
}

bool ce_compile_cache_variables(const struct ce_context *context,
                                const struct ce_strings *environment,
                                struct ce_compile_variables *variables, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    *variables = (struct ce_compile_variables){0};
    if (ce_os_traits.windows_names) {
        ce_log(context, CE_NOTICE, "the compile cache does not work on Windows yet, so it is off");
        return true;
    }
    const char *own, *nvcc = ce_find_real_nvcc(arena, environment, "nvcc");
    if (!ce_os_own_path(arena, &own, err))
        return false;
    if (nvcc && (!ce_absolute_path(arena, nvcc, &nvcc, err) ||
                 !make_launcher(context, own, nvcc, &variables->path_folder, err)))
        return ce_wrap(err, "cannot set up the compile cache");
    CE_PUSH(arena, &variables->settings,
            ce_format(arena, "CMAKE_CUDA_COMPILER_LAUNCHER=%s;compile", own));
    CE_PUSH(arena, &variables->settings,
            ce_format(arena, "PYTORCH_NVCC=%s compile %s", quote_for_ninja(arena, own),
                      quote_for_ninja(arena, find_toolkit_nvcc(arena, environment))));
    return true;
}

bool ce_compile_cache_enable(const struct ce_context *context, struct ce_strings *environment,
                             struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_compile_variables variables;
    if (!ce_compile_cache_variables(context, environment, &variables, err))
        return false;
    if (variables.path_folder)
        ce_variables_set(arena, environment, "PATH",
                         ce_format(arena, "%s:%s", variables.path_folder,
                                   ce_variables_get(environment, "PATH")));
    CE_EACH (setting, &variables.settings) {
        size_t size = strcspn(*setting, "=");
        ce_variables_set(arena, environment, ce_copy_bytes(arena, *setting, size),
                         *setting + size + 1);
    }
    return true;
}
