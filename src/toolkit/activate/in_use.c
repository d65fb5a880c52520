#include "cudaenv/toolkit/activate/in_use.h"

#include "activation.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/choice.h"

bool ce_toolkit_in_use(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_choice choice;
    if (ce_activated_value(context->arena, environment, CE_ACTIVE_VARIABLE))
        return ce_active_toolkit(context, environment, toolkit, err);
    return ce_choose(context, NULL, environment, &choice, err) &&
           ce_choice_open(context, &choice, ce_platform_native(), toolkit, err);
}

static const char *resolved(struct ce_arena *arena, const char *path)
{
    struct ce_error ignored;
    const char *absolute;
    if (!ce_absolute_path(arena, path, &absolute, &ignored))
        return path;
    return ce_os_fold_name(arena, ce_resolve_path(arena, absolute));
}

bool ce_toolkit_holds(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *path)
{
    const char *launched = ce_launched_nvcc(arena, ce_path_join(arena, path, "bin"));
    path = resolved(arena, launched ? launched : path);
    return ce_path_inside(path, resolved(arena, toolkit->root)) ||
           (toolkit->math_root && ce_path_inside(path, resolved(arena, toolkit->math_root)));
}

/* CMake, PyTorch, CuPy, PyCUDA, Bazel and common makefiles find a toolkit by these variables. Each
 * names the given place in it. */
static const struct {
    const char *name, *place;
} locators[] = {
    {"CUDACXX", "/bin/nvcc"},
    {"CUDA_HOME", ""},
    {"CUDA_PATH", ""},
    {"CUDAToolkit_ROOT", ""},
    {"CUDA_ROOT", ""},
    {"CUDA_DIR", ""},
    {"CUDA_TOOLKIT_ROOT", ""},
    {"CUDA_TOOLKIT_ROOT_DIR", ""},
    {"CUDA_TOOLKIT_PATH", ""},
    {"CUDA_BIN_PATH", "/bin"},
    {"CUDA_INC_PATH", "/include"},
    {"CUDA_LIB_PATH", "/lib64"},
    {"CUDA_NVCC_EXECUTABLE", "/bin/nvcc"},
    {"NVCC", "/bin/nvcc"},
    {"PYTORCH_NVCC", "/bin/nvcc"},
};

/* A bare name is looked up on PATH. A value that has a space and names no file is taken for a
 * command with arguments. */
static bool names_other(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *value)
{
    const char *path = ce_os_plain_path(arena, value ? value : "");
    return strchr(path, '/') && (!strchr(path, ' ') || ce_type_of(path) != CE_ABSENT) &&
           !ce_is_compiler_cache(arena, path) &&
           !ce_toolkit_holds(arena, toolkit, ce_nvcc_behind(arena, path));
}

struct ce_strings ce_variables_naming_others(struct ce_arena *arena,
                                             const struct ce_toolkit *toolkit,
                                             const struct ce_strings *environment)
{
    struct ce_strings names = {0};
    for (size_t i = 0; i < CE_COUNT(locators); i++)
        if (names_other(arena, toolkit, ce_variables_get(environment, locators[i].name)))
            CE_PUSH(arena, &names, locators[i].name);
    return names;
}

void ce_redirect_variables(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_strings *environment)
{
    for (size_t i = 0; i < CE_COUNT(locators); i++) {
        const char *place = locators[i].place;
        if (!names_other(arena, toolkit, ce_variables_get(environment, locators[i].name)))
            continue;
        if (toolkit->contents.platform->windows)
            place =
                ce_replace(arena, ce_replace(arena, place, "lib64", "lib/x64"), "nvcc", "nvcc.exe");
        ce_variables_set(arena, environment, locators[i].name,
                         ce_os_native_path(arena, ce_format(arena, "%s%s", toolkit->root, place)));
    }
}

const char *ce_other_toolkit_in(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                const struct ce_strings *environment)
{
    const char *nvcc = ce_nvcc_on_path(arena, environment);
    if (nvcc && !ce_toolkit_holds(arena, toolkit, nvcc))
        return ce_format(arena, "nvcc on PATH is %s", nvcc);
    struct ce_strings names = ce_variables_naming_others(arena, toolkit, environment);
    if (!names.count)
        return NULL;
    return ce_format(arena, "%s is %s", names.items[0],
                     ce_variables_get(environment, names.items[0]));
}

static struct ce_strings path_items(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *path = ce_variables_get(environment, "PATH");
    return ce_split(arena, path ? path : "", ce_os_list_separator);
}

bool ce_activation_is_intact(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    struct ce_strings items = path_items(arena, environment);
    CE_EACH (edit, &edits)
        if (ce_equal(edit->name, "PATH") && !ce_strings_has(&items, edit->value))
            return false;
    return edits.count && ce_variables_get(environment, CE_ACTIVE_VARIABLE);
}

static bool is_toolkit_folder(const struct ce_context *context, const char *item)
{
    struct ce_arena *arena = context->arena;
    const char *folder = ce_os_plain_path(arena, item);
    struct ce_toolkit toolkit;
    struct ce_error ignored;
    if (ce_launched_nvcc(arena, folder))
        return true;
    if (ce_ends_with(folder, "/bin/x64"))
        folder = ce_path_parent(arena, folder);
    return ce_ends_with(folder, "/bin") &&
           ce_toolkit_open_at(context, ce_path_parent(arena, folder), &toolkit, &ignored) &&
           toolkit.home;
}

void ce_drop_toolkits_from_path(const struct ce_context *context, struct ce_strings *environment)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings items = path_items(arena, environment), kept = {0};
    CE_EACH (item, &items)
        if (!is_toolkit_folder(context, *item))
            CE_PUSH(arena, &kept, *item);
    if (kept.count < items.count)
        ce_variables_set(arena, environment, "PATH",
                         ce_join(arena, &kept, ce_copy_bytes(arena, &ce_os_list_separator, 1)));
}
